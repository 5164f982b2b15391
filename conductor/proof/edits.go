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

// checkUnchangedIn rejects a patch whose edits do not contain the test exactly as it was when it failed.
func (t *Test) checkUnchangedIn(edits []git.Edit) error {
	for _, want := range t.edits {
		i := slices.IndexFunc(edits, func(e git.Edit) bool { return e.Path == want.Path })
		if i < 0 || !edits[i].New.Equal(want.New) {
			return reject("the fix edits or deletes the test: %s must stay as it was when it failed", want.Path)
		}
	}
	return nil
}

// checkEdits rejects a fix that changes nothing, or that changes the tests and commands which are used to prove it.
func (f *Fix) checkEdits() error {
	if len(f.edits) == 0 {
		return reject("the fix changes no file (one that git ignores does not count)")
	}
	for _, e := range f.edits {
		if err := f.checkEdit(e); err != nil {
			return err
		}
	}
	changesCause := slices.ContainsFunc(f.edits, func(e git.Edit) bool { return slices.Contains(f.proof.causeFiles, e.Path) })
	if len(f.proof.causeFiles) > 0 && !changesCause {
		f.addCaveat("The fix changes none of the files in which the cause was found (%s).", checks.Names(f.proof.causeFiles))
	}
	return nil
}

func (f *Fix) checkEdit(e git.Edit) error {
	target := string(e.New.Data)
	hasCause := slices.Contains(f.proof.causeFiles, e.Path)
	switch {
	case e.New.Mode == git.Symlink && (path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(e.Path), target))):
		return reject("%s is a link that leaves the project", e.Path)
	case overlaps(f.test.edits, e.Path):
		return reject("the fix changes %s, which is part of the test", e.Path)
	case f.test.readsAsText(e.Path):
		return rejectReadingSource(e.Path)
	case f.isOrdinaryFile(e.Path):
		return nil
	case hasCause && !slices.ContainsFunc(f.proof.causeFiles, f.isOrdinaryFile), hasCause && !isTestOrRunnerSetting(e.Path):
		// The bug is in a test, or in the program that one of the commands starts.
		f.addCaveat("The fix changes %s, which the proof itself runs, because the cause was found there. Read that change with care.", e.Path)
		return nil
	case checks.IsTest(e.Path):
		return reject("the fix adds, edits or deletes a test file, %s; it may change only the code under test", e.Path)
	case !checks.IsRunnerSetting(e.Path) && len(f.proof.causeFiles) == 0:
		return reject("the fix changes %s, which the tests or the repro start; if the fault is there, conduct fix needs it as --cause-file",
			e.Path)
	}
	return reject("the fix changes %s, which decides how the tests or the repro are run", e.Path)
}

// overlaps reports whether one of the edits is of this file, or makes a file where it needs a folder, or the reverse.
func overlaps(edits []git.Edit, file string) bool {
	return slices.ContainsFunc(edits, func(e git.Edit) bool {
		return e.Path == file || strings.HasPrefix(e.Path, file+"/") || strings.HasPrefix(file, e.Path+"/")
	})
}

func isTestOrRunnerSetting(file string) bool {
	return checks.IsTest(file) || checks.IsRunnerSetting(file)
}

// isOrdinaryFile is false for a test, a runner's settings, and a file that the test, the suite or the repro starts.
func (f *Fix) isOrdinaryFile(file string) bool {
	results := slices.Concat(f.proof.suiteBefore, f.proof.reproBefore, f.test.runs)
	isStarted := slices.ContainsFunc(results, func(r checks.Result) bool { return slices.Contains(r.Entries, file) })
	return !isStarted && !isTestOrRunnerSetting(file)
}

func rejectReadingSource(file string) *Rejection {
	return reject("the test reads %s as text instead of running it", file)
}

// readsAsText reports whether the test's command, or a line that the test adds, reads this source file as text.
func (t *Test) readsAsText(file string) bool {
	text := t.command + "\n"
	for _, e := range t.edits {
		for line := range strings.Lines(string(e.New.Data)) {
			if !strings.Contains(string(e.Old.Data), line) {
				text += line
			}
		}
	}
	return readsAsText(text, file)
}

// readsAsText reports whether the text of a test reads this source file as text.
func readsAsText(text, file string) bool {
	if !checks.IsSource(file) {
		return false
	}
	// The patterns must not match `./add.sh | grep 3` or `Popen(["python3", "add.py"])`, which run the file.
	name := regexp.QuoteMeta(path.Base(file))
	return regexp.MustCompile(strings.Join([]string{
		`\b(ReadFile|readFile(Sync)?|[oO]pen|include_str!)\([^)\n]*["'\x60/]` + name + `["'\x60]`,
		`["'/]` + name + `["']\)*\.read_(text|bytes)\(`,
		`(\b[ef]?grep|go:embed) ([^|;&(\x60\n]*[ "'/])?` + name + `["']?(\s*($|[|;&>)]|2>))`,
	}, "|(?m)")).MatchString(text)
}
