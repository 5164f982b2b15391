package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"conduct/internal/tree"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	readRights   = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	deviceRights = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	fileRights   = deviceRights | ll.AccessFSExecute | ll.AccessFSResolveUnix
	writeRights  = readRights | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSRefer |
		ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
)

// landlockVersions are by ABI version, from 1. Later versions add nothing that is used here.
var landlockVersions = []landlock.Config{
	landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9,
}

// landlock builds the ruleset that the keeper puts on the process.
func (l *launch) landlock(r *ruling) error {
	version, err := ll.LandlockGetABIVersion()
	if err != nil || version < 1 {
		return errors.Join(errors.New("the kernel has no Landlock"), err)
	}
	newest := landlockVersions[min(version, len(landlockVersions))-1]
	config := landlock.Config{HandledAccessFS: newest.HandledAccessFS, Scoped: newest.Scoped}
	if r.needsAbstractSockets() {
		config.Scoped &^= ll.ScopeAbstractUnixSocket
	}
	r.byPath["/dev"] = hidden // root owns the disks there
	g := grants{ruling: r, handled: config.HandledAccessFS}
	for _, path := range r.paths() {
		g.tree(path, r.byPath[path])
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		g.add("/dev/"+name, deviceRights)
	}
	if r.DirWritable {
		// Test suites need terminals and shared memory. Both are shared with the host, so reading seats
		// go without.
		g.add("/dev/ptmx", deviceRights)
		g.add("/dev/pts", deviceRights)
		g.tree("/dev/shm", writable)
	}
	for _, path := range r.openSockets() {
		g.add(path, ll.AccessFSResolveUnix)
	}
	l.order.DropCapabilities = true
	return l.restrict(config, g.list...)
}

// restrict hands the keeper a ruleset, as far as the kernel knows its rights.
func (l *launch) restrict(config landlock.Config, list ...landlock.Rule) error {
	fd, _, err := config.BestEffort().NewRulesetFD(list...)
	switch {
	case fd >= 0:
		l.order.Ruleset = l.pass(os.NewFile(uintptr(fd), "ruleset"))
	case err == nil && config.HandledAccessFS != 0:
		return errors.New("the kernel has no Landlock")
	}
	return err
}

// grants turns rules into what Landlock has, which is only permissions.
type grants struct {
	*ruling
	handled landlock.AccessFSSet
	list    []landlock.Rule
}

// tree grants a to all beneath path that no deeper rule covers. A right on a folder cannot be taken back
// inside it, so a folder above a stricter rule gets none, and each of its other entries gets its own.
func (g *grants) tree(path string, a access) {
	if a == hidden {
		return
	}
	least, listable := g.strictestBeneath(path, a)
	rights := map[access]landlock.AccessFSSet{readable: readRights, writable: writeRights}[least]
	if listable {
		rights |= ll.AccessFSReadDir
	}
	g.add(path, rights)
	if least == a {
		return
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if _, ruled := g.byPath[child]; !ruled && entry.Type() != fs.ModeSymlink {
			g.tree(child, a)
		}
	}
}

// strictestBeneath also says whether path may be listed, which would show the names in a hidden folder.
func (g *grants) strictestBeneath(path string, a access) (least access, listable bool) {
	least, listable = a, true
	for deeper, b := range g.byPath {
		// Guarding a missing path would stop a CLI from making any file beside it.
		if b >= a || deeper == path || !tree.IsBeneath(deeper, path) || a == writable && !tree.Exists(deeper) {
			continue
		}
		least = min(least, b)
		listable = listable && (b != hidden || !tree.IsDir(deeper))
	}
	return least, listable
}

func (g *grants) add(path string, rights landlock.AccessFSSet) {
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	if !info.IsDir() {
		rights &= fileRights
	}
	if rights &= g.handled; rights != 0 {
		g.list = append(g.list, landlock.PathAccess(rights, path).IgnoreIfMissing())
	}
}

// confineThread restricts the calling thread, and so the processes that it starts.
func (o order) confineThread() error {
	if o.Graft != nil {
		if err := o.Graft.make(); err != nil {
			return err
		}
	} else if o.Ruleset == 0 {
		return nil
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if o.DropCapabilities {
		if err := dropCapabilities(); err != nil {
			return err
		}
	}
	if o.Ruleset == 0 {
		return nil
	}
	return ll.LandlockRestrictSelf(int(o.Ruleset), 0)
}

// dropCapabilities takes from root the powers that reach past Landlock, such as reading another process's
// environment. It keeps the one that ignores file modes, which neither Landlock nor a mount relies on.
func dropCapabilities() error {
	var sets [2]unix.CapUserData
	if hasCapability(unix.CAP_DAC_OVERRIDE) {
		sets[0] = unix.CapUserData{Effective: 1 << unix.CAP_DAC_OVERRIDE, Permitted: 1 << unix.CAP_DAC_OVERRIDE}
	}
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
}

func hasCapability(capability uint) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective&(1<<(capability%32)) != 0
}
