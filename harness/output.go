package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"conduct/harness/answer"
	"conduct/harness/dialect"
	"conduct/internal/plain"
)

// output follows a running call: it streams both pipes to disk, reads them as they pass, and ends the
// process once the outcome is known.
type output struct {
	*launch
	stopped <-chan struct{}
	stop    context.CancelCauseFunc
	outbox  *outbox

	mu             sync.Mutex
	stdout, stderr stream
	diskErr        error
	reader         *answer.Reader
	events         events
	linger         *time.Timer
	// endedBy is the first reason for which the process was told to end.
	endedBy error
	closed  bool
}

// stream is one of the two pipes.
type stream struct {
	file *os.File
	size int64
	// tail holds the latest text. Of a dialect's stdout, that is the lines which are no events.
	tail tail
	// line is the start of the current line, which began at offset lineStart of the file.
	line      []byte
	lineStart int64
	// unsaved is the end of the stream, which did not fit on the disk.
	unsaved []byte
}

// readBack fills line with what the stream held from lineStart on.
func (s *stream) readBack(line []byte) error {
	saved := s.size - int64(len(s.unsaved))
	fromFile := min(max(saved-s.lineStart, 0), int64(len(line)))
	copy(line[fromFile:], s.unsaved[max(s.lineStart-saved, 0):])
	_, err := s.file.ReadAt(line[:fromFile], s.lineStart)
	return err
}

const (
	// heldLine is how much of a line is kept in memory. A longer one is read back from disk.
	heldLine = 64 << 10
	// promptWindow is how far into a stream a login prompt is looked for.
	promptWindow = 64 << 10
)

func newOutput(l *launch, stopped <-chan struct{}, stop context.CancelCauseFunc) (*output, error) {
	o := &output{launch: l, stopped: stopped, stop: stop, reader: l.newReader()}
	var err error
	if o.stdout.file, err = create(l.call.Stdout); err != nil {
		return nil, err
	}
	if o.stderr.file, err = create(l.call.Stderr); err != nil {
		return nil, errors.Join(err, o.stdout.file.Close())
	}
	if l.Answer == "file" {
		o.outbox = watchOutbox(l, func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.endAfterLinger()
		})
	}
	return o, nil
}

func (l *launch) newReader() *answer.Reader {
	return l.call.Schema.NewReader(l.call.Prompt, int(l.call.MaxAnswer))
}

func create(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
}

// writers never fail, so both pipes are drained until the process is gone.
func (o *output) writers() (stdout, stderr io.Writer) {
	writer := func(s *stream, read func([]byte)) io.Writer {
		return writerFunc(func(p []byte) (int, error) {
			o.mu.Lock()
			defer o.mu.Unlock()
			if kept := o.keep(s, p); len(kept) > 0 {
				read(kept)
				o.noticeLoginPrompt(s)
			}
			return len(p), nil
		})
	}
	return writer(&o.stdout, o.readStdout), writer(&o.stderr, o.readStderr)
}

// keep writes to disk as much of p as the limit allows, and returns that part. A full disk does not end
// the call: the answer is being paid for, and can be read without its raw copy.
func (o *output) keep(s *stream, p []byte) []byte {
	if o.closed {
		return nil
	}
	if room := o.call.MaxOutput - o.stdout.size - o.stderr.size; int64(len(p)) > room {
		p = p[:room]
		o.end(&verdict{TooLarge, fmt.Sprintf("%s printed more than %d bytes; --max-output raises the limit", o.Name, o.call.MaxOutput)})
	}
	saved := 0
	if o.diskErr == nil {
		saved, o.diskErr = s.file.Write(p)
	}
	if s == &o.stdout && o.Dialect != "" {
		s.unsaved = append(s.unsaved, p[saved:]...)
	}
	s.size += int64(len(p))
	return p
}

func (o *output) end(reason error) {
	if o.endedBy == nil && !o.closed {
		o.endedBy = reason
		o.stop(reason)
	}
}

func (o *output) endAfterLinger() {
	if o.linger == nil && !o.closed {
		o.linger = time.AfterFunc(o.Linger, func() { o.stop(errLingered) })
	}
}

func (o *output) cancelLinger() {
	if o.linger != nil {
		o.linger.Stop()
		o.linger = nil
	}
}

func (o *output) readStdout(p []byte) {
	if o.Dialect != "" {
		o.stdout.splitLines(p, o.readEventLine)
		return
	}
	o.stdout.tail.add(p)
	if o.Answer == "stdout" {
		_, _ = o.reader.Write(p)
		o.cancelLinger()
		if _, err := o.reader.Answer(); err == nil {
			o.endAfterLinger()
		}
	}
}

func (o *output) readStderr(p []byte) {
	o.stderr.tail.add(p)
	if len(o.Errors.Retry) == 0 {
		return
	}
	o.stderr.splitLines(p, func(start []byte, _ int64) {
		if line, found := findPattern(o.Errors.Retry, plain.Text(string(start))); found && !quotes(o.call.Prompt, line) {
			o.apply(dialect.Event{Retry: line})
		}
	})
}

// noticeLoginPrompt looks at unfinished lines too: a prompt ends in no line feed.
func (o *output) noticeLoginPrompt(s *stream) {
	if s.size > promptWindow || len(o.Errors.LoginPrompt) == 0 {
		return
	}
	text := s.tail.String()
	if s == &o.stdout && !bytes.HasPrefix(s.line, []byte("{")) {
		text += string(s.line)
	}
	if line, found := findPattern(o.Errors.LoginPrompt, plain.Text(text)); found {
		if _, echo := findPattern(o.Errors.LoginPrompt, o.call.Prompt); !echo {
			o.end(&verdict{Auth, o.Name + " is waiting for a login: " + line})
		}
	}
}

// splitLines calls each with the held start and the whole length of every line that p completes.
func (s *stream) splitLines(p []byte, each func(start []byte, length int64)) {
	for offset := s.size - int64(len(p)); len(p) > 0; {
		part, rest, complete := bytes.Cut(p, []byte("\n"))
		s.line = append(s.line, part[:min(len(part), heldLine-len(s.line))]...)
		if offset += int64(len(part)); complete {
			each(s.line, offset-s.lineStart)
			offset++
			s.line, s.lineStart = s.line[:0], offset
		}
		p = rest
	}
}

// close reads what is left once the process is gone, and reports a failure to write conduct's own files.
func (o *output) close(cutOff bool) error {
	var outboxErr error
	if o.outbox != nil {
		o.reader, outboxErr = o.outbox.close(cutOff)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	if o.Dialect != "" && len(o.stdout.line) > 0 {
		o.readEventLine(o.stdout.line, o.stdout.size-o.stdout.lineStart)
	}
	o.cancelLinger()
	return cmp.Or(o.diskErr, outboxErr, errors.Join(o.stdout.file.Close(), o.stderr.file.Close()))
}

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

const tailBytes = 16 << 10

func (t *tail) add(p []byte) {
	t.text = append(t.text, p[max(0, len(p)-tailBytes):]...)
	if len(t.text) > 2*tailBytes {
		t.text = append(t.text[:0], t.text[len(t.text)-tailBytes:]...)
	}
}

func (t *tail) Write(p []byte) (int, error) {
	t.add(p)
	return len(p), nil
}

func (t *tail) String() string { return string(t.text) }
