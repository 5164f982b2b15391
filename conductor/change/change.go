// Package change finds the files that a change edits, and writes them as a diff for reviewers.
//
// [Find] resolves a [Spec]: uncommitted work, the index, a branch, a commit, a patch or whole files. The edits that it
// returns may contain secrets, so they must pass through [Screen] before anyone sees them. [NewDiff] then writes the
// diff. It ignores the project's git attributes and settings, so a change cannot hide itself. [Diff.Locate] checks a
// reviewer's quote against the diff, and [Risk] rates edits by fixed rules.
package change

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/textfile"
	"conduct/sandbox/snapshot"
)

// Spec names a change. The zero value is uncommitted work or, on a clean tree, the branch against its base.
type Spec struct {
	// Base moves the old side back to the merge base with this branch or commit. It may be combined with Staged or Commit.
	Base   string
	Staged bool
	// IndexFile is the index that git gave a hook, if any.
	IndexFile string
	Commit    string
	// PatchName is where Patch came from, and is set even if the patch is empty.
	PatchName string
	Patch     []byte
	// Paths are files and folders, relative to the project, to review whole.
	Paths []string

	// Outputs are this run's own files, such as the one that its output is redirected to. They do not count as new files.
	Outputs []os.FileInfo
	Limits  git.Limits
}

// Change is the difference between two versions of a project, called the old side and the new side.
type Change struct {
	// Title says what is compared with what.
	Title string
	// State is the new side, which is copied for the reviewers.
	State snapshot.State
	// Log is the range of commits that the change consists of, if any.
	Log   string
	Edits []git.Edit
	// Outputs are the paths of the new files that are among [Spec.Outputs], and so are on neither side.
	Outputs []string
	// UnreviewedBase is the base of the branch, if the change is only new files and so leaves out the branch's own commits.
	// Such files may just be lying around.
	UnreviewedBase string

	project string
	// oldFiles lists the old side if that is a commit. If the old side is the work tree, oldOnDisk is set instead.
	oldFiles, newFiles []git.Entry
	oldOnDisk          bool
}

// Find resolves spec in a project. A change with no edits is not an error here.
func Find(ctx context.Context, project string, spec Spec) (*Change, error) {
	f := finder{Spec: spec, repo: git.Repo{Dir: project}}
	switch {
	case spec.PatchName != "":
		return f.patch(ctx)
	case len(spec.Paths) > 0:
		return &Change{Title: "the whole of " + strings.Join(spec.Paths, ", "), project: project, oldOnDisk: true}, nil
	}
	if _, err := f.repo.Run(ctx, "rev-parse", "--git-dir"); err != nil {
		if !git.IsNoRepository(err) {
			return nil, err
		}
		return nil, fault.Usage("%s is not in a git repository, so there is nothing to compare it with", project).
			Hint(`name the files to review, as in "conduct review .", or give --patch FILE`)
	}
	if spec.Commit != "" {
		return f.commit(ctx)
	}
	return f.current(ctx)
}

type finder struct {
	Spec
	repo git.Repo
}

func (f finder) patch(ctx context.Context) (*Change, error) {
	c := &Change{Title: "the patch " + f.PatchName, project: f.repo.Dir, oldOnDisk: true}
	if strings.TrimSpace(string(f.Patch)) == "" {
		return c, nil
	}
	var err error
	c.Edits, err = git.PatchEdits(ctx, f.repo.Dir, f.Patch)
	if err != nil {
		// A shell or an editor may have saved the patch as UTF-16, or with CRLF.
		if text, decodeErr := textfile.Decode(f.PatchName, f.Patch); decodeErr == nil && text != string(f.Patch) {
			c.Edits, err = git.PatchEdits(ctx, f.repo.Dir, []byte(text))
		}
	}
	c.State.Edits = c.Edits
	return c, err
}

