package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"conduct/internal/lists"
)

// Paths returns the path of each edit.
func Paths(edits []Edit) []string {
	return lists.Map(edits, func(e Edit) string { return e.Path })
}

// Kind is "added", "deleted" or "changed".
func (e Edit) Kind() string {
	switch {
	case !e.Old.Exists():
		return "added"
	case !e.New.Exists():
		return "deleted"
	}
	return "changed"
}

// CanCommit returns an error if a change to paths could not now be committed without other changes.
func (r Repo) CanCommit(ctx context.Context, paths []string) error {
	if _, ok := Root(ctx, r.Dir); !ok {
		return fmt.Errorf("%s is not in a git repository", r.Dir)
	}
	if _, err := r.Run(ctx, "var", "GIT_COMMITTER_IDENT"); err != nil {
		return errors.New("git does not know who you are: set user.name and user.email")
	}
	for _, head := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"} {
		if _, ok := r.Commit(ctx, head); ok {
			return errors.New("a merge, cherry-pick or revert is in progress")
		}
	}
	// conduct runs no filters, so a file that a filter should encrypt or store elsewhere would be committed as it is.
	attributes, err := r.Records(ctx, slices.Concat([]string{"check-attr", "-z", "filter", "--"}, paths)...)
	if err != nil {
		return err
	}
	for file := range slices.Chunk(attributes, 3) {
		if filter := file[len(file)-1]; filter != "unspecified" && filter != "unset" {
			return fmt.Errorf("%q goes through the git filter %q, which conduct does not run", file[0], filter)
		}
	}
	status := []string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--"}
	dirty, err := r.Records(ctx, slices.Concat(status, literalPathspecs(paths))...)
	if err != nil || len(dirty) == 0 {
		return err
	}
	return fmt.Errorf("%q has uncommitted changes, which the commit would include", dirty[0][len("XY "):])
}

// CommitOnly commits paths as they are on disk, and returns the commit's short id. Whatever else is staged stays staged.
func (r Repo) CommitOnly(ctx context.Context, paths []string, message string) (string, error) {
	if _, err := r.Run(ctx, slices.Concat([]string{"add", "--all", "--force", "--"}, literalPathspecs(paths))...); err != nil {
		return "", err
	}
	commit := []string{"commit", "--quiet", "--only", "--no-gpg-sign", "--cleanup=whitespace", "--file=-", "--"}
	commit = append(commit, literalPathspecs(paths)...)
	if _, err := r.RunWithInput(ctx, strings.NewReader(message), commit...); err != nil {
		return "", err
	}
	return r.Line(ctx, "rev-parse", "--short", "HEAD")
}

// literalPathspecs stops git from reading a file's name as a pattern.
func literalPathspecs(paths []string) []string {
	return lists.Map(paths, func(path string) string { return ":(literal)" + path })
}
