package journal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"
)

// HasItsFile reports whether the journal's path still leads to the file that it writes.
func (j *Journal) HasItsFile() bool {
	found, err := os.Stat(j.path)
	own, ownErr := j.file.Stat()
	return err == nil && ownErr == nil && os.SameFile(found, own)
}

// InPlace reports whether a reader of the journal's path would get every event.
func (j *Journal) InPlace() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	info, err := j.file.Stat()
	return err == nil && info.Size() == int64(len(j.lines)) && j.HasItsFile()
}

// Rewrite writes every event to the journal's path again, after its file was removed or replaced. It returns a
// journal that takes the place of j, and closes j. If the file at the path holds anything that j lacks, such as the
// answers of another process, that is kept beside it. The caller must hold the lock on that file.
func (j *Journal) Rewrite() (*Journal, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	found, err := readIfExists(j.path)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(j.lines, found) {
		if err := os.WriteFile(fmt.Sprintf("%s.replaced-%d", j.path, time.Now().UnixNano()), found, 0o666); err != nil {
			return nil, err
		}
	}
	if err := os.WriteFile(j.path, j.lines, 0o666); err != nil {
		return nil, err
	}
	next, _, err := Open(j.path)
	if err != nil {
		return nil, err
	}
	if next.seq != j.seq {
		return nil, errors.Join(errors.New("it was removed again"), next.Close())
	}
	if err := next.Sync(); err != nil {
		return nil, errors.Join(err, next.Close())
	}
	_ = j.file.Close() // next has all that it held
	return next, nil
}
