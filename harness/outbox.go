package harness

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"conduct/harness/answer"
)

// outbox watches for the answer of an agent that writes a file, since some never exit.
type outbox struct {
	*launch
	quit, finished chan struct{}
	// valid is the latest reading that held an answer.
	valid *answer.Reader
}

const (
	// settle gathers a burst of writes into one reading.
	settle = 50 * time.Millisecond
	// poll stands in where a watch cannot be had: a user has only so many.
	poll = time.Second
)

// watchOutbox calls answered whenever the outbox has come to hold a valid answer.
func watchOutbox(l *launch, answered func()) *outbox {
	b := &outbox{launch: l, quit: make(chan struct{}), finished: make(chan struct{})}
	var changes chan fsnotify.Event
	watcher, err := fsnotify.NewWatcher()
	if err == nil && watcher.Add(l.path(outboxFolder)) == nil {
		changes = watcher.Events
	}
	go func() {
		defer close(b.finished)
		if watcher != nil {
			defer watcher.Close()
		}
		b.watch(changes, answered)
	}()
	return b
}

func (b *outbox) watch(changes chan fsnotify.Event, answered func()) {
	ticker := time.NewTicker(poll)
	defer ticker.Stop()
	var settled <-chan time.Time
	for seen := ""; ; {
		select {
		case <-b.quit:
			return
		case <-changes:
			if settled == nil {
				settled = time.After(settle)
			}
			continue
		case <-settled:
			settled = nil
		case <-ticker.C:
		}
		if stamp := FileStamp(b.path(answerFile)); stamp != seen {
			seen = stamp
			if reader, _ := b.read(io.Discard); holdsAnswer(reader) {
				b.valid = reader
				answered()
			}
		}
	}
}

func holdsAnswer(reader *answer.Reader) bool {
	_, err := reader.Answer()
	return err == nil
}

// read reads the answer file, copying it to raw. The agent chose what is there, and conduct is not
// confined: a link could name a file that the agent may not read, and a pipe would block for ever.
func (b *outbox) read(raw io.Writer) (*answer.Reader, error) {
	reader := b.newReader()
	file, err := os.OpenFile(b.path(answerFile), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return reader, nil //nolint:nilerr // no file is no answer, which the reader says
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return reader, nil //nolint:nilerr // as above
	}
	if _, err := io.Copy(reader, io.NewSectionReader(file, 0, b.call.MaxOutput)); err != nil {
		return reader, err
	}
	_, err = io.Copy(raw, io.NewSectionReader(file, 0, b.call.MaxOutput))
	return reader, err
}

// close returns the final reading. An agent that was cut off while it rewrote its answer keeps the earlier one.
func (b *outbox) close(cutOff bool) (*answer.Reader, error) {
	close(b.quit)
	<-b.finished
	raw, createErr := create(b.call.Stdout + ".outbox")
	reader, err := b.read(raw)
	if cutOff && !holdsAnswer(reader) && b.valid != nil {
		reader = b.valid
	}
	if createErr != nil {
		return reader, createErr
	}
	return reader, errors.Join(err, raw.Close())
}
