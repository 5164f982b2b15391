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

// OutboxSuffix is added to [Call.Stdout] to name the copy of what an agent left in its outbox.
const OutboxSuffix = ".outbox"

// outbox watches the file to which an agent writes its answer, because some agents never exit.
type outbox struct {
	*launch
	// raw receives the last version of the file.
	raw            *os.File
	quit, finished chan struct{}
	// lastValid is the latest version of the file that held a valid answer.
	lastValid *answer.Reader
}

const (
	// debounceDelay is the wait after a write, so that a burst of writes causes only one read.
	debounceDelay = 50 * time.Millisecond
	// pollInterval is for when the folder cannot be watched, because the system limits the watches of each user.
	pollInterval = time.Second
)

// watchOutbox calls answered each time the answer file changes and holds a valid answer.
func watchOutbox(l *launch, raw *os.File, answered func()) *outbox {
	b := &outbox{launch: l, raw: raw, quit: make(chan struct{}), finished: make(chan struct{})}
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
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var debounce <-chan time.Time
	var lastStamp string
	for {
		select {
		case <-b.quit:
			return
		case <-changes:
			if debounce == nil {
				debounce = time.After(debounceDelay)
			}
			continue
		case <-debounce:
			debounce = nil
		case <-ticker.C:
		}
		if stamp := FileStamp(b.path(answerFile)); stamp != lastStamp {
			lastStamp = stamp
			if reader, _ := b.read(io.Discard); hasAnswer(reader) {
				b.lastValid = reader
				answered()
			}
		}
	}
}

func hasAnswer(reader *answer.Reader) bool {
	_, err := reader.Answer()
	return err == nil
}

// read reads the answer file and copies it to raw. It reads only a regular file, because the agent controls the outbox
// and conduct is not confined: a link could point to a file that the agent may not read, and a pipe would block
// forever.
func (b *outbox) read(raw io.Writer) (*answer.Reader, error) {
	reader := b.newReader()
	file, err := os.OpenFile(b.path(answerFile), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return reader, nil //nolint:nilerr // the empty reader reports that there is no answer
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

// close stops watching and reads the file a last time. If the agent was interrupted while it rewrote its answer, the
// earlier valid answer is returned.
func (b *outbox) close(interrupted bool) (*answer.Reader, error) {
	close(b.quit)
	<-b.finished
	reader, err := b.read(b.raw)
	if interrupted && !hasAnswer(reader) && b.lastValid != nil {
		reader = b.lastValid
	}
	return reader, errors.Join(err, b.raw.Close())
}
