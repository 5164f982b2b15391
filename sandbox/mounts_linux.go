package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/tree"
)

// resolvConf is often a link into /run, which the sandbox replaces. It is a variable so that a test can change it.
var resolvConf = "/etc/resolv.conf"

type mountKind int

const (
	mountReadOnly mountKind = iota // the host's path source, read-only
	mountWritable                  // the host's path source, writable
	mountHidden                    // hides whatever is at the path
	mountEmpty                     // a read-only folder that contains only deeper mounts
	mountTemp                      // an empty, writable folder that is discarded after the call
	mountPrivate                   // a copy of the file source, which is discarded after the call
	mountLink                      // a link to source
	mountSystem                    // a new /proc or /dev
	mountOverlay                   // an overlay, whose lowest folder is source
)

type mount struct {
	kind    mountKind
	source  string
	overlay *Overlay
}

// mounts is the file system as a process under bubblewrap sees it, by path.
type mounts map[string]mount

func (m mounts) paths() []string { return slices.Sorted(maps.Keys(m)) }

// enclosing returns the mount that contains path, and the host's path that this mount shows at path, if there is one.
func (m mounts) enclosing(path string) (parent mount, host string) {
	at := deepest(m, filepath.Dir(path))
	parent = m[at]
	if parent.kind == mountReadOnly || parent.kind == mountWritable || parent.kind == mountOverlay {
		host = filepath.Join(parent.source, strings.TrimPrefix(path, at))
	}
	return parent, host
}

// mounts plans the file system for a process with this environment. sockets are the host's sockets.
func (r *resolvedPolicy) mounts(env, sockets []string) mounts {
	m := mounts{"/proc": {kind: mountSystem}, "/dev": {kind: mountSystem}}
	for _, dir := range []string{"/tmp", "/run", os.Getenv("XDG_RUNTIME_DIR")} {
		dir = RealPath(dir)
		if tree.IsDir(dir) && r.accessAt(dir) != hidden {
			m[dir] = mount{kind: mountTemp}
		}
	}
	for path, a := range r.byPath {
		switch {
		case slices.Contains(r.closed, path) && path == RealPath("/tmp"):
			m[path] = mount{kind: mountTemp}
		case slices.Contains(r.closed, path) && tree.IsDir(path):
			m[path] = mount{kind: mountEmpty}
		case a == hidden:
			m[path] = mount{kind: mountHidden}
		case !tree.Exists(path):
		case a == writable:
			m[path] = mount{kind: mountWritable, source: path}
		default:
			m[path] = mount{kind: mountReadOnly, source: path}
		}
	}
	if r.mountsAtProject() {
		m[RealPath(r.Project)] = m[RealPath(r.Dir)]
		_, links := tree.FollowLinks(r.Project)
		r.links = append(r.links, links...)
	}
	m.restoreNeeded(r, env)
	if r.tmpDir() != r.Scratch {
		m[RealPath(r.tmpDir())] = m[RealPath(r.Scratch)]
	}
	for i, o := range r.Overlays {
		m[r.seenAt(o.At)] = mount{kind: mountOverlay, source: RealPath(o.Sources[0]), overlay: &r.Overlays[i]}
	}
	m.hideSockets(r, sockets)
	m.protectState(r)
	for _, link := range r.links {
		_, host := m.enclosing(link)
		if !tree.Exists(host) && !tree.IsBeneath(link, "/proc") && deepest(m, link) != "/dev" {
			target, _ := os.Readlink(link)
			m[link] = mount{kind: mountLink, source: target}
		}
	}
	// The kernel drops a mount when its file is replaced from outside, as CLIs do with their state. Nor can a mount
	// hide a path that does not exist yet. Rebuilding the home folder from its current entries avoids both problems.
	if home := RealPath(r.home()); home != "" && home != "/" {
		m.rebuild(home)
	}
	m.makeMountPoints()
	return m
}

// restoreNeeded mounts the paths that the call needs from the folders that were replaced by empty ones. In /tmp it
// mounts the whole top-level entry that contains such a path, because a script may need the files next to it.
func (m mounts) restoreNeeded(r *resolvedPolicy, env []string) {
	keep := func(path string) {
		if m[deepest(m, path)].kind == mountTemp && deepest(m, path) != path && tree.Exists(path) {
			m[path] = mount{kind: mountReadOnly, source: path}
		}
	}
	needed := slices.Concat(r.program, filepath.SplitList(envValue(env, "PATH")), r.allowedSockets(),
		[]string{r.home(), resolvConf, "/run/current-system"})
	named := slices.Clone(needed)
	for _, entry := range env {
		_, value, _ := strings.Cut(entry, "=")
		named = append(named, filepath.SplitList(value)...)
	}
	tmp := RealPath("/tmp") + "/"
	for i, path := range named {
		if !filepath.IsAbs(path) {
			continue
		}
		resolved, ok := r.followSafely(path)
		if !ok || r.accessAt(resolved) == hidden {
			continue
		}
		if rest, ok := strings.CutPrefix(resolved, tmp); ok {
			entry, _, _ := strings.Cut(rest, "/")
			keep(tmp + entry)
		}
		if i < len(needed) {
			keep(resolved)
		}
	}
}

