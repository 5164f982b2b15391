// Package journal is a run's append-only record: one JSON event a line, numbered and checksummed.
//
// A line that a crash cut short is dropped, since nothing was built on it. Any other flaw is damage, and
// a damaged journal, or one from a newer conduct, is refused and left as it is.
package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
)

// reserveSize is the disk space that is held back so that answers on their way when the disk fills can
// still be recorded.
const reserveSize = 512 << 10

// Journal appends events to one file. It is safe for concurrent use; keeping other processes out is the
// caller's job.
type Journal struct {
	mu      sync.Mutex
	file    *os.File
	size    int64
	seq     int
	reserve string
	full    bool
}

// Open reads the journal at path, or starts one, and returns it ready for appending.
func Open(path string) (*Journal, []Event, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, nil, err
	}
	events, whole, err := parse(path, data)
	if err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, nil, err
	}
	j := &Journal{file: file, size: int64(whole), seq: len(events), reserve: path + ".reserve"}
	if err := j.mendTail(data[:whole]); err != nil {
		return nil, nil, errors.Join(err, j.Close())
	}
	j.full = DiskFull(os.WriteFile(j.reserve, make([]byte, reserveSize), 0o600))
	if j.full {
		_ = os.Remove(j.reserve)
	}
	return j, events, nil
}

// mendTail drops a half-written last line, and ends one that lacks only its line feed.
func (j *Journal) mendTail(kept []byte) error {
	if err := j.file.Truncate(j.size); err != nil {
		return err
	}
	if len(kept) > 0 && kept[len(kept)-1] != '\n' {
		return j.write([]byte{'\n'})
	}
	return nil
}

// Append writes one event. It survives the death of this process at once, and of the machine after Sync.
func (j *Journal) Append(kind, key string, data any) (Event, error) {
	raw, err := json.Marshal(data)
	if err != nil {
		return Event{}, fmt.Errorf("journal %s %s: %w", kind, key, err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	event := Event{Format: Format, Seq: j.seq + 1, Time: time.Now().UTC(), Kind: kind, Key: key, Data: raw}
	line, err := event.line()
	if err != nil {
		return Event{}, err
	}
	for err = j.write(line); DiskFull(err) && j.giveUp(len(line)); {
		err = j.write(line)
	}
	if err != nil {
		return Event{}, err
	}
	j.seq++
	return event, nil
}

// giveUp frees enough of the reserve for a line, and no more: whatever filled the disk would take the rest
// before the next answer came. It reports whether there was any left.
func (j *Journal) giveUp(size int) bool {
	const slack = 8 << 10 // space is freed and taken in whole blocks
	j.full = true
	info, err := os.Stat(j.reserve)
	return err == nil && info.Size() > 0 && os.Truncate(j.reserve, max(0, info.Size()-int64(size)-slack)) == nil
}

// write adds all of line or none of it, so that a failed write cannot damage the middle of the journal.
func (j *Journal) write(line []byte) error {
	if _, err := j.file.WriteAt(line, j.size); err != nil {
		return errors.Join(err, j.file.Truncate(j.size))
	}
	j.size += int64(len(line))
	return nil
}

// Sync makes every event appended so far durable.
func (j *Journal) Sync() error { return j.file.Sync() }

// Full reports whether the reserve has been drawn on. Nothing more should be paid for then.
func (j *Journal) Full() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.full
}

// Close gives the reserve back.
func (j *Journal) Close() error {
	_ = os.Remove(j.reserve)
	return j.file.Close()
}

// DiskFull reports whether err comes from a full disk or a used-up quota.
func DiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
