// Package change turns the ways of naming a change into the files that it edits, and those into a diff.
//
// [Find] resolves a [Spec]: uncommitted work, the index, a branch, a commit, a patch or whole files. Its
// edits are raw, and must be screened by the copy's rules before they are shown to anyone. [NewDiff] then writes
// them as reviewers read them. No attribute or setting of the project has a say in that diff, so a change
// cannot hide itself. A [Diff] also checks citations of its lines, and [Risk] rates edits by rule.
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
	"conduct/internal/textfile"
	"conduct/sandbox/snapshot"
)

// Spec names a change. The zero value is uncommitted work or, on a clean tree, the branch against its base.
type Spec struct {
	// Base goes alone, or with Staged or Commit, and moves the old side back to the merge base.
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

	// Outputs are this run's own files, such as where its output is redirected. Untracked, they are no change.
	Outputs []os.FileInfo
	Limits  git.Limits
}

// Change is two sides of a project.
type Change struct {
	// Title says what is compared with what.
	Title string
	// State is the new side, which is copied for the reviewers.
	State snapshot.State
	// Log is the range of commits that the change consists of, if any.
	Log   string
	Edits []git.Edit

	project string
	// old lists the old side where that is a commit; onDisk is set where it is the work tree instead.
	old, latest []git.Entry
	onDisk      bool
}

// Find resolves spec in a project. A change with no edits is not an error here.
func Find(ctx context.Context, project string, spec Spec) (*Change, error) {
	f := finder{Spec: spec, repo: git.Repo{Dir: project}}
	switch {
	case spec.PatchName != "":
		return f.patch(ctx)
	case len(spec.Paths) > 0:
		return &Change{Title: "the whole of " + strings.Join(spec.Paths, ", "), project: project, onDisk: true}, nil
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
	c := &Change{Title: "the patch " + f.PatchName, project: f.repo.Dir, onDisk: true}
	if strings.TrimSpace(string(f.Patch)) == "" {
		return c, nil
	}
	var err error
	c.Edits, err = git.Patched(ctx, f.repo.Dir, f.Patch)
	if text, undecodable := textfile.Decode(f.PatchName, f.Patch); err != nil && undecodable == nil && text != string(f.Patch) {
		// A shell or an editor has saved it as UTF-16, or with CRLF.
		c.Edits, err = git.Patched(ctx, f.repo.Dir, []byte(text))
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
	if c.latest, err = f.repo.Tree(ctx, id); err != nil {
		return nil, err
	}
	c.Title = fmt.Sprintf("commit %.8s against %s", id, against)
	return c, f.compare(ctx, c, old)
}

// parent reads the commit itself: a shallow clone's oldest commit looks like a root to every other command.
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
		return "", "", fault.Usage("the parent of commit %.8s is not in this shallow clone", id).Hint("%s", deepen)
	}
	if len(parents) > 1 {
		return parent, fmt.Sprintf("its first parent (%.8s)", parent), nil
	}
	return parent, fmt.Sprintf("its parent (%.8s)", parent), nil
}

const deepen = `run "git fetch --unshallow"; in GitHub Actions, check out with fetch-depth: 0`

// current compares the work tree or the index with HEAD or a merge base.
func (f finder) current(ctx context.Context) (c *Change, err error) {
	c, what := &Change{}, "uncommitted work"
	if f.Staged {
		what, c.State = "staged work", snapshot.State{Staged: true, IndexFile: f.IndexFile}
		c.latest, err = git.Repo{Dir: f.repo.Dir, Index: f.IndexFile}.Staged(ctx)
	} else {
		c.latest, err = f.repo.Working(ctx)
	}
	if err != nil {
		return nil, err
	}
	head, born := f.repo.Commit(ctx, "HEAD")
	base := f.Base
	if base == "" {
		c.Title = what + " against an empty project"
		if born {
			c.Title = fmt.Sprintf("%s against HEAD (%.8s)", what, head)
		}
		if err := f.compare(ctx, c, head); err != nil || len(c.Edits) > 0 || f.Staged || !born {
			return c, err
		}
		if base = f.defaultBase(ctx); base == "" {
			return nil, fault.Usage("there is no uncommitted work, and no origin/HEAD, main or master to compare the branch with").
				Hint("name the base with --base, or a commit with --commit")
		}
	}
	if !born {
		return nil, fault.Usage("--base needs a commit, and this repository has none").Hint("leave --base out to review every file")
	}
	old, against, err := f.mergeBase(ctx, base, head)
	if err != nil {
		return nil, err
	}
	branch, _ := f.repo.Line(ctx, "symbolic-ref", "--quiet", "--short", "HEAD")
	c.Title, c.Log = fmt.Sprintf("%s (%.8s)", cmp.Or(branch, "HEAD"), head), old+".."+head
	if f.Base != "" {
		c.Title += " and any " + what
	}
	c.Title += " against " + against
	return c, f.compare(ctx, c, old)
}

