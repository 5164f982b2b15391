package proof

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"conduct/conductor/checks"
	"conduct/internal/git"
	"conduct/internal/lists"
)

var (
	importLine = regexp.MustCompile(`^\s*(import|from|use|using|#include|\} from)\b|= require\(`)
	// stopsOldTest matches the start of a block that can only be meant for the code around it.
	stopsOldTest = regexp.MustCompile(`^\s*(return|exit)\b`)
	// functionStart matches the first line of a test or a helper, but not that of a group of tests.
	functionStart = regexp.MustCompile(`^\s*(([a-z]+ )*(def|fn|fun|function|void) [^(]|func |(it|test)(\.each)?(\(| ['"]))`)
	annotation    = regexp.MustCompile(`^\s*(@|#?\[)`)
	// tableRow matches a blank line, and the lines of an item in a list.
	tableRow = regexp.MustCompile(`(^|[,{(\[])\s*$`)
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
		if start := interruptedFunction(linesOf(e.Old), linesOf(e.New)); start != "" {
			return reject("the step adds lines to `%s` in %s; write a new test, because the old tests must stay as they are", start, e.Path)
		}
	}
	return nil
}

func linesOf(c git.Content) []string { return slices.Collect(strings.Lines(string(c.Data))) }

// words returns a line without its spacing and its last comma.
func words(line string) string {
	return strings.TrimSuffix(strings.Join(strings.Fields(line), " "), ",")
}

// interruptedFunction returns the first line of an old function that has a new annotation, or a new line before its last
// one, or else "". Either could keep an old assertion from running. A function ends where its indentation does.
func interruptedFunction(old, now []string) string {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	annotationAbove := func(lines []string, i int) string {
		if i == 0 || !annotation.MatchString(lines[i-1]) {
			return ""
		}
		return words(lines[i-1])
	}
	places := map[string][]int{}
	for i, line := range now {
		places[words(line)] = append(places[words(line)], i)
	}
	for start, first := range old {
		if !functionStart.MatchString(first) {
			continue
		}
		end := start + 1
		for end < len(old) && (words(old[end]) == "" || indent(old[end]) > indent(first)) {
			end++
		}
		isKept := func(i int) bool {
			return annotationAbove(now, i) == annotationAbove(old, start) && startsWith(now[i:], old[start:end])
		}
		if !slices.ContainsFunc(places[words(first)], isKept) {
			return words(first)
		}
	}
	return ""
}

// startsWith reports whether lines start with those of a function, which may have new rows in its table of cases.
func startsWith(lines, function []string) bool {
	function = lists.Filter(function, func(line string) bool { return words(line) != "" })
	for _, line := range lines {
		if len(function) > 0 && words(line) == words(function[0]) {
			function = function[1:]
		} else if !tableRow.MatchString(line) {
			break
		}
	}
	return len(function) == 0
}

// checkNewName rejects a test that is added to a file under the name of an old one, which in some languages it replaces.
func (t *Test) checkNewName(suite []checks.Result) error {
	functions := func(c git.Content) int { return len(lists.Filter(linesOf(c), functionStart.MatchString)) }
	addsFunction := func(e git.Edit) bool { return e.Old.Exists() && functions(e.New) > functions(e.Old) }
	isNew := func(name string) bool {
		return !slices.ContainsFunc(suite, func(r checks.Result) bool { return slices.Contains(r.Named(checks.Passed), name) })
	}
	if len(t.names) > 0 && slices.ContainsFunc(t.edits, addsFunction) && !slices.ContainsFunc(t.names, isNew) {
		return reject("the test has the name of an old one, %s; it needs a new name, because the old tests must stay", checks.Names(t.names))
	}
	return nil
}

func (h hunk) changesOldTest() bool {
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
	old := linesOf(a.Old)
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
