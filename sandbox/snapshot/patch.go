package snapshot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/tree"
)

// Patch returns the difference from the [Copy] as a binary git patch, so it includes the patches that the
// throwaway copy was made with. It is empty if nothing differs.
//
// Nothing in Dir/.git is read, and no link is followed. The patch leaves out dependency folders and new files that the
// project ignores. It also leaves out new instruction files and CLI settings, because later seats would obey them.
func (t *Throwaway) Patch(ctx context.Context) ([]byte, error) {
	edits, err := t.edits(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading what was changed: %w", err)
	}
	return git.Diff(ctx, edits, "--binary")
}

func (t *Throwaway) edits(ctx context.Context) ([]git.Edit, error) {
	present, _, err := unignoredFiles(ctx, t.Dir)
	if err != nil {
		return nil, err
	}
	present = slices.DeleteFunc(present, func(name string) bool { return isForAgents(name) || t.isInstalledOrLeftOver(name) })
	names := slices.Concat(t.base.Paths(), t.patched, present)
	slices.Sort(names)
	names = slices.Compact(names)
	edits := make([]git.Edit, len(names))
	err = tree.InParallel(ctx, len(names), func(i int, _ *[]byte) (err error) {
		e := git.Edit{Path: names[i]}
		if e.Old, err = git.ReadFile(t.base.Dir, e.Path); err != nil {
			return err
		}
		if info, err := git.Lstat(t.Dir, e.Path); err == nil && info.Size() > max(DefaultMaxFileBytes, int64(len(e.Old.Data))) {
			return fmt.Errorf("%q has %d bytes, too many for a patch", e.Path, info.Size())
		}
		if e.New, err = git.ReadFile(t.Dir, e.Path); err != nil {
			return err
		}
		if !e.Old.Equal(e.New) {
			edits[i] = e
		}
		return nil
	})
	return slices.DeleteFunc(edits, func(e git.Edit) bool { return e.Path == "" }), err
}

// isForAgents reports whether a file is an instruction file, a CLI's setting or a part of the brief.
func isForAgents(name string) bool {
	return IsInstruction(name) || isCLISettings(name) || inBriefDir(name)
}

// isInstalledOrLeftOver reports whether a file belongs to a dependency, or was left by a test runner.
func (t *Throwaway) isInstalledOrLeftOver(name string) bool {
	return slices.ContainsFunc(t.dependencyDirs(), func(dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }) ||
		slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return slices.Contains(testLeftovers, part) })
}