func (f finder) commit(ctx context.Context) (*Change, error) {
	id, ok := f.repo.Commit(ctx, f.Commit)
	if !ok {
		return nil, fault.Usage("--commit %q is not a commit of this repository", f.Commit).Hint("name one commit; for a range, add --base")
	}
	c := &Change{State: snapshot.State{Commit: id}, Log: id + "^!"}
	var old, against string
	var err error
	if f.Base != "" {
		old, against, err = f.mergeBase(ctx, f.Base, id)
		c.Log = old + ".." + id
	} else {
		old, against, err = f.parent(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	if c.newFiles, err = f.repo.Tree(ctx, id); err != nil {
		return nil, err
	}
	c.Title = fmt.Sprintf("commit %.8s against %s", id, against)
	return c, f.compare(ctx, c, old)
}

// parent returns the first parent of a commit, and its name for the title. It reads the raw commit, because every other
// git command treats the oldest commit of a shallow clone as a root.
func (f finder) parent(ctx context.Context, id string) (parent, name string, err error) {
	raw, err := f.repo.Run(ctx, "cat-file", "commit", id)
	if err != nil {
		return "", "", err
	}
	header, _, _ := strings.Cut(string(raw), "\n\n")
	parents := strings.Split(header, "\nparent ")[1:]
	if len(parents) == 0 {
		return "", "an empty project", nil
	}
	parent, _, _ = strings.Cut(parents[0], "\n")
	if _, ok := f.repo.Commit(ctx, parent); !ok {
		return "", "", fault.Usage("the parent of commit %.8s is not in this shallow clone", id).Hint("%s", unshallowHint)
	}
	if len(parents) > 1 {
		return parent, fmt.Sprintf("its first parent (%.8s)", parent), nil
	}
	return parent, fmt.Sprintf("its parent (%.8s)", parent), nil
}

const unshallowHint = `run "git fetch --unshallow"; in GitHub Actions, check out with fetch-depth: 0`

// current compares the work tree or the index with HEAD or a merge base.
func (f finder) current(ctx context.Context) (c *Change, err error) {
	c = &Change{}
	what := "uncommitted work"
	if f.Staged {
		what = "staged work"
		c.State = snapshot.State{Staged: true, IndexFile: f.IndexFile}
		c.newFiles, err = git.Repo{Dir: f.repo.Dir, Index: f.IndexFile}.Staged(ctx)
	} else {
		c.newFiles, err = f.repo.Working(ctx)
	}
	if err != nil {
		return nil, err
	}
	head, hasHead := f.repo.Commit(ctx, "HEAD")
	base := f.Base
	if base == "" {
		c.Title = what + " against an empty project"
		if hasHead {
			c.Title = fmt.Sprintf("%s against HEAD (%.8s)", what, head)
		}
		if err := f.compare(ctx, c, head); err != nil {
			return c, err
		}
		hasOwnEdits := f.hasOwnEdits(c)
		if f.Staged || !hasHead || hasOwnEdits && slices.ContainsFunc(c.Edits, func(e git.Edit) bool { return e.Old.Exists() }) {
			return c, nil
		}
		var ahead int
		base, ahead = f.defaultBase(ctx, head)
		if hasOwnEdits {
			if ahead > 0 {
				c.UnreviewedBase = base
			}
			return c, nil
		}
		if base == "" && len(c.Edits) > 0 {
			return c, nil
		}
		if base == "" {
			return nil, fault.Usage("there is no uncommitted work, and no origin/HEAD, main or master to compare the branch with").
				Hint("name the base with --base, or a commit with --commit")
		}
	}
	if !hasHead {
		return nil, fault.Usage("--base needs a commit, and this repository has none").Hint("leave --base out to review every file")
	}
	old, against, err := f.mergeBase(ctx, base, head)
	if err != nil {
		return nil, err
	}
	branch, _ := f.repo.Line(ctx, "symbolic-ref", "--quiet", "--short", "HEAD")
	c.Log = old + ".." + head
	c.Title = fmt.Sprintf("%s (%.8s)", cmp.Or(branch, "HEAD"), head)
	if f.Base != "" || len(c.Edits) > 0 {
		c.Title += " and any " + what
	}
	c.Title += " against " + against
	return c, f.compare(ctx, c, old)
}

// compare sets the edits that lead from the commit old to c.newFiles. If old is "", the old side is an empty project.
func (f finder) compare(ctx context.Context, c *Change, old string) (err error) {
	c.project = f.repo.Dir
	c.oldFiles = nil
	if old != "" {
		if c.oldFiles, err = f.repo.Tree(ctx, old); err != nil {
			return err
		}
	}
	c.Edits, err = f.repo.Between(ctx, c.oldFiles, c.newFiles, f.Limits)
	if err != nil || c.State.Commit != "" || c.State.Staged {
		return err
	}
	c.Outputs = git.Paths(lists.Filter(c.Edits, func(e git.Edit) bool { return !e.Old.Exists() && f.isOutput(e.Path) }))
	c.Edits = slices.DeleteFunc(c.Edits, func(e git.Edit) bool { return slices.Contains(c.Outputs, e.Path) })
	return c.dropUnchangedFiltered(ctx)
}

// hasOwnEdits reports whether an edit is outside the repositories that HEAD does not know. A clone that merely lies in
// the work tree must not keep the branch from being reviewed.
func (f finder) hasOwnEdits(c *Change) bool {
	known := map[string]bool{f.repo.Dir: true}
	for _, e := range c.oldFiles {
		known[e.Repo] = true
	}
	foreign := map[string]bool{}
	for _, e := range c.newFiles {
		if !known[e.Repo] {
			foreign[e.Path] = true
		}
	}
	return slices.ContainsFunc(c.Edits, func(e git.Edit) bool { return !foreign[e.Path] })
}

// isOutput reports whether path is one of Outputs. Without this check, `conduct review > log` on a clean tree would
// review the log instead of the branch.
func (f finder) isOutput(path string) bool {
	info, err := os.Lstat(filepath.Join(f.repo.Dir, path))
	return err == nil && slices.ContainsFunc(f.Outputs, func(output os.FileInfo) bool { return os.SameFile(info, output) })
}

// Sides returns the old and the new version of a small file, such as the project's settings.
func (c *Change) Sides(ctx context.Context, path string) (old, latest git.Content, err error) {
	if i := slices.IndexFunc(c.Edits, func(e git.Edit) bool { return e.Path == path }); i >= 0 {
		return c.Edits[i].Old, c.Edits[i].New, nil
	}
	if c.oldOnDisk {
		old, err = git.ReadFile(c.project, path)
	} else if i := slices.IndexFunc(c.oldFiles, func(e git.Entry) bool { return e.Path == path }); i >= 0 {
		const limit = 1 << 20
		err = git.Read(ctx, c.oldFiles[i:i+1], limit, func(_ int, size int64, data []byte) error {
			old = git.Content{Mode: c.oldFiles[i].Mode, Data: slices.Clone(data), TooLarge: size > limit}
			return nil
		})
	}
	return old, old, err
}

// Named returns both sides of every file with this base name that is in the change or in the commit of its old side.
func (c *Change) Named(ctx context.Context, base string) ([]git.Edit, error) {
	paths := append(git.Paths(c.Edits), lists.Map(c.oldFiles, func(e git.Entry) string { return e.Path })...)
	var files []git.Edit
	for _, path := range lists.Filter(paths, func(path string) bool { return filepath.Base(path) == base }) {
		old, latest, err := c.Sides(ctx, path)
		if err != nil {
			return nil, err
		}
		files = append(files, git.Edit{Path: path, Old: old, New: latest})
	}
	return files, nil
}
