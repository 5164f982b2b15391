package change

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/sandbox"
)

// dropUnchangedFiltered drops the edits of files that differ from the old side only because a git filter, such as
// git-crypt, stores them in another form.
func (c *Change) dropUnchangedFiltered(ctx context.Context) error {
	modified := lists.Filter(c.Edits, func(e git.Edit) bool { return e.Old.Mode == e.New.Mode && e.New.Mode != git.Symlink })
	filtered, err := git.Repo{Dir: c.project}.Filtered(ctx, git.Paths(modified))
	if err != nil {
		return fmt.Errorf("looking for git filters: %w", err)
	}
	for _, old := range c.oldFiles {
		if filtered[old.Path] && storedID(ctx, c.project, old.Path) == old.ID {
			c.Edits = slices.DeleteFunc(c.Edits, func(e git.Edit) bool { return e.Path == old.Path })
		}
	}
	return ctx.Err()
}

// storedID returns the id that git would give a file after its filter, or "" if that cannot be found out safely. The
// filter is a program that the repository names, so it runs only where it can neither write nor reach the network.
func storedID(ctx context.Context, project, path string) string {
	level, err := sandbox.Choose(ctx, "auto")
	if err != nil || !level.ClosesNetwork() {
		return ""
	}
	gitDir, err := git.Repo{Dir: project}.Line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return ""
	}
	scratch, err := os.MkdirTemp("", "conduct-filter-")
	if err != nil {
		return ""
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	root, _ := git.Root(ctx, project)
	policy := sandbox.Policy{Level: level, Dir: project, Read: []string{root, gitDir}, Scratch: scratch, NoNetwork: true}
	var id strings.Builder
	process := sandbox.Process{Argv: []string{"git", "hash-object", "--", path}, Env: sandbox.BaseEnv(), Stdout: &id}
	if exit, err := sandbox.Run(ctx, policy, process); err != nil || exit.Code != 0 {
		return ""
	}
	return strings.TrimSpace(id.String())
}
