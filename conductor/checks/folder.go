package checks

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// folder is a folder of a project, in which manifests are looked for.
type folder struct {
	project fs.FS
	dir     string
}

func (f folder) sub(name string) folder { return folder{f.project, path.Join(f.dir, name)} }

// parents returns the folders above f, nearest first.
func (f folder) parents() []folder {
	var parents []folder
	for dir := f.dir; dir != path.Dir(dir); dir = path.Dir(dir) {
		parents = append(parents, folder{f.project, path.Dir(dir)})
	}
	return parents
}

func (f folder) children() []folder {
	var children []folder
	entries, _ := fs.ReadDir(f.project, f.dir)
	for _, entry := range entries {
		if entry.IsDir() {
			children = append(children, f.sub(entry.Name()))
		}
	}
	return children
}

func (f folder) isBelow(top folder) bool {
	return top.dir == "." || strings.HasPrefix(f.dir, top.dir+"/")
}

// isIn reports whether f, or a folder above it, has one of the names.
func (f folder) isIn(names []string) bool {
	return slices.ContainsFunc(strings.Split(f.dir, "/"), func(part string) bool { return slices.Contains(names, part) })
}

// from returns the path of f from a folder above it.
func (f folder) from(top folder) string { return strings.TrimPrefix(f.dir, top.dir+"/") }

// isListed reports whether a workspace's list of members has f. A pattern that starts with "!" takes members out.
func (f folder) isListed(top folder, patterns []string) bool {
	listed := false
	for _, pattern := range patterns {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		matched, _ := doublestar.Match(path.Clean(pattern), f.from(top))
		if matched && excludes {
			return false
		}
		listed = listed || matched
	}
	return listed
}

// glob returns the names in f that match a pattern, relative to f.
func (f folder) glob(pattern string) []string {
	files, err := fs.Sub(f.project, f.dir)
	if err != nil {
		return nil
	}
	names, _ := doublestar.Glob(files, pattern, doublestar.WithNoFollow())
	return names
}

// first returns the first name that matches one of the patterns, or "".
func (f folder) first(patterns ...string) string {
	for _, pattern := range patterns {
		if names := f.glob(pattern); len(names) > 0 {
			return names[0]
		}
	}
	return ""
}

func (f folder) has(patterns ...string) bool { return f.first(patterns...) != "" }

// read returns a file's text, without a byte order mark.
func (f folder) read(name string) string {
	return strings.TrimPrefix(readText(f.project, path.Join(f.dir, name)), "\uFEFF")
}

// readText returns the first MiB of a regular file, or nothing. Links are not followed: the project is untrusted.
func readText(project fs.FS, name string) string {
	if info, err := fs.Lstat(project, name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := project.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return string(data)
}
