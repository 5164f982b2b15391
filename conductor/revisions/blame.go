package revisions

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

const (
	maxBlameLines = 300
	maxLineLength = 400
)

// These labels stand in place of a commit.
const (
	uncommitted = "(not committed)"
	unknown     = "(no commit to show)"
)

// Blame says which commit last changed each line of a file in the range [from, to], as the copy has it. Zero means the first
// line, or the last.
func (r Reader) Blame(ctx context.Context, path string, from, to int) (string, error) {
	return r.answer(ctx, func(v *view) (string, error) {
		target, err := v.locate(path)
		if err != nil {
			return "", err
		}
		current, err := git.ReadFile(v.copyDir, cmp.Or(strings.TrimPrefix(target, v.prefix), "."))
		if err != nil {
			return "", err
		}
		if !current.Exists() || isBinary(current.Data) {
			return "", seatError{errors.New("blame needs a text file; use log for this path")}
		}
		return v.blame(ctx, target, current.Data, cmp.Or(from, 1), to)
	})
}

func (v *view) blame(ctx context.Context, target string, current []byte, from, to int) (string, error) {
	lines := slices.Collect(strings.Lines(string(current)))
	to = min(cmp.Or(to, len(lines)), len(lines))
	if from < 1 || from > to {
		return "", seatError{fmt.Errorf("the file has %s; give FROM,TO within them", plain.Count(len(lines), "line"))}
	}
	last := min(to, from+maxBlameLines-1)
	committed, err := v.fileAt(ctx, v.commits[0].ID, target)
	if err != nil || !committed.Exists() {
		return "There is no commit to show for this path.\n", err
	}
	oldNumbers, err := matchLines(ctx, committed.Data, current, from, last)
	if err != nil {
		return "", err
	}
	labels, err := v.labels(ctx, target, slices.Sorted(maps.Values(oldNumbers)))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	var previous string
	for n := from; n <= last; n++ {
		label := uncommitted
		if old, ok := oldNumbers[n]; ok {
			label = cmp.Or(labels[old], unknown)
		}
		if label != previous {
			fmt.Fprintln(&text, label)
		}
		previous = label
		fmt.Fprintf(&text, "%6d  %.*s\n", n, maxLineLength, strings.TrimRight(lines[n-1], "\r\n"))
	}
	if last < to {
		fmt.Fprintf(&text, "The lines %d,%d are not shown. Ask for them next.\n", last+1, to)
	}
	if v.incomplete {
		text.WriteString(incompleteNote)
	}
	return text.String(), nil
}

// labels returns the heading of the commit that wrote each of the sorted lines, if a seat may see that change.
func (v *view) labels(ctx context.Context, target string, numbers []int) (map[int]string, error) {
	if len(numbers) == 0 {
		return nil, nil
	}
	origins, err := v.repo.Blame(ctx, v.commits[0].ID, target, numbers[0], numbers[len(numbers)-1])
	if err != nil {
		return nil, err
	}
	var commits []*git.Logged
	for _, origin := range origins {
		if c := v.byID[origin.Commit]; c != nil {
			commits = lists.AppendNew(commits, c)
		}
	}
	shown, err := v.screenCommits(ctx, commits)
	labels := map[int]string{}
	for n, origin := range origins {
		if c := shown[origin.Commit]; slices.ContainsFunc(c.Changes, func(c git.Change) bool { return c.New.Path == origin.Path }) {
			labels[n] = heading(c)
		}
	}
	return labels, err
}

// matchLines returns, for each unchanged line of current in the range [from, to], its number in committed.
func matchLines(ctx context.Context, committed, current []byte, from, to int) (map[int]int, error) {
	version := func(data []byte) git.Content { return git.Content{Mode: git.Regular, Data: git.ToLF(data)} }
	patch, err := git.Diff(ctx, []git.Edit{{Path: "file", Old: version(committed), New: version(current)}}, "--unified=0", "--text")
	if err != nil {
		return nil, err
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(patch))
	if err != nil {
		return nil, err
	}
	var hunks []*gitdiff.TextFragment
	if len(files) > 0 {
		hunks = files[0].TextFragments
	}
	numbers := map[int]int{}
	var shift int64
	for n := int64(from); n <= int64(to); n++ {
		// A hunk that only deletes has the position of the line before it.
		for ; len(hunks) > 0 && n >= hunks[0].NewPosition+max(hunks[0].NewLines, 1); hunks = hunks[1:] {
			shift += hunks[0].OldLines - hunks[0].NewLines
		}
		if len(hunks) == 0 || hunks[0].NewLines == 0 || n < hunks[0].NewPosition {
			numbers[int(n)] = int(n + shift)
		}
	}
	return numbers, nil
}
