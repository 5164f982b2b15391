package sandbox

import (
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"

	"conduct/internal/lists"
	"conduct/internal/tree"
)

// bubblewrap makes the supervisor the first process of new namespaces, so that every process in them ends with it.
func (l *launch) bubblewrap(r *resolvedPolicy) error {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return err
	}
	if err := l.holdMountPoints(r); err != nil {
		return err
	}
	args := []string{bwrap, "--die-with-parent", "--unshare-pid", "--as-pid-1", "--unshare-ipc", "--chdir", "/"}
	l.ownPIDNamespace = true
	if r.NoNetwork {
		args = append(args, "--unshare-net")
		l.request.Forward = r.Forward
	}
	if os.Getuid() == 0 {
		args = append(args, "--cap-drop", "ALL")
		if !hasCapability(unix.CAP_SYS_ADMIN) {
			args = append(args, "--unshare-user")
		} else if hasCapability(unix.CAP_DAC_OVERRIDE) {
			args = append(args, "--cap-add", "CAP_DAC_OVERRIDE") // see dropCapabilities
		}
	}
	l.listSockets(r)
	m := r.mounts(l.request.Env, l.sockets)
	mountArgs, err := l.mountArgs(m)
	if err != nil {
		return err
	}
	l.argv = slices.Concat(args, mountArgs, []string{"--"}, l.argv)
	if r.needsAbstractSockets() {
		return nil
	}
	// Abstract sockets have no path. They belong to the network namespace, which may be the host's. This Landlock scope
	// blocks them if the kernel supports it. Unlike a Landlock rule about files, it still lets a CLI start a bubblewrap
	// of its own.
	return l.restrict(landlock.Config{Scoped: landlock.V6.Scoped})
}

// listSockets sets the host's sockets to hide. After a failed launch it keeps only those that the earlier launch also
// saw, because short-lived sockets could make every launch fail.
func (l *launch) listSockets(r *resolvedPolicy) {
	earlier := l.sockets
	l.sockets = lists.Filter(hostSockets(), func(path string) bool {
		return earlier == nil || slices.Contains(earlier, path)
	})
	// In a writable folder, bwrap creates an empty file in place of a socket that has just disappeared.
	l.cleanups = append(l.cleanups, func() {
		for _, path := range l.sockets {
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() == 0 && r.accessAt(path) == writable {
				_ = os.Remove(path)
			}
		}
	})
}

// holdMountPoints creates placeholders for the protected and private paths that are missing from a writable folder.
func (l *launch) holdMountPoints(r *resolvedPolicy) error {
	byRoot := map[string][]string{}
	for _, path := range append(r.protectedSettings(), r.privatePaths()...) {
		if root := r.ruleFor(path); r.accessAt(path) == writable && root != path && tree.IsDir(root) {
			byRoot[root] = append(byRoot[root], path)
		}
	}
	for root, paths := range byRoot {
		release, err := holdPlaceholders(root, paths)
		if err != nil {
			return err
		}
		l.cleanups = append(l.cleanups, release)
	}
	return nil
}

// mountArgs translates the mounts into bwrap's arguments. Empty folders become read-only last, after the mounts inside them.
func (l *launch) mountArgs(m mounts) ([]string, error) {
	var args, remounts []string
	for _, path := range m.paths() {
		parent, host := m.enclosing(path)
		kind, source := m[path].kind, m[path].source
		switch {
		case kind == mountSystem:
			args = append(args, "--"+path[1:], path)
		case kind == mountOverlay:
			args = append(args, m[path].overlay.args(path)...)
		case kind == mountLink:
			args = append(args, "--symlink", source, path)
		case kind == mountReadOnly && (host != source || parent.kind != kind || path == "/"):
			args = append(args, "--ro-bind-try", source, path)
		case kind == mountWritable:
			args = append(args, "--bind-try", source, path)
		case kind == mountHidden && !tree.IsDir(host):
			args = append(args, "--ro-bind", "/dev/null", path) // the mount allows no devices, so opening it fails
		case kind == mountHidden, kind == mountEmpty:
			args = append(args, "--tmpfs", path)
			remounts = append(remounts, "--remount-ro", path)
		case kind == mountTemp:
			args = append(args, "--tmpfs", path)
		case kind == mountPrivate && tree.Exists(source):
			file, err := os.Open(source)
			if err != nil {
				return nil, err
			}
			option := "--file"
			if host != "" {
				option = "--bind-data"
			}
			args = append(args, option, l.passFile(file).String(), path)
		}
	}
	return append(args, remounts...), nil
}

// needsAbstractSockets reports whether the policy allows a session bus that has no path. Such a bus cannot be allowed
// without allowing all abstract sockets.
func (p Policy) needsAbstractSockets() bool {
	return p.SessionBus && strings.Contains(os.Getenv(busVariable), "abstract=")
}

// hostSockets returns the real paths of the sockets that are currently bound. A read-only mount does not prevent
// connect(2), so each of them must be hidden. The result is never nil.
func hostSockets() []string {
	table, _ := os.ReadFile("/proc/net/unix")
	paths := []string{os.Getenv("SSH_AUTH_SOCK"), strings.TrimPrefix(os.Getenv("DOCKER_HOST"), "unix://")}
	for line := range strings.Lines(string(table)) {
		if _, path, ok := strings.Cut(line, " /"); ok {
			paths = append(paths, "/"+strings.TrimSuffix(path, "\n"))
		}
	}
	slices.Sort(paths)
	sockets := []string{}
	for _, path := range slices.Compact(paths) {
		if info, err := os.Stat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
			sockets = append(sockets, RealPath(path))
		}
	}
	return sockets
}
