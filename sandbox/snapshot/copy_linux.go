package snapshot

import (
	"errors"
	"io"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// foldsCase says whether a CLI that opens AGENTS.md may get agents.md.
const foldsCase = false

// cloner copies files by reflink until the file system first refuses one, and from then on inside the kernel.
type cloner struct{ refused atomic.Bool }

func (c *cloner) copy(from, to string, size int64, perm uint32) error {
	source, err := openNoFollow(from, unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := openNoFollow(to, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, perm)
	if err != nil {
		return err
	}
	if !c.refused.Load() {
		if unix.IoctlFileClone(int(target.Fd()), int(source.Fd())) == nil {
			return target.Close()
		}
		c.refused.Store(true)
	}
	_, err = target.ReadFrom(io.LimitReader(source, size))
	return errors.Join(err, target.Close())
}
