package revisions

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/conductor/brief"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/markdown"
	"conduct/sandbox/snapshot"
)

const (
	maxCommits = 100_000
	// maxVersion is the size of the largest old version that is read.
	maxVersion = snapshot.DefaultMaxFileBytes
)

// index holds the facts of a history that no rule changes. Its paths start at the top of the repository.
type index struct {
	repo git.Repo
	// prefix is the project's folder with a slash at its end, or "" if the project is the whole repository.
	prefix string
	// commits starts with the commit that the copy is based on.
	commits []git.Logged
	byID    map[string]*git.Logged
	// incomplete says that the history has older commits, which are not known.
	incomplete bool
	// families has every path. Paths that renames connect share one family.
	families map[string]*family
	// pathsOf lists, by the id of a content, the paths that have had it.
	pathsOf map[string][]string
	// restricted lists the paths that are known to have held a restricted bug.
	restricted []string
}

// family is one file under all its names.
type family struct {
	paths []string
	// contents are the ids of its versions, and copies are the paths that it was copied from or to.
	contents, copies []string
}

func readIndex(ctx context.Context, project, commit string) (*index, error) {
	top, inGit := git.Root(ctx, project)
	if !inGit || commit == "" {
		return nil, seatError{errNoHistory}
	}
	x := &index{repo: git.Repo{Dir: top}, byID: map[string]*git.Logged{}, families: map[string]*family{}, pathsOf: map[string][]string{}}
	resolved, err := filepath.EvalSymlinks(project)
	if err != nil {
		return nil, err
	}
	x.prefix = strings.TrimPrefix(resolved+"/", strings.TrimSuffix(top, "/")+"/")
	if x.commits, err = x.repo.Log(ctx, commit, maxCommits); err != nil {
		return nil, err
	}
	if len(x.commits) == 0 {
		return nil, seatError{errNoHistory}
	}
	shallow, err := x.repo.Line(ctx, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return nil, err
	}
	x.incomplete = shallow == "true" || len(x.commits) == maxCommits
	for i, c := range x.commits {
		x.byID[c.ID] = &x.commits[i]
		for _, change := range c.Changes {
			x.add(change)
		}
	}
	if err := x.findRestricted(ctx); err != nil {
		return nil, err
	}
	return x, nil
}

func (x *index) familyOf(name string) *family {
	if x.families[name] == nil {
		x.families[name] = &family{paths: []string{name}}
	}
	return x.families[name]
}

// add records a change. All empty files have the same content, so that does not make them related.
func (x *index) add(c git.Change) {
	for _, side := range c.Sides() {
		f := x.familyOf(side.Path)
		if !side.IsEmpty() && !slices.Contains(x.pathsOf[side.ID], side.Path) {
			x.pathsOf[side.ID] = append(x.pathsOf[side.ID], side.Path)
			f.contents = append(f.contents, side.ID)
		}
	}
	switch {
	case c.New.IsEmpty():
	case c.CopyOf != "":
		from, to := x.familyOf(c.CopyOf), x.familyOf(c.New.Path)
		from.copies = append(from.copies, c.New.Path)
		to.copies = append(to.copies, c.CopyOf)
	case len(c.Sides()) == 2:
		x.join(x.familyOf(c.New.Path), x.familyOf(c.Old.Path))
	}
}

func (x *index) join(into, other *family) {
	if into == other {
		return
	}
	into.paths = append(into.paths, other.paths...)
	into.contents = append(into.contents, other.contents...)
	into.copies = append(into.copies, other.copies...)
	for _, name := range other.paths {
		x.families[name] = into
	}
}

// relatives returns the paths of a family, and those of the files that were once a copy of it or the same as it.
func (x *index) relatives(f *family) []string {
	related := map[*family]bool{f: true}
	for _, name := range f.copies {
		related[x.families[name]] = true
	}
	for _, id := range f.contents {
		for _, name := range x.pathsOf[id] {
			related[x.families[name]] = true
		}
	}
	var paths []string
	for other := range related {
		paths = append(paths, other.paths...)
	}
	return paths
}

// findRestricted looks for the restricted marking in the versions where it also hides other commits. These are every version of
// a bug.md, which restricts its whole folder, and the last version of a Markdown file that was deleted or renamed.
func (x *index) findRestricted(ctx context.Context) error {
	wanted := map[git.Entry]bool{}
	for _, c := range x.commits {
		for _, change := range c.Changes {
			for _, side := range lists.Filter(change.Sides(), isMarkdown) {
				if side.Path != change.New.Path || strings.EqualFold(path.Base(side.Path), "bug.md") {
					wanted[side] = true
				}
			}
		}
	}
	versions := slices.Collect(maps.Keys(wanted))
	return git.Read(ctx, versions, maxVersion, func(i int, size int64, content []byte) error {
		if size > maxVersion || brief.RestrictedFile(versions[i].Path, content) {
			x.restricted = append(x.restricted, versions[i].Path)
		}
		return nil
	})
}

func isMarkdown(e git.Entry) bool { return e.Mode != git.Submodule && markdown.IsFileName(e.Path) }
