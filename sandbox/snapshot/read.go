package snapshot

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/tree"
)

// read screens and hashes every candidate. A file that turns out to be missing, or a socket, a device or a
// pipe, is left without a Mode.
func (l *Listing) read(ctx context.Context) error {
	var total atomic.Int64
	count := func(f *File) error {
		if f.omitReason == "" && total.Add(f.Size) > l.options.MaxBytes {
			return fault.Usage("the project's files are over the limit of %d bytes for the copy", l.options.MaxBytes).
				Hint("name a smaller folder with -C, ignore what is generated, or raise --max-copy")
		}
		return nil
	}
	err := tree.InParallel(ctx, len(l.Files), func(i int, buffer *[]byte) error {
		switch f := &l.Files[i]; {
		case f.origin == nil:
			if err := l.readFromDisk(f, buffer); err != nil {
				return err
			}
		case f.Mode == git.Submodule:
			f.omitReason = ReasonSubmodule
		case !f.isBlob():
			l.screen(f, int64(len(f.origin.data)), f.origin.data)
		}
		return count(&l.Files[i])
	})
	if err != nil {
		return err
	}
	return l.eachBlob(ctx, func(f *File, size int64, content []byte) error {
		l.screen(f, size, content)
		if f.Mode == git.Symlink {
			f.origin = &origin{data: slices.Clone(content)}
		}
		return count(f)
	})
}

func (l *Listing) eachBlob(ctx context.Context, each func(f *File, size int64, content []byte) error) error {
	var files []*File
	var blobs []git.Entry
	for i := range l.Files {
		if f := &l.Files[i]; f.isBlob() && f.omitReason == "" {
			files = append(files, f)
			blobs = append(blobs, f.origin.blob)
		}
	}
	return git.Read(ctx, blobs, l.options.MaxFileBytes, func(i int, size int64, content []byte) error {
		return each(files[i], size, content)
	})
}

func (l *Listing) screen(f *File, size int64, content []byte) {
	f.Size = size
	switch {
	case f.origin != nil && l.rules.restrictedOnDisk(f.Path), f.origin == nil && l.rules.isBackupOfRestricted(f.Path):
		f.omitReason = ReasonRestricted
	case size > l.options.MaxFileBytes:
		f.omitReason = ReasonTooLarge
	default:
		f.omitReason = l.rules.byContent(f.Path, content)
		f.sum = sha256.Sum256(content)
	}
}

// readFromDisk leaves a regular file's content in buffer.
func (l *Listing) readFromDisk(f *File, buffer *[]byte) error {
	name := l.Project + "/" + f.Path
	now, err := stampOf(name)
	f.Mode = now.mode()
	f.stamp = now
	switch {
	case err != nil || f.Mode == "":
	case f.Mode == git.Symlink:
		var target string
		target, err = os.Readlink(name)
		f.origin = &origin{data: []byte(target)}
	case now.Size > l.options.MaxFileBytes:
		f.Size = now.Size
		f.omitReason = ReasonTooLarge
	default:
		if *buffer, err = readUpTo(name, now.Size, *buffer); err == nil {
			l.screen(f, int64(len(*buffer)), *buffer)
		}
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		f.omitReason = ReasonUnreadable
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.ELOOP):
		f.Mode = ""
	default:
		return err
	}
	return nil
}

func readUpTo(name string, size int64, buffer []byte) ([]byte, error) {
	file, err := openNoFollow(name, unix.O_RDONLY, 0)
	if err != nil {
		return buffer, err
	}
	defer file.Close()
	buffer = slices.Grow(buffer[:0], int(size))[:size]
	n, err := io.ReadFull(file, buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return buffer[:n], err
}

// openNoFollow opens a file, and fails on a link. It avoids os.OpenFile, which spends system calls on offering each
// file to the network poller.
func openNoFollow(name string, flag int, perm uint32) (*os.File, error) {
	for {
		fd, err := unix.Open(name, flag|unix.O_NOFOLLOW|unix.O_CLOEXEC, perm)
		if err == nil {
			return os.NewFile(uintptr(fd), name), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
}

// stamp is the metadata that changes whenever a file is written. A process cannot set Changed, which is the ctime. A
// stamp is stored in the manifest, so its field names must not change.
type stamp struct {
	Size, Modified, Changed int64
	Mode                    uint32
}

func stampOf(name string) (stamp, error) {
	var st unix.Stat_t
	if err := unix.Lstat(name, &st); err != nil {
		return stamp{}, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	return stamp{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), uint32(st.Mode)}, nil //nolint:unconvert // Mode has 16 bits on macOS.
}

func (s stamp) mode() git.Mode {
	switch s.Mode & unix.S_IFMT {
	case unix.S_IFLNK:
		return git.Symlink
	case unix.S_IFREG:
		return git.ModeOf(fs.FileMode(s.Mode).Perm())
	}
	return ""
}
