package proof

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"conduct/internal/git"
)

var (
	importLine = regexp.MustCompile(`^\s*(import|from|use|using|#include|\} from)\b|= require\(`)
	// stopsOldTest matches the start of a block that can only be meant for the code around it.
	stopsOldTest = regexp.MustCompile(`^\s*(return|exit)\b`)
)

// hunk replaces some lines of a file. from counts the old lines before it.
type hunk struct {
	from           int
	removed, added []string
}

// hunks returns the changes of an edit, without context. It returns none for a binary file.
func hunks(ctx context.Context, e git.Edit) ([]hunk, error) {
	diff, err := git.Diff(ctx, []git.Edit{e}, "--unified=0")
	if err != nil {
		return nil, fmt.Errorf("comparing the versions of %s: %w", e.Path, err)
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(diff))
	if err != nil {
		return nil, fmt.Errorf("reading the changes of %s: %w", e.Path, err)
	}
	var all []hunk
	for _, file := range files {
		for _, fragment := range file.TextFragments {
			h := hunk{from: int(fragment.OldPosition - min(fragment.OldLines, 1))}
			for _, line := range fragment.Lines {
				if line.Op == gitdiff.OpAdd {
					h.added = append(h.added, line.Line)
				} else {
					h.removed = append(h.removed, line.Line)
				}
			}
			all = append(all, h)
		}
	}
	return all, nil
}

// checkOnlyAdds rejects a test that changes the old lines of a file. An import may change, and so may spaces and a last comma.
func (t *Test) checkOnlyAdds(ctx context.Context) error {
	for _, e := range t.edits {
		if !e.Old.Exists() {
			continue
		}
		changes, err := hunks(ctx, e)
		if err != nil {
			return err
		}
		if len(changes) == 0 || slices.ContainsFunc(changes, hunk.changesOldTest) {
			return reject("the step changes what was already in %s; it may add a test there, but the old tests must stay as they are", e.Path)
		}
	}
	return nil
}

func (h hunk) changesOldTest() bool {
	words := func(line string) string { return strings.TrimSuffix(strings.Join(strings.Fields(line), " "), ",") }
	for _, line := range h.removed {
		isKept := slices.ContainsFunc(h.added, func(added string) bool { return words(added) == words(line) })
		if words(line) != "" && !isKept && !importLine.MatchString(line) {
			return true
		}
	}
	return len(h.removed) == 0 && stopsOldTest.MatchString(strings.Join(h.added, ""))
}

// mergeAdditions returns an edit that makes the changes of two edits of one file. ok is false if they change the same
// lines in different ways.
func mergeAdditions(ctx context.Context, a, b git.Edit) (merged git.Edit, ok bool, err error) {
	var all []hunk
	for _, e := range []git.Edit{a, b} {
		changes, err := hunks(ctx, e)
		if err != nil {
			return a, false, err
		}
		all = append(all, changes...)
	}
	slices.SortStableFunc(all, func(x, y hunk) int { return x.from - y.from })
	all = slices.CompactFunc(all, func(x, y hunk) bool {
		return x.from == y.from && slices.Equal(x.removed, y.removed) && slices.Equal(x.added, y.added)
	})
	old := slices.Collect(strings.Lines(string(a.Old.Data)))
	var lines []string
	next := 0
	for _, h := range all {
		if h.from < next {
			return a, false, nil
		}
		lines = slices.Concat(lines, old[next:h.from], h.added)
		next = h.from + len(h.removed)
	}
	a.New.Data = []byte(strings.Join(append(lines, old[next:]...), ""))
	return a, true, nil
}
