package proof

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/conductor/checks"
	"conduct/internal/git"
)

// takeEdits parts the fix from the test, and refuses a fix that touches what it is measured by.
func (f *fix) takeEdits(all []git.Edit) error {
	for _, want := range f.test.edits {
		i := slices.IndexFunc(all, func(e git.Edit) bool { return e.Path == want.Path })
		if i < 0 || !all[i].New.Equal(want.New) {
			return reject("the fix edits or deletes the test: %s must stay as it was when it failed", want.Path)
		}
	}
	testFiles := f.TestFiles()
	f.edits = slices.DeleteFunc(slices.Clone(all), func(e git.Edit) bool { return slices.Contains(testFiles, e.Path) })
	if len(f.edits) == 0 {
		return reject("the fix changes no file (one that git ignores does not count)")
	}
	for _, e := range f.edits {
		if err := f.mayChange(e); err != nil {
			return err
		}
	}
	if len(f.cause) > 0 && !slices.ContainsFunc(f.edits, func(e git.Edit) bool { return slices.Contains(f.cause, e.Path) }) {
		f.caveat("The fix changes none of the files in which the cause was found (%s).", checks.Names(f.cause))
	}
	return nil
}

func (f *fix) mayChange(e git.Edit) error {
	measures := func(file string) bool {
		return checks.IsTest(file) || checks.IsRunnerSetting(file) || slices.Contains(f.entries(), file)
	}
	target := string(e.New.Data)
	switch {
	case e.New.Mode == git.Symlink && (path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(e.Path), target))):
		return reject("%s is a link that leaves the project", e.Path)
	case checks.IsSource(e.Path) && f.testReads(e.Path):
		return reject("the test reads %s as text, where it should run it", e.Path)
	case !measures(e.Path):
		return nil
	case slices.Contains(f.cause, e.Path) && !slices.ContainsFunc(f.cause, func(file string) bool { return !measures(file) }),
		slices.Contains(f.cause, e.Path) && !checks.IsTest(e.Path) && !checks.IsRunnerSetting(e.Path):
		// The bug is in a test, or in the very program that a command starts.
		f.caveat("The fix changes %s, which the proof itself runs, because the cause was found there. Read that change with care.", e.Path)
		return nil
	case checks.IsTest(e.Path):
		return reject("the fix adds, edits or deletes a test file, %s; it may change only the code under test", e.Path)
	}
	return reject("the fix changes %s, which decides how the tests or the repro are run", e.Path)
}

// entries are the files that the test, the suite and the repro start.
func (p *Proof) entries() []string {
	var files []string
	for _, r := range slices.Concat(p.suiteBefore, p.reproBefore, p.test.runs) {
		files = append(files, r.Entries...)
	}
	return files
}

// testReads reports whether a line of the test, or its command, names a file beside a way of reading one.
func (p *Proof) testReads(file string) bool {
	texts := strings.FieldsFunc(p.test.command, func(r rune) bool { return strings.ContainsRune(";&|\n", r) })
	for _, e := range p.test.edits {
		for line := range strings.Lines(string(e.New.Data)) {
			if !strings.Contains(string(e.Old.Data), line) {
				texts = append(texts, line)
			}
		}
	}
	readers := []string{"ReadFile(", "readFile", "read_text(", "read_bytes(", "open(", "Open(", "include_str!", "go:embed", "grep "}
	return slices.ContainsFunc(texts, func(text string) bool {
		words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n/\"'`(),", r) })
		return slices.Contains(words, path.Base(file)) && slices.ContainsFunc(readers, func(reader string) bool { return strings.Contains(text, reader) })
	})
}
