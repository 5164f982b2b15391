package checks

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"conduct/internal/lists"
)

// SwitchedOff returns the tests that pass in before and run in none of after, although they still exist: they are skipped, or
// their file still defines them. So it leaves out a test that was deleted, renamed or moved.
// files are those of the project, and read returns the new text of one.
func SwitchedOff(before Result, after []Result, files []string, read func(file string) string) []string {
	ran, skipped := map[string]bool{}, map[string]bool{}
	ranInFile := map[string][]string{}
	for _, r := range after {
		for _, t := range r.Tests {
			if t.Status == Skipped {
				skipped[t.Name] = true
				continue
			}
			ran[t.Name] = true
			ranInFile[t.File] = append(ranInFile[t.File], t.Name)
		}
	}
	idle := map[string][]string{}
	var off []string
	for _, t := range before.Tests {
		if t.Status != Passed || ran[t.Name] {
			continue
		}
		if _, isRead := idle[t.File]; !isRead {
			places, running := []string{t.File}, slices.Concat(ranInFile[t.File], ranInFile[""])
			if t.File == "" {
				places = lists.Filter(files, func(file string) bool { return IsTest(file) && IsSource(file) })
				running = slices.Collect(maps.Keys(ran))
			}
			idle[t.File] = namesNotIn(running, strings.Join(lists.Map(places, read), "\n"))
		}
		if skipped[t.Name] || slices.ContainsFunc(idle[t.File], func(own string) bool { return hasOwnName(t.Name, own) }) {
			off = lists.AppendNew(off, t.Name)
		}
	}
	return off
}

var testTitle = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:it|test)(?:\.\w+)*[( ]\s*(?:"([^"]+)"|'([^']+)')`)
})

// namesNotIn returns the functions that text defines, and the titles of its tests, unless they are part of a running test's name.
func namesNotIn(running []string, text string) []string {
	var names []string
	for line := range strings.Lines(text) {
		if name := definedName(line); name != "" {
			names = append(names, name)
		}
	}
	for _, match := range testTitle().FindAllStringSubmatch(text, -1) {
		names = append(names, match[1]+match[2])
	}
	all := strings.Join(running, "\n")
	return lists.Filter(names, func(name string) bool { return !strings.Contains(all, name) })
}

// hasOwnName reports whether own is the last part of a test's full name, apart from its parameters.
func hasOwnName(name, own string) bool {
	if strings.HasSuffix(name, "]") && !strings.HasSuffix(name, own) {
		name, _, _ = strings.Cut(name, "[")
	}
	rest, found := strings.CutSuffix(name, own)
	return found && strings.TrimRightFunc(rest, isIdentifierRune) == rest
}
