package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"conduct/internal/tree"
)

const (
	readRights   = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	deviceRights = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	fileRights   = deviceRights | ll.AccessFSExecute | ll.AccessFSResolveUnix
	writeRights  = readRights | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSRefer |
		ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
)

// landlockVersions is indexed by the ABI version minus one. Later versions add nothing that is used here.
var landlockVersions = []landlock.Config{
	landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9,
}

// landlock builds the ruleset that the supervisor applies to the process.
func (l *launch) landlock(r *resolvedPolicy) error {
	version, err := ll.LandlockGetABIVersion()
	if err != nil || version < 1 {
		return errors.Join(errors.New("the kernel has no Landlock"), err)
	}
	newest := landlockVersions[min(version, len(landlockVersions))-1]
	config := landlock.Config{HandledAccessFS: newest.HandledAccessFS, Scoped: newest.Scoped}
	if r.needsAbstractSockets() {
		config.Scoped &^= ll.ScopeAbstractUnixSocket
	}
	r.byPath["/dev"] = hidden // otherwise root could read the raw disks
	g := ruleBuilder{resolvedPolicy: r, handled: config.HandledAccessFS}
	for _, path := range r.paths() {
		g.addTree(path, r.byPath[path])
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		g.add("/dev/"+name, deviceRights)
	}
	if r.DirWritable {
		// Test suites need terminals and shared memory. Both are shared with the host, so seats that only read do not
		// get them.
		g.add("/dev/ptmx", deviceRights)
		g.add("/dev/pts", deviceRights)
		g.addTree("/dev/shm", writable)
	}
	for _, path := range r.allowedSockets() {
		g.add(path, ll.AccessFSResolveUnix)
	}
	l.request.DropCapabilities = true
	return l.restrict(config, g.list...)
}

// restrict passes a ruleset to the supervisor. Rights that the kernel does not know are left out.
func (l *launch) restrict(config landlock.Config, list ...landlock.Rule) error {
	fd, _, err := config.BestEffort().NewRulesetFD(list...)
	switch {
	case fd >= 0:
		l.request.Ruleset = l.passFile(os.NewFile(uintptr(fd), "ruleset"))
	case err == nil && config.HandledAccessFS != 0:
		return errors.New("the kernel has no Landlock")
	}
	return err
}

// ruleBuilder translates a resolved policy into Landlock rules, which can only allow and never deny.
type ruleBuilder struct {
	*resolvedPolicy
	handled landlock.AccessFSSet
	list    []landlock.Rule
}

// addTree grants access a to everything under path that no deeper rule covers. A right on a folder cannot be removed
// for a path inside it. So a folder that contains a stricter rule gets only the stricter access, and each of its other
// entries gets a rule of its own.
func (g *ruleBuilder) addTree(path string, a access) {
	if a == hidden {
		return
	}
	strictest, listable := g.strictestBeneath(path, a)
	rights := map[access]landlock.AccessFSSet{readable: readRights, writable: writeRights}[strictest]
	if listable {
		rights |= ll.AccessFSReadDir
	}
	g.add(path, rights)
	if strictest == a {
		return
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if _, hasRule := g.byPath[child]; !hasRule && entry.Type() != fs.ModeSymlink {
			g.addTree(child, a)
		}
	}
}

// strictestBeneath returns the strictest access of path and of the rules under it. It also reports whether path may be
// listed. It may not if it contains a hidden folder, because that right would also show the names in the hidden folder.
func (g *ruleBuilder) strictestBeneath(path string, a access) (strictest access, listable bool) {
	strictest, listable = a, true
	for deeper, b := range g.byPath {
		// A missing path in a writable folder is skipped, because protecting it would stop a CLI from creating any file
		// next to it.
		if b >= a || deeper == path || !tree.IsBeneath(deeper, path) || a == writable && !tree.Exists(deeper) {
			continue
		}
		strictest = min(strictest, b)
		listable = listable && (b != hidden || !tree.IsDir(deeper))
	}
	return strictest, listable
}

func (g *ruleBuilder) add(path string, rights landlock.AccessFSSet) {
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	if !info.IsDir() {
		rights &= fileRights
	}
	rights &= g.handled
	if rights != 0 {
		g.list = append(g.list, landlock.PathAccess(rights, path).IgnoreIfMissing())
	}
}
