package home

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/tree"
)

// Process describes a process that is about to start with the home folder closed.
type Process struct {
	Home, Project string
	// Env is its environment, as NAME=value.
	Env []string
	// Programs are its executable, interpreters and scripts. Each needs the installation that it belongs to.
	Programs []string
	// Paths are other files and folders that it is known to need.
	Paths []string
}

// search collects the paths that one process needs.
type search struct {
	Process
	closed []string
	// wide are the real paths that must never be opened whole, nor any folder above them.
	wide  []string
	found map[string]bool
	// prefixes are the installations that have been looked at.
	prefixes map[string]bool
}

// Needed returns the existing paths that the process needs, parents first. They may pass through links, and may be outside
// the closed folders, because the links on the way to them are needed too.
func Needed(p Process) []string {
	p.Project = realPath(p.Project)
	s := &search{
		Process: p, closed: Closed(p.Home), wide: append(sharedFolders(p.Home), p.Project),
		found: map[string]bool{}, prefixes: map[string]bool{},
	}
	for _, path := range p.Paths {
		s.add(path)
	}
	for _, path := range p.Programs {
		s.addProgram(path)
	}
	for _, entry := range p.Env {
		name, value, _ := strings.Cut(entry, "=")
		if name == "PATH" {
			for _, dir := range filepath.SplitList(value) {
				s.addSearchFolder(dir)
			}
		} else if isExecutable(value) {
			s.addProgram(value)
		} else if isFile(value) {
			s.add(value)
		}
	}
	s.addToolFolders()
	s.addToolSettings()
	return slices.Sorted(maps.Keys(s.found))
}

func (s *search) add(path string) {
	if resolved, ok := s.follow(path); ok && !s.isWide(resolved) {
		s.found[filepath.Clean(path)] = true
	}
}

// follow returns the real path of an existing path. It refuses a link in the project, which must not choose what is opened.
func (s *search) follow(path string) (string, bool) {
	if !filepath.IsAbs(path) || !tree.Exists(path) {
		return "", false
	}
	resolved, links := tree.FollowLinks(path)
	return resolved, !slices.ContainsFunc(links, s.inProject)
}

func (s *search) inProject(path string) bool {
	return s.Project != "" && tree.IsBeneath(path, s.Project)
}

func (s *search) isClosed(path string) bool {
	return slices.ContainsFunc(s.closed, func(dir string) bool { return tree.IsBeneath(path, dir) })
}

func (s *search) isWide(dir string) bool {
	return slices.ContainsFunc(s.wide, func(wide string) bool { return wide != "" && tree.IsBeneath(wide, dir) })
}

// addSearchFolder adds a folder on PATH, and the installations of the programs that it links to. Of a folder that has
// another use, such as the home folder or the top of a repository, it adds only the programs.
func (s *search) addSearchFolder(dir string) {
	resolved, ok := s.follow(dir)
	if !ok || s.inProject(resolved) || slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, resolved) {
		return
	}
	whole := !s.isWide(resolved) && !isRepository(resolved)
	if whole {
		s.add(dir)
		s.addInstallation(resolved)
	}
	entries, _ := os.ReadDir(resolved)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); (!whole || entry.Type() == fs.ModeSymlink) && isExecutable(path) {
			s.addProgram(path)
		}
	}
}

// addProgram adds a file, its installation, and that of each link on the way. A virtual environment's python is such a link.
func (s *search) addProgram(path string) {
	if _, ok := s.follow(path); !ok || !isFile(path) {
		return
	}
	resolved, links := tree.FollowLinks(path)
	for _, file := range append(links, resolved) {
		if s.isClosed(file) {
			s.add(path)
			s.addInstallation(filepath.Dir(file))
		}
	}
}

// programFolders are the names of the folders in which an installation keeps its programs.
var programFolders = []string{"bin", "sbin", "libexec", "shims", "condabin"}

// addInstallation adds what the programs in a real folder need: the node_modules around it, or the prefix above it.
func (s *search) addInstallation(dir string) {
	if !s.isClosed(dir) {
		return
	}
	if before, _, found := strings.Cut(dir+"/", "/node_modules/"); found {
		s.add(before + "/node_modules")
	} else if slices.Contains(programFolders, filepath.Base(dir)) {
		s.addPrefix(filepath.Dir(dir))
	}
}

// toolchainMarks are sets of entries. A prefix that has all of one set holds only tools: it belongs to a version manager, conda,
// Homebrew or Go.
var toolchainMarks = [][]string{{"shims", "versions"}, {"shims", "installs"}, {"conda-meta"}, {"Cellar"}, {"pkg/tool"}}

// prefixParts are what is opened of any other prefix. It may also hold the user's own work, as ~/go does.
const prefixParts = "bin sbin lib lib64 libexec include share pyvenv.cfg conf boot jmods jre release pkg/mod"

// localParts are what is opened of ~/.local, whose share holds the data of every program.
const localParts = "bin lib lib64 libexec include"

func (s *search) addPrefix(prefix string) {
	if s.prefixes[prefix] {
		return
	}
	s.prefixes[prefix] = true
	isToolchain := slices.ContainsFunc(toolchainMarks, func(marks []string) bool {
		return !slices.ContainsFunc(marks, func(mark string) bool { return !tree.Exists(filepath.Join(prefix, mark)) })
	})
	switch {
	case prefix == realPath(filepath.Join(s.Home, ".local")):
		s.addParts(prefix, localParts)
	case s.isWide(prefix):
	case isToolchain:
		s.add(prefix)
	case !isProject(prefix):
		s.addParts(prefix, prefixParts)
		// A virtual environment needs the Python from which it was made.
		s.addProgram(filepath.Join(prefix, "bin", "python"))
	}
}

// addParts adds the named entries of a prefix. A link is followed only within the prefix.
func (s *search) addParts(prefix, parts string) {
	for part := range strings.FieldsSeq(parts) {
		if path := filepath.Join(prefix, part); tree.IsBeneath(realPath(path), prefix) {
			s.add(path)
		}
	}
}

func hasAny(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return tree.Exists(filepath.Join(dir, name)) })
}

func isRepository(dir string) bool { return hasAny(dir, ".git", ".hg", ".jj", ".svn") }

var projectMarks = []string{"Gemfile", "package.json", "pyproject.toml", "go.mod", "Cargo.toml", "pubspec.yaml", "mix.exs", "Makefile"}

// isProject reports whether dir is somebody's source, whose lib is not a library of the programs in its bin.
func isProject(dir string) bool {
	return isRepository(dir) || hasAny(dir, projectMarks...)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
