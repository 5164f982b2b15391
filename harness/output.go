package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"conduct/harness/answer"
	"conduct/harness/dialect"
	"conduct/internal/awake"
	"conduct/internal/plain"
)

// output handles the output of a running call. It streams both pipes to disk, parses them as they arrive, and stops
// the process once the outcome is known.
type output struct {
	*launch
	stopped <-chan struct{}
	stop    context.CancelCauseFunc
	outbox  *outbox

	mu             sync.Mutex
	stdout, stderr stream
	diskErr        error
	// reader holds the answer of a harness with plain output or an outbox, and reply holds that of a dialect.
	reader *answer.Reader
	reply  *reply
	events events
	// stopLinger is set while the timer runs that ends a process which has answered.
	stopLinger func()
	// stopReason is the first reason that was given to stopWith.
	stopReason error
	closed     bool
}

const (
	// maxLineInMemory is how many bytes of a line are kept in memory. A longer line is read back from disk.
	maxLineInMemory = 64 << 10
	// loginPromptWindow is how many bytes at the start of a stream are searched for a login prompt.
	loginPromptWindow = 64 << 10
)

func newOutput(l *launch, stopped <-chan struct{}, stop context.CancelCauseFunc) (*output, error) {
	o := &output{launch: l, stopped: stopped, stop: stop, reader: l.newReader(), reply: newReply(l)}
	var err error
	if o.stdout.file, err = createFile(l.call.Stdout); err != nil {
		return nil, err
	}
	if o.stderr.file, err = createFile(l.call.Stderr); err != nil {
		return nil, errors.Join(err, o.stdout.file.Close())
	}
	if l.Answer == "file" {
		raw, err := createFile(l.call.Stdout + OutboxSuffix)
		if err != nil {
			return nil, errors.Join(err, o.stdout.file.Close(), o.stderr.file.Close())
		}
		o.outbox = watchOutbox(l, raw, func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.stopAfterLinger()
		})
	}
	return o, nil
}

func (l *launch) newReader() *answer.Reader {
	return l.call.Schema.NewReader(l.call.Prompt, int(l.call.MaxAnswer))
}

func createFile(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
}

// writers returns the writers for the two pipes. They never fail, so both pipes are drained until the process exits.
func (o *output) writers() (stdout, stderr io.Writer) {
	writer := func(s *stream, read func([]byte)) io.Writer {
		return writerFunc(func(p []byte) (int, error) {
			o.mu.Lock()
			defer o.mu.Unlock()
			if accepted := o.save(s, p); len(accepted) > 0 {
				read(accepted)
				o.detectLoginPrompt(s)
			}
			return len(p), nil
		})
	}
	return writer(&o.stdout, o.readStdout), writer(&o.stderr, o.readStderr)
}

// save writes to disk as much of p as the output limit allows, and returns that part. A full disk does not stop the
// call, because the user pays for the answer and it can be read without the saved output.
func (o *output) save(s *stream, p []byte) []byte {
	if o.closed {
		return nil
	}
	if room := o.call.MaxOutput - o.stdout.size - o.stderr.size; int64(len(p)) > room {
		p = p[:room]
		message := fmt.Sprintf("%s printed more than %d bytes; --max-output raises the limit", o.Name, o.call.MaxOutput)
		o.stopWith(&classifiedError{TooLarge, message})
	}
	written := 0
	if o.diskErr == nil {
		written, o.diskErr = s.file.Write(p)
	}
	if s == &o.stdout && o.Dialect != "" {
		s.unsaved = append(s.unsaved, p[written:]...)
	}
	s.size += int64(len(p))
	return p
}

func (o *output) stopWith(reason error) {
	if o.stopReason == nil && !o.closed {
		o.stopReason = reason
		o.stop(reason)
	}
}

func (o *output) stopAfterLinger() {
	if o.stopLinger == nil && !o.closed {
		o.stopLinger = awake.AfterFunc(o.Linger, func() { o.stop(errLingered) })
	}
}

func (o *output) cancelLinger() {
	if o.stopLinger != nil {
		o.stopLinger()
		o.stopLinger = nil
	}
}

// postponeLinger gives more time to a process that has answered but is still working.
func (o *output) postponeLinger() {
	if o.stopLinger != nil {
		o.cancelLinger()
		o.stopAfterLinger()
	}
}

// answer returns the answer in what the process has given so far.
func (o *output) answer() (json.RawMessage, error) {
	if o.Dialect != "" && o.Answer == "stdout" {
		return o.reply.answer()
	}
	return o.reader.Answer()
}

func (o *output) readStdout(p []byte) {
	if o.Dialect != "" {
		o.stdout.splitLines(p, o.readEventLine)
		return
	}
	o.stdout.tail.add(p)
	if o.Answer == "file" {
		o.postponeLinger()
		return
	}
	_, _ = o.reader.Write(p)
	o.cancelLinger()
	if hasAnswer(o.reader) {
		o.stopAfterLinger()
	}
}

func (o *output) readStderr(p []byte) {
	o.stderr.tail.add(p)
	if len(o.Errors.Retry) == 0 {
		return
	}
	o.stderr.splitLines(p, func(start []byte, _ int64) {
		if line, found := findPattern(o.Errors.Retry, plain.Text(string(start))); found && !promptHasLine(o.call.Prompt, line) {
			o.apply(dialect.Event{Retry: line})
		}
	})
}

// detectLoginPrompt stops a call whose CLI is waiting for a login. It also searches the unfinished last line, because
// a prompt does not end in a line feed.
func (o *output) detectLoginPrompt(s *stream) {
	if s.size > loginPromptWindow || len(o.Errors.LoginPrompt) == 0 {
		return
	}
	text := s.tail.String()
	if s == &o.stdout && !bytes.HasPrefix(s.line, []byte("{")) {
		text += string(s.line)
	}
	if line, found := findPattern(o.Errors.LoginPrompt, plain.Text(text)); found {
		if _, echo := findPattern(o.Errors.LoginPrompt, o.call.Prompt); !echo {
			o.stopWith(&classifiedError{Auth, o.Name + " is waiting for a login: " + line})
		}
	}
}

// close parses the remaining output after the process has exited. It returns an error if conduct's own files could not
// be written.
func (o *output) close(interrupted bool) error {
	var outboxErr error
	if o.outbox != nil {
		o.reader, outboxErr = o.outbox.close(interrupted)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	if o.Dialect != "" && len(o.stdout.line) > 0 {
		o.readEventLine(o.stdout.line, o.stdout.size-o.stdout.lineStart)
	}
	o.cancelLinger()
	closeErr := errors.Join(o.stdout.file.Close(), o.stderr.file.Close())
	return cmp.Or(o.diskErr, outboxErr, closeErr)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