func (m mounts) hideSockets(r *resolvedPolicy, sockets []string) {
	allowed := r.allowedSockets()
	for _, socket := range sockets {
		if !slices.ContainsFunc(allowed, func(path string) bool { return tree.IsBeneath(socket, RealPath(path)) }) {
			m[socket] = mount{kind: mountHidden}
		}
	}
}

// protectState mounts the policy's Settings and Private paths.
func (m mounts) protectState(r *resolvedPolicy) {
	for _, path := range r.protectedSettings() {
		// A mount point cannot be renamed, so the process cannot replace the setting by replacing a folder above it.
		for dir := filepath.Dir(path); tree.IsBeneath(dir, r.ruleFor(path)) && dir != "/"; dir = filepath.Dir(dir) {
			if m[deepest(m, dir)].kind == mountWritable {
				m[dir] = mount{kind: mountWritable, source: dir}
			}
		}
		m[path] = mount{kind: mountReadOnly, source: path}
	}
	for _, path := range r.privatePaths() {
		if isOrWillBeFolder(path) {
			m[path] = mount{kind: mountTemp}
		} else {
			m[path] = mount{kind: mountPrivate, source: path}
		}
	}
}

func (r *resolvedPolicy) privatePaths() []string {
	var paths []string
	for _, path := range r.Private {
		if resolved, ok := r.followSafely(path); ok {
			paths = append(paths, resolved)
		}
	}
	return paths
}

// rebuild replaces a read-only folder by one with a mount for each entry, so that entries can be left out
// or added.
func (m mounts) rebuild(dir string) {
	const maxEntries = 1000 // bwrap accepts at most 9000 arguments
	parent, host := m.enclosing(filepath.Join(dir, "entry"))
	if parent.kind != mountReadOnly || dir == "/" {
		return
	}
	host = filepath.Dir(host)
	entries, err := os.ReadDir(host)
	if err != nil || len(entries) > maxEntries {
		return
	}
	m[dir] = mount{kind: mountEmpty}
	for _, entry := range entries {
		path, source := filepath.Join(dir, entry.Name()), filepath.Join(host, entry.Name())
		if _, taken := m[path]; taken {
			continue
		}
		if target, err := os.Readlink(source); err == nil {
			m[path] = mount{kind: mountLink, source: target}
		} else if entry.Type() != fs.ModeSocket && tree.Exists(source) { // Exists is false for a broken network mount
			m[path] = mount{kind: mountReadOnly, source: source}
		}
	}
}

// makeMountPoints makes sure that each mount point can exist, and drops the mounts that would have no effect.
func (m mounts) makeMountPoints() {
	m.dropNeedlessHiding() // first, so that no mount relies on one of these for its mount point
	for _, path := range m.paths() {
		if kind := m[path].kind; kind != mountHidden && path != "/" {
			m.makeMountPoint(path, kind)
		}
	}
	m.dropNeedlessHiding()
}

// dropNeedlessHiding drops the hiding mounts whose path is missing or is reached through a link.
func (m mounts) dropNeedlessHiding() {
	for _, path := range m.paths() {
		_, host := m.enclosing(path)
		if m[path].kind == mountHidden && (!tree.Exists(host) || RealPath(host) != host) {
			delete(m, path)
		}
	}
}

func (m mounts) makeMountPoint(path string, kind mountKind) {
	dir := filepath.Dir(path)
	parent, host := m.enclosing(path)
	switch {
	case host != "" && RealPath(host) != host:
		delete(m, path) // bwrap would follow a link that a call left in its copy
		return
	case parent.kind == mountReadOnly && (!tree.Exists(host) || kind == mountPrivate):
		for host = filepath.Dir(host); !tree.Exists(host); host = filepath.Dir(host) {
			dir = filepath.Dir(dir)
		}
		m.rebuild(dir)
	}
	// A CLI replaces its state file by a rename, so the folder of a private file must be writable.
	if at := deepest(m, filepath.Dir(path)); kind == mountPrivate && m[at].kind == mountEmpty {
		m[at] = mount{kind: mountTemp}
	}
}
