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

// filterTimeout limits all the filters of one change together.
const filterTimeout = 30 * time.Second

// dropUnchangedFiltered drops the edits of files that differ from the old side only because a git filter, such as
// git-crypt, stores them in another form.
func (c *Change) dropUnchangedFiltered(ctx context.Context) error {
	touched := map[string]bool{}
	for _, e := range c.newFiles {
		touched[e.Path] = e.ID == ""
	}
	modified := lists.Filter(c.Edits, func(e git.Edit) bool {
		return touched[e.Path] && e.Old.Mode == e.New.Mode && e.New.Mode != git.Symlink
	})
	filters, err := git.Repo{Dir: c.project}.Filters(ctx, git.Paths(modified))
	if err != nil {
		return fmt.Errorf("looking for git filters: %w", err)
	}
	// A file in Git LFS has already been compared with its pointer.
	filtered := lists.Filter(c.oldFiles, func(e git.Entry) bool { return filters[e.Path] != "" && filters[e.Path] != "lfs" })
	for i, id := range storedIDs(ctx, c.project, filtered) {
		if old := filtered[i]; id == old.ID {
			c.Edits = slices.DeleteFunc(c.Edits, func(e git.Edit) bool { return e.Path == old.Path })
		}
	}
	return ctx.Err()
}

// storedIDs returns the ids that git would give the files on disk after their filters, or nil if that cannot be found out
// safely. A filter is a program that the repository names. So it runs only under bubblewrap, the one level that cuts it off
// from the network, the host's sockets and other processes alike. Nothing that it prints or writes is kept.
func storedIDs(ctx context.Context, project string, files []git.Entry) []string {
	if len(files) == 0 || sandbox.Bubblewrap.Check(ctx) != nil {
		return nil
	}
	gitDir, err := git.Repo{Dir: project}.Line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return nil
	}
	scratch, err := os.MkdirTemp("", "conduct-filter-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(ctx, filterTimeout)
	defer cancel()
	root, _ := git.Root(ctx, project)
	policy := sandbox.Policy{
		Level: sandbox.Bubblewrap, Dir: project, Read: []string{root, gitDir}, Scratch: scratch, NoNetwork: true, CloseHome: true,
	}
	argv := append([]string{"git", "hash-object", "--"}, lists.Map(files, func(e git.Entry) string { return e.Path })...)
	var out strings.Builder
	exit, err := sandbox.Run(ctx, policy, sandbox.Process{Argv: argv, Env: sandbox.BaseEnv(), Stdout: &out})
	ids := strings.Fields(out.String())
	if err != nil || exit.Code != 0 || len(ids) != len(files) {
		return nil
	}
	return ids
}
