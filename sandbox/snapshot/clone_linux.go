package snapshot

import (
	"errors"
	"io"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// caseInsensitiveNames is true if a CLI that opens AGENTS.md may get agents.md.
const caseInsensitiveNames = false

// cloner copies files with reflinks. After the file system refuses one, it uses an ordinary copy inside the kernel.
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