func (f finder) defaultBase(ctx context.Context) string {
	// A CI checkout has the remote's branches, but neither origin/HEAD nor a local main.
	for _, name := range []string{"origin/HEAD", "main", "master", "origin/main", "origin/master"} {
		if _, ok := f.repo.Commit(ctx, name); ok {
			return name
		}
	}
	return ""
}

func (f finder) mergeBase(ctx context.Context, base, tip string) (id, name string, err error) {
	baseID, ok := f.repo.Commit(ctx, base)
	if !ok {
		err := fault.Usage("--base %q is not a branch or commit of this repository", base)
		if _, ok := f.repo.Commit(ctx, "origin/"+base); ok {
			return "", "", err.Hint("did you mean --base origin/%s?", base)
		}
		return "", "", err.Hint(`"git branch --all" lists the branches; in GitHub Actions, check out with fetch-depth: 0`)
	}
	if id, err = f.repo.Line(ctx, "merge-base", baseID, tip); err == nil {
		return id, fmt.Sprintf("its merge base with %s (%.8s)", base, id), nil
	}
	if shallow, _ := f.repo.Line(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return "", "", fault.Usage("the merge base with %s is not in this shallow clone", base).Hint("%s", deepen)
	}
	return "", "", fault.Usage("%s and %.8s have no commit in common", base, tip).Hint("name another --base")
}

// compare sets the change's edits, from the commit old, or from nothing if that is "".
func (f finder) compare(ctx context.Context, c *Change, old string) (err error) {
	if c.project, c.old = f.repo.Dir, nil; old != "" {
		if c.old, err = f.repo.Tree(ctx, old); err != nil {
			return err
		}
	}
	c.Edits, err = f.repo.Between(ctx, c.old, c.latest, f.Limits)
	c.Edits = slices.DeleteFunc(c.Edits, func(e git.Edit) bool {
		return !e.Old.Exists() && c.State.Commit == "" && !c.State.Staged && f.isOutput(e.Path)
	})
	return err
}

// isOutput keeps `conduct review > log` on a clean tree from reviewing the log in place of the branch.
func (f finder) isOutput(path string) bool {
	info, err := os.Lstat(filepath.Join(f.repo.Dir, path))
	return err == nil && slices.ContainsFunc(f.Outputs, func(output os.FileInfo) bool { return os.SameFile(info, output) })
}

// Sides returns a small file, such as the project's settings, as each side has it.
func (c *Change) Sides(ctx context.Context, path string) (old, latest git.Content, err error) {
	if i := slices.IndexFunc(c.Edits, func(e git.Edit) bool { return e.Path == path }); i >= 0 {
		return c.Edits[i].Old, c.Edits[i].New, nil
	}
	if c.onDisk {
		old, err = git.ReadFile(c.project, path)
	} else if i := slices.IndexFunc(c.old, func(e git.Entry) bool { return e.Path == path }); i >= 0 {
		const limit = 1 << 20
		err = git.Read(ctx, c.old[i:i+1], limit, func(_ int, size int64, data []byte) error {
			old = git.Content{Mode: c.old[i].Mode, Data: slices.Clone(data), TooLarge: size > limit}
			return nil
		})
	}
	return old, old, err
}
