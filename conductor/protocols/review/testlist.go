package review

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/sandbox/snapshot"
)

// testsFile is the path, in the copy, of the list of all tests that ran.
const testsFile = snapshot.BriefDir + "/tests.txt"

// listAllTests returns the content of testsFile.
func listAllTests(done []Check) []byte {
	var text []byte
	for _, c := range done {
		text = fmt.Appendf(text, "$ %s\n", c.Line)
		for _, t := range c.result.Tests {
			text = fmt.Appendf(text, "%s\t%s\t%s\n", t.Status, t.Name, t.File)
		}
	}
	return text
}

// listTests names as many tests with this status as fit in limit bytes. Those nearest to the change come first.
func listTests(tests []checks.Test, status checks.Status, diff *change.Diff, limit int) string {
	distance := distanceFrom(diff)
	var byDistance [unrelated + 1][]string
	for _, t := range tests {
		if t.Status == status {
			d := distance(t)
			byDistance[d] = append(byDistance[d], t.Name)
		}
	}
	names := slices.Concat(byDistance[:]...)
	var text strings.Builder
	for i, name := range names {
		if text.Len()+len(name) > limit {
			fmt.Fprintf(&text, "[%d more are in %s]\n", len(names)-i, testsFile)
			break
		}
		text.WriteString(name + "\n")
	}
	return text.String()
}

// How far a test is from a change.
const (
	inDiff = iota
	inChangedFile
	namedAfterChangedFile
	unrelated
)

var (
	identifier = regexp.MustCompile(`\w+`)
	// longName matches a name such as test_total or TestTotal, which unlike a plain word is not in a diff by chance.
	longName = regexp.MustCompile(`[A-Za-z]\w*[_A-Z]\w+`)
)

func distanceFrom(diff *change.Diff) func(checks.Test) int {
	changed, stems, words := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, f := range diff.Files {
		changed[f.Path] = true
		stem, _, _ := strings.Cut(path.Base(f.Path), ".")
		stems[stem] = true
		stems["test_"+stem] = true
		stems[stem+"_test"] = true
		stems[stem+"Test"] = true
	}
	for _, word := range longName.FindAllString(diff.Text, -1) {
		words[word] = true
	}
	return func(t checks.Test) int {
		name, _, _ := strings.Cut(t.Name, "[")
		parts := identifier.FindAllString(name, -1)
		isInDiff := len(parts) > 0 && words[parts[len(parts)-1]] || strings.Contains(name, " ") && strings.Contains(diff.Text, name)
		switch {
		case isInDiff && (t.File == "" || changed[t.File]):
			return inDiff
		case changed[t.File]:
			return inChangedFile
		case slices.ContainsFunc(append(parts, identifier.FindAllString(t.File, -1)...), func(part string) bool { return stems[part] }):
			return namedAfterChangedFile
		}
		return unrelated
	}
}
