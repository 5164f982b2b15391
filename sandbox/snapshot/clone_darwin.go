package snapshot

import (
	"errors"
	"io"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// caseInsensitiveNames is true if a CLI that opens AGENTS.md may get agents.md.
const caseInsensitiveNames = true

// cloner copies files with clonefile. After the file system refuses one, it copies the bytes.
type cloner struct{ refused atomic.Bool }

func (c *cloner) copy(from, to string, size int64, perm uint32) error {
	if !c.refused.Load() {
		if unix.Clonefile(from, to, unix.CLONE_NOFOLLOW) == nil {
			return unix.Fchmodat(unix.AT_FDCWD, to, perm, unix.AT_SYMLINK_NOFOLLOW)
		}
		c.refused.Store(true)
	}
	source, err := openNoFollow(from, unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := openNoFollow(to, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = target.ReadFrom(io.LimitReader(source, size))
	return errors.Join(err, target.Close())
}
