package snapshot

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/glob"
)

// findCandidates fills Files with every candidate for the copy, in order of path.
func (l *Listing) findCandidates(ctx context.Context) error {
	state := l.options.State
	var names []string
	var entries []git.Entry
	var err error
	switch repo := (git.Repo{Dir: l.Project, Index: state.IndexFile}); {
	case state.Commit != "":
		entries, err = repo.Tree(ctx, state.Commit)
	case state.Staged:
		entries, err = repo.Staged(ctx)
	default:
		names, err = projectFiles(ctx, l.Project)
	}
	if err != nil {
		return err
	}
	included, err := l.included()
	if err != nil {
		return err
	}
	// Of two candidates with the same path the first is kept, so a patched file wins over a blob, and a blob over the
	// disk.
	for _, e := range state.Edits {
		l.Files = append(l.Files, File{Path: e.Path, Mode: e.New.Mode, origin: &origin{data: e.New.Data}})
	}
	l.Files = slices.Grow(l.Files, len(entries)+len(names)+len(included))
	for _, e := range entries {
		l.Files = append(l.Files, File{Path: e.Path, Mode: e.Mode, origin: &origin{blob: e}})
	}
	for _, name := range dropUnreachable(l.Project, append(names, included...)) {
		l.Files = append(l.Files, File{Path: name})
	}
	l.sortFiles()
	for i := range l.rules.userInclude {
		if !slices.ContainsFunc(l.Files, func(f File) bool { return l.rules.userInclude[i : i+1].Match(f.Path) }) {
			l.UnusedIncludes = append(l.UnusedIncludes, l.options.UserInclude[i])
		}
	}
	skip := l.skipped()
	l.drop(func(f *File) bool {
		return slices.ContainsFunc(skip, func(dir string) bool { return f.Path == dir || strings.HasPrefix(f.Path, dir+"/") })
	})
	return nil
}

// projectFiles lists a project's tracked and unignored files, including those of repositories inside it.
func projectFiles(ctx context.Context, dir string) ([]string, error) {
	repo := git.Repo{Dir: dir}
	names, repositories, err := repo.Files(ctx)
	// Outside git, or in a folder that an enclosing repository ignores, only the project's .gitignore files apply. A
	// repository that git refuses to read stays an error, because it may have ignore rules that would be missed.
	if git.IsNoRepository(err) || err == nil && len(names)+len(repositories) == 0 && !git.IsTop(dir) {
		names, repositories, err = unignoredFiles(ctx, dir)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range repositories {
		if nested, ok := repo.Nested(name); ok {
			inner, err := projectFiles(ctx, nested.Dir)
			if err != nil {
				return nil, err
			}
			for _, file := range inner {
				names = append(names, name+"/"+file)
			}
		}
	}
	return names, nil
}

// unignoredFiles lists a folder using only its .gitignore files. It does not read the folder's .git.
func unignoredFiles(ctx context.Context, dir string) (files, repositories []string, err error) {
	scratch, err := git.NewScratch(ctx, dir)
	if err != nil {
		return nil, nil, err
	}
	defer scratch.Remove()
	return scratch.Files(ctx)
}

// dropUnreachable drops the names whose folder was removed or has become a link. The index still lists them, and
// opening one would follow the link.
func dropUnreachable(project string, names []string) []string {
	isFolder := map[string]bool{".": true}
	for _, dir := range parentFolders(slices.Values(names)) {
		if isFolder[path.Dir(dir)] {
			info, err := os.Lstat(filepath.Join(project, dir))
			isFolder[dir] = err == nil && info.IsDir()
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !isFolder[path.Dir(name)] })
}

// included finds the files that match an include glob. It adds the secrets at the project's root, which git usually
// ignores, so that they are reported as withheld. That helps the user when a test fails because it needed one.
func (l *Listing) included() ([]string, error) {
	globs, err := glob.Compile("include", l.options.Include)
	if err != nil {
		return nil, err
	}
	globs = append(globs, l.rules.userInclude...)
	root, err := os.ReadDir(l.Project)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range root {
		if !entry.IsDir() && isSecretName(entry.Name()) && ordinaryTest(entry.Name()) == nil {
			names = append(names, entry.Name())
		}
	}
	bases := globs.Bases()
	slices.Sort(bases)
	for _, base := range slices.Compact(bases) {
		if info, err := git.Lstat(l.Project, base); err != nil || !info.IsDir() {
			continue
		}
		_ = fs.WalkDir(os.DirFS(l.Project), base, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || name == ".":
			case entry.IsDir() && !git.IsSafePath(name):
				return fs.SkipDir
			case !entry.IsDir() && git.IsSafePath(name) && globs.Match(name):
				names = append(names, name)
			}
			return nil
		})
	}
	return names, nil
}

// skipped returns the paths of Skip that are inside the project, relative to it.
func (l *Listing) skipped() []string {
	var inside []string
	for _, skip := range l.options.Skip {
		if name, ok := relativeToProject(l.Project, skip); ok {
			inside = append(inside, name)
		}
	}
	return inside
}

// relativeToProject makes an absolute path relative to the project, which may itself be reached through a link.
func relativeToProject(project, absolute string) (string, bool) {
	resolved, _ := filepath.EvalSymlinks(project)
	for _, root := range []string{project, resolved} {
		if name, err := filepath.Rel(root, absolute); err == nil && filepath.IsLocal(name) {
			return filepath.ToSlash(name), true
		}
	}
	return "", false
}
