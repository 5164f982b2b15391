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

// resolverFile is often a link into /run.
var resolverFile = "/etc/resolv.conf"

type mountKind int

const (
	mountReadOnly mountKind = iota // the host's source
	mountWritable
	mountHidden  // whatever is there, covered
	mountSealed  // an empty folder that holds only deeper mounts
	mountBlank   // an empty, writable folder that ends with the call
	mountPrivate // a copy of the file source, which ends with the call
	mountLink    // a link to source
	mountSystem  // /proc or /dev, made afresh
)

type mount struct {
	kind   mountKind
	source string
}

// mounts is the file system as a process under bubblewrap sees it, by path.
type mounts map[string]mount

func (m mounts) paths() []string { return slices.Sorted(maps.Keys(m)) }

// behind returns the mount that encloses path, and the host's path that it shows there, if any.
func (m mounts) behind(path string) (parent mount, host string) {
	at := deepest(m, filepath.Dir(path))
	if parent = m[at]; parent.kind == mountReadOnly || parent.kind == mountWritable {
		host = filepath.Join(parent.source, strings.TrimPrefix(path, at))
	}
	return parent, host
}

func (r *ruling) mounts(env, sockets []string) mounts {
	m := mounts{"/proc": {kind: mountSystem}, "/dev": {kind: mountSystem}}
	for _, dir := range []string{"/tmp", "/run", os.Getenv("XDG_RUNTIME_DIR")} {
		if dir = r.realPath(dir); tree.IsDir(dir) && r.at(dir) != hidden {
			m[dir] = mount{kind: mountBlank}
		}
	}
	for path, a := range r.byPath {
		switch {
		case a == hidden:
			m[path] = mount{kind: mountHidden}
		case !tree.Exists(path):
		case a == writable:
			m[path] = mount{mountWritable, path}
		default:
			m[path] = mount{mountReadOnly, path}
		}
	}
	if r.mountsAtProject() {
		m[r.realPath(r.Project)] = m[r.realPath(r.Dir)]
		_, links := r.followLinks(r.Project)
		r.links = append(r.links, links...)
	}
	m.keepNamed(r, env)
	m.closeSockets(r, sockets)
	m.guardState(r)
	for _, link := range r.links {
		if _, host := m.behind(link); !tree.Exists(host) && !tree.IsBeneath(link, "/proc") && deepest(m, link) != "/dev" {
			target, _ := os.Readlink(link)
			m[link] = mount{mountLink, target}
		}
	}
	// The kernel drops a mount whose file is replaced from outside, as CLIs do with their state, and cannot
	// cover what does not exist yet. A home folder made of mounts has neither hole.
	if home := r.realPath(r.home()); home != "" && home != "/" {
		m.rebuild(home)
	}
	m.makeRoom(r)
	return m
}

// keepNamed brings back what the call needs of the blank folders. In /tmp that is the whole entry that holds
// a named path, since a script may need its neighbours.
func (m mounts) keepNamed(r *ruling, env []string) {
	keep := func(path string) {
		if m[deepest(m, path)].kind == mountBlank && deepest(m, path) != path && tree.Exists(path) {
			m[path] = mount{mountReadOnly, path}
		}
	}
	needed := slices.Concat(r.program, filepath.SplitList(envValue(env, "PATH")), r.openSockets(),
		[]string{r.home(), resolverFile, "/run/current-system"})
	named := slices.Clone(needed)
	for _, entry := range env {
		_, value, _ := strings.Cut(entry, "=")
		named = append(named, filepath.SplitList(value)...)
	}
	tmp := r.realPath("/tmp") + "/"
	for i, path := range named {
		if !filepath.IsAbs(path) {
			continue
		}
		resolved, ok := r.follow(path)
		if !ok || r.at(resolved) == hidden {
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

func (m mounts) closeSockets(r *ruling, sockets []string) {
	open := r.openSockets()
	for _, socket := range sockets {
		if !slices.ContainsFunc(open, func(path string) bool { return tree.IsBeneath(socket, r.realPath(path)) }) {
			m[socket] = mount{kind: mountHidden}
		}
	}
}

// guardState mounts the policy's Settings and Private paths.
func (m mounts) guardState(r *ruling) {
	for _, path := range r.frozen() {
		// A folder that is a mount cannot be renamed, and so cannot be swapped with the setting inside it.
		for dir := filepath.Dir(path); tree.IsBeneath(dir, r.governing(path)) && dir != "/"; dir = filepath.Dir(dir) {
			if m[deepest(m, dir)].kind == mountWritable {
				m[dir] = mount{mountWritable, dir}
			}
		}
		m[path] = mount{mountReadOnly, path}
	}
	for _, path := range r.private() {
		if meansFolder(path) {
			m[path] = mount{kind: mountBlank}
		} else {
			m[path] = mount{mountPrivate, path}
		}
	}
}

func (r *ruling) private() []string {
	var paths []string
	for _, path := range r.Private {
		if resolved, ok := r.follow(path); ok {
			paths = append(paths, resolved)
		}
	}
	return paths
}

// rebuild replaces a read-only folder by one with a mount for each entry, so that entries can be left out
// or added.
func (m mounts) rebuild(dir string) {
	const maxEntries = 1000 // bwrap takes 9000 arguments
	parent, host := m.behind(filepath.Join(dir, "entry"))
	if parent.kind != mountReadOnly || dir == "/" {
		return
	}
	host = filepath.Dir(host)
	entries, err := os.ReadDir(host)
	if err != nil || len(entries) > maxEntries {
		return
	}
	m[dir] = mount{kind: mountSealed}
	for _, entry := range entries {
		path, source := filepath.Join(dir, entry.Name()), filepath.Join(host, entry.Name())
		if _, taken := m[path]; taken {
			continue
		}
		if target, err := os.Readlink(source); err == nil {
			m[path] = mount{mountLink, target}
		} else if entry.Type() != fs.ModeSocket && tree.Exists(source) { // a dead network mount is not
			m[path] = mount{mountReadOnly, source}
		}
	}
}

// makeRoom gives each mount a place to be, and drops those that have nothing to do.
func (m mounts) makeRoom(r *ruling) {
	m.dropIdleCovers(r) // or a mount inside one would count on it for its place
	for _, path := range m.paths() {
		if kind := m[path].kind; kind != mountHidden && path != "/" {
			m.makeRoomFor(r, path, kind)
		}
	}
	m.dropIdleCovers(r)
}

func (m mounts) dropIdleCovers(r *ruling) {
	for _, path := range m.paths() {
		if _, host := m.behind(path); m[path].kind == mountHidden && (!tree.Exists(host) || r.realPath(host) != host) {
			delete(m, path)
		}
	}
}

func (m mounts) makeRoomFor(r *ruling, path string, kind mountKind) {
	dir := filepath.Dir(path)
	parent, host := m.behind(path)
	switch {
	case host != "" && r.realPath(host) != host:
		delete(m, path) // bwrap would follow a link that a call left in its copy
		return
	case parent.kind == mountReadOnly && (!tree.Exists(host) || kind == mountPrivate):
		for host = filepath.Dir(host); !tree.Exists(host); host = filepath.Dir(host) {
			dir = filepath.Dir(dir)
		}
		m.rebuild(dir)
	}
	// A CLI replaces its state file by rename, so the folder of a private file must be writable.
	if at := deepest(m, filepath.Dir(path)); kind == mountPrivate && m[at].kind == mountSealed {
		m[at] = mount{kind: mountBlank}
	}
}
