package sandbox

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ground identifies the files that the mounts are made of and laid on. Mounts that were made on other ground may have
// come loose: the kernel drops one whose file is replaced from outside, and lets the host's new ones in, writable.
func (m mounts) ground() string {
	var ground strings.Builder
	table, _ := os.ReadFile("/proc/self/mountinfo")
	ground.Write(table)
	for _, path := range m.paths() {
		_, covered := m.behind(path)
		for _, file := range []string{m[path].source, covered} {
			if file != "" && m[path].kind != mountLink {
				fmt.Fprintln(&ground, identity(file, m[path].kind == mountWritable))
			}
		}
	}
	return ground.String()
}

// identity tells a file from any that takes its place, and unless it is a folder or mayChange, from itself once changed.
func identity(path string, mayChange bool) string {
	var st unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st); err != nil {
		return err.Error()
	}
	// An inode's number is soon used again, so it needs a time beside it.
	since := st.Ctime
	if st.Mask&unix.STATX_BTIME != 0 && (mayChange || st.Mode&unix.S_IFMT == unix.S_IFDIR) {
		since = st.Btime
	}
	return fmt.Sprint(st.Dev_major, st.Dev_minor, st.Ino, since)
}
