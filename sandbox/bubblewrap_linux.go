package sandbox

import (
	"os"
	"os/exec"
	"slices"

	"conduct/internal/tree"

	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"
)

// bubblewrap starts the keeper as the first process of new namespaces, so all in them ends with it.
func (l *launch) bubblewrap(r *ruling) error {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return err
	}
	if err := l.holdMountPoints(r); err != nil {
		return err
	}
	args := []string{bwrap, "--die-with-parent", "--unshare-pid", "--as-pid-1", "--unshare-ipc", "--chdir", "/"}
	l.ownNamespace = true
	if r.NoNetwork {
		args = append(args, "--unshare-net")
		l.order.Forward = r.Forward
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
	m := r.mounts(l.order.Env, l.sockets)
	// AppArmor's profile for bwrap denies its children every capability, and logs each try.
	if l.mayGraft && kernelSetting("kernel/apparmor_restrict_unprivileged_userns") != "1" {
		l.order.Graft = m.takeGraft(r.realPath(r.home()), r.realPath(l.argv[0]))
	}
	if l.order.Graft != nil {
		args, l.order.DropCapabilities = append(args, "--cap-add", "CAP_SYS_ADMIN"), true
	}
	l.ground = m.ground()
	mountArgs, err := l.mountArgs(m)
	if err != nil {
		return err
	}
	l.argv = append(append(append(args, mountArgs...), "--"), l.argv...)
	if r.needsAbstractSockets() {
		return nil
	}
	// Sockets without a path belong to the network, which may be the host's. This scope closes them where
	// the kernel can and, unlike a rule about files, lets a CLI nest a bubblewrap of its own.
	return l.restrict(landlock.Config{Scoped: landlock.V6.Scoped})
}

// listSockets keeps to those that an earlier launch of the call saw too, since the others come and go.
func (l *launch) listSockets(r *ruling) {
	earlier := l.sockets
	l.sockets = slices.DeleteFunc(append([]string{}, hostSockets()...), func(path string) bool {
		return earlier != nil && !slices.Contains(earlier, path)
	})
	// In a writable folder, bwrap makes an empty file in place of a socket that has just gone.
	l.cleanups = append(l.cleanups, func() {
		for _, path := range l.sockets {
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() == 0 && r.at(path) == writable {
				_ = os.Remove(path)
			}
		}
	})
}

func (l *launch) holdMountPoints(r *ruling) error {
	byRoot := map[string][]string{}
	for _, path := range append(r.frozen(), r.private()...) {
		if root := r.governing(path); r.at(path) == writable && root != path && tree.IsDir(root) {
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

func (l *launch) mountArgs(m mounts) ([]string, error) {
	var args, seals []string
	for _, path := range m.paths() {
		parent, host := m.behind(path)
		kind, source := m[path].kind, m[path].source
		switch {
		case kind == mountSystem:
			args = append(args, "--"+path[1:], path)
		case kind == mountLink:
			args = append(args, "--symlink", source, path)
		case kind == mountReadOnly && (host != source || parent.kind != kind || path == "/"):
			args = append(args, "--ro-bind-try", source, path)
		case kind == mountWritable:
			args = append(args, "--bind-try", source, path)
		case kind == mountHidden && !tree.IsDir(host):
			args = append(args, "--ro-bind", "/dev/null", path) // mounted without devices, it cannot be opened
		case kind == mountHidden, kind == mountSealed:
			args, seals = append(args, "--tmpfs", path), append(seals, "--remount-ro", path)
		case kind == mountBlank:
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
			args = append(args, option, l.pass(file).String(), path)
		}
	}
	return append(args, seals...), nil
}
