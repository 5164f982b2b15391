package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// bwrap reads the whole mount table again after each mount, so a rebuilt home folder costs it the square of
// its entries. The keeper mounts them with one system call each, from the real folder at graftSource, and
// covers that before the process starts.
const graftSource = "/dev/.conduct-home"

// takeGraft moves from m to a graft the entries of the rebuilt home that bwrap has no need of: those with no
// mount inside, and without the keeper's program.
func (m mounts) takeGraft(home, keeper string) *graft {
	kind := m[home].kind
	if kind != mountSealed && kind != mountBlank {
		return nil
	}
	needed := map[string]bool{}
	for _, path := range append(m.paths(), keeper+"/") {
		for dir := filepath.Dir(path); len(dir) > len(home); dir = filepath.Dir(dir) {
			needed[dir] = true
		}
	}
	g := &graft{Home: home, Seal: kind == mountSealed}
	for _, path := range m.paths() {
		if filepath.Dir(path) == home && m[path] == (mount{mountReadOnly, path}) && !needed[path] {
			g.Names = append(g.Names, filepath.Base(path))
			delete(m, path)
		}
	}
	if len(g.Names) == 0 {
		return nil
	}
	m[home], m[graftSource] = mount{kind: mountBlank}, mount{mountReadOnly, home}
	return g
}

// make gives the calling thread a mount namespace with the graft in it.
func (g *graft) make() error {
	// The keeper's other threads can still see graftSource and still may mount, so nothing may look into them.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("making a mount namespace: %w", err)
	}
	for _, name := range g.Names {
		if err := bind(filepath.Join(graftSource, name), filepath.Join(g.Home, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("mounting %s: %w", name, err)
		}
	}
	const sealed = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV
	if g.Seal {
		if err := unix.Mount("", g.Home, "", unix.MS_REMOUNT|unix.MS_BIND|sealed, ""); err != nil {
			return fmt.Errorf("sealing %s: %w", g.Home, err)
		}
	}
	return unix.Mount("tmpfs", graftSource, "tmpfs", sealed, "")
}

// bind makes a mount that is read-only because its source is.
func bind(source, target string) error {
	info, err := os.Lstat(source)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		err = unix.Mkdir(target, 0o700)
	default:
		err = unix.Mknod(target, unix.S_IFREG, 0)
	}
	if err != nil {
		return err
	}
	return unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")
}
