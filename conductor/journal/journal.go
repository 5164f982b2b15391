// Package journal is a run's append-only log. Each line is one JSON event, with a number and a checksum.
//
// A last line that a crash left incomplete is dropped, because nothing has used it. Any other invalid line means that
// the journal is damaged. A damaged journal, or one from a newer conduct, is refused and not changed.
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

// reserveSize is the size of a file that only occupies disk space. If the disk fills up, that space is used to record
// the answers of the calls that are still running.
const reserveSize = 512 << 10

// Journal appends events to one file. It is safe for concurrent use. The caller must keep other processes from
// writing the file.
type Journal struct {
	mu   sync.Mutex
	path string
	file *os.File
	// lines is the content of the file, for [Journal.Rewrite].
	lines       []byte
	seq         int
	reservePath string
	full        bool
}

// Open reads the journal at path, or creates one, and returns it ready for appending.
func Open(path string) (*Journal, []Event, error) {
	data, err := readIfExists(path)
	if err != nil {
		return nil, nil, err
	}
	events, size, err := parse(path, data)
	if err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, nil, fmt.Errorf("opening the journal: %w", err)
	}
	j := &Journal{path: path, file: file, lines: data[:size], seq: len(events), reservePath: path + ".reserve"}
	if err := j.repairLastLine(); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("repairing the last line of the journal: %w", err), j.Close())
	}
	_ = os.Remove(j.reservePath) // In somebody else's folder it may be a link to one of the user's files.
	j.full = DiskFull(os.WriteFile(j.reservePath, make([]byte, reserveSize), 0o600))
	if j.full {
		_ = os.Remove(j.reservePath)
	}
	return j, events, nil
}

// repairLastLine removes a half-written last line, or adds the line feed if only that is missing.
func (j *Journal) repairLastLine() error {
	if err := j.file.Truncate(int64(len(j.lines))); err != nil {
		return err
	}
	if len(j.lines) > 0 && j.lines[len(j.lines)-1] != '\n' {
		return j.write([]byte{'\n'})
	}
	return nil
}

// Append writes one event. When it returns, the event survives a crash of this process. After Sync, it also
// survives a crash of the machine.
func (j *Journal) Append(kind, key string, data any) (Event, error) {
	raw, err := json.Marshal(data)
	if err != nil {
		return Event{}, fmt.Errorf("encoding the event %s %s: %w", kind, key, err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	event := Event{Format: Format, Seq: j.seq + 1, Time: time.Now().UTC(), Kind: kind, Key: key, Data: raw}
	line, err := event.line()
	if err != nil {
		return Event{}, err
	}
	err = j.write(line)
	for DiskFull(err) && j.shrinkReserve(len(line)) {
		err = j.write(line)
	}
	if err != nil {
		return Event{}, err
	}
	j.seq++
	return event, nil
}

// shrinkReserve frees space for one line, and reports whether it could. It frees no more than that, because whatever
// filled the disk would use the rest before the next answer arrives.
func (j *Journal) shrinkReserve(size int) bool {
	const slack = 8 << 10 // space is freed and taken in whole blocks
	j.full = true
	info, err := os.Stat(j.reservePath)
	if err != nil || info.Size() == 0 {
		return false
	}
	return os.Truncate(j.reservePath, max(0, info.Size()-int64(size)-slack)) == nil
}

// write adds all of line or none of it, so that a failed write cannot damage the middle of the journal.
func (j *Journal) write(line []byte) error {
	size := int64(len(j.lines))
	if _, err := j.file.WriteAt(line, size); err != nil {
		return errors.Join(err, j.file.Truncate(size))
	}
	j.lines = append(j.lines, line...)
	return nil
}

// Sync makes every event appended so far durable.
func (j *Journal) Sync() error { return j.file.Sync() }

// Full reports whether the disk has been full since Open. No new call should start after that.
func (j *Journal) Full() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.full
}

// Close removes the reserve file and closes the journal.
func (j *Journal) Close() error {
	_ = os.Remove(j.reservePath)
	return j.file.Close()
}

// DiskFull reports whether err comes from a full disk or a used-up quota.
func DiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
