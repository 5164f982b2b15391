package git

import (
	"context"
	"path/filepath"
	"strings"
)

// HistoryAndWorkTrees returns where the repository that holds dir keeps its history, and all its work trees.
func HistoryAndWorkTrees(ctx context.Context, dir string) (history, trees []string) {
	root, ok := Root(ctx, dir)
	if !ok {
		return nil, nil
	}
	repo := Repo{Dir: root}
	history = []string{filepath.Join(root, ".git")}
	trees = []string{root}
	if common, err := repo.Line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir"); err == nil {
		history = append(history, common)
	}
	list, _ := repo.Run(ctx, "worktree", "list", "--porcelain")
	for line := range strings.SplitSeq(string(list), "\n") {
		if tree, ok := strings.CutPrefix(line, "worktree "); ok {
			trees = append(trees, tree)
		}
	}
	return history, trees
}
