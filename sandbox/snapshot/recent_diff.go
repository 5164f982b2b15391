package snapshot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/plain"
)

// RecentDiff shows what the last commit and any uncommitted work changed, without withheld material, instruction
// files or a first commit. Files that do not fit in limit bytes are named only. It is empty outside git.
func (l *Listing) RecentDiff(ctx context.Context, limit int) string {
	commits := l.Commits(ctx, "HEAD", 2)
	if len(commits) == 0 {
		return ""
	}
	base := commits[0].ID
	repo := git.Repo{Dir: l.Project}
	if parent, ok := repo.Commit(ctx, "HEAD^"); ok && !commits[0].Withheld {
		base = parent
	}
	edits, err := l.editsSince(ctx, repo, base)
	if err != nil || len(edits) == 0 {
		return ""
	}
	var shown []git.Edit
	var named []string
	const maxShown, maxNamed = 40, 100
	for _, e := range edits {
		// The diff of an added or deleted file is the whole file, so it is shown only if the file is small.
		fits := e.Old.Exists() && e.New.Exists() || len(e.Old.Data)+len(e.New.Data) < limit/4
		if len(shown) < maxShown && !e.Old.TooLarge && !e.New.TooLarge && fits {
			shown = append(shown, e)
		} else {
			named = append(named, plain.Line(e.Path))
		}
	}
	patch, err := git.Diff(ctx, shown)
	if err != nil {
		return ""
	}
	var text strings.Builder
	for _, file := range strings.Split("\n"+string(patch), "\ndiff --git ")[1:] {
		if text.Len()+len(file) > limit {
			header, _, _ := strings.Cut(file, "\n")
			named = append(named, header)
		} else {
			fmt.Fprintf(&text, "diff --git %s\n", strings.TrimSuffix(file, "\n"))
		}
	}
	if len(named) > 0 {
		list := strings.Join(named[:min(len(named), maxNamed)], "\n")
		fmt.Fprintf(&text, "\nNot shown, because of the size limit, %s:\n%s\n", plain.Count(len(named), "more changed file"), list)
	}
	return plain.Text(fmt.Sprintf("The files as they are now, against commit %.8s:\n\n%s", base, &text))
}

// editsSince returns the changes from a commit to the work tree that a seat may see.
func (l *Listing) editsSince(ctx context.Context, repo git.Repo, commit string) ([]git.Edit, error) {
	before, err := repo.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	after, err := repo.Working(ctx)
	if err != nil {
		return nil, err
	}
	edits, err := repo.Between(ctx, before, after, git.Limits{File: l.options.MaxFileBytes, Total: 64 << 20})
	if err != nil {
		return nil, err
	}
	reasons := l.ScreenEdits(edits)
	return slices.DeleteFunc(edits, func(e git.Edit) bool {
		return reasons[e.Path] != "" || IsInstruction(e.Path) || isCLISettings(e.Path)
	}), nil
}
