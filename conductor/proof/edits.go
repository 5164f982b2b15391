package proof

import (
	"path"
	"path/filepath"
	"regexp"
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
	case f.test.reads(e.Path):
		return readsSource(e.Path)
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

func readsSource(file string) *Rejection {
	return reject("the test reads %s as text, where it should run it", file)
}

// reads reports whether the test's command, or a line that it adds, takes a source file as text.
func (t *test) reads(file string) bool {
	if !checks.IsSource(file) {
		return false
	}
	text := t.command + "\n"
	for _, e := range t.edits {
		for line := range strings.Lines(string(e.New.Data)) {
			if !strings.Contains(string(e.Old.Data), line) {
				text += line
			}
		}
	}
	// The name must be what is read: `./add.sh | grep 3` and `Popen(["python3", "add.py"])` run the file.
	name := regexp.QuoteMeta(path.Base(file))
	return regexp.MustCompile(strings.Join([]string{
		`\b(ReadFile|readFile(Sync)?|[oO]pen|include_str!)\([^)\n]*["'\x60/]` + name + `["'\x60]`,
		`["'/]` + name + `["']\)*\.read_(text|bytes)\(`,
		`(\b[ef]?grep|go:embed) ([^|;&(\x60\n]*[ "'/])?` + name + `["']?(\s*($|[|;&>)]|2>))`,
	}, "|(?m)")).MatchString(text)
}
