package proof

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"conduct/conductor/checks"
	"conduct/internal/git"
)

// Cross runs another fixer's test on the code of a fix. The copy has that test and no other new one, so neither fixer's
// files can replace the other's. The fix's author must never see the [Rejection], which shows the test.
func (p *Proof) Cross(ctx context.Context, label Label, t *Test, f *Fix) error {
	crossed := p.newFix(label, t, f.edits)
	if err := crossed.checkEdits(); err != nil {
		return p.endStage(err)
	}
	return p.endStage(crossed.checkTest(ctx))
}

// Join adds to an accepted fix another test that it passes, if all its tests and the suite still pass together. After a
// [Rejection] the fix is as it was.
func (p *Proof) Join(ctx context.Context, label Label, t *Test, f *Fix) error {
	if slices.ContainsFunc(append([]*Test{f.test}, f.joined...), t.SameAs) || len(t.edits) == 0 {
		return nil
	}
	together := p.startStage(label)
	joined := *f
	if err := p.endStage(joined.join(ctx, t)); err != nil {
		return err
	}
	*f = joined
	f.stages = append(f.stages, together)
	f.Result.Files = f.files()
	f.Result.Tests = slices.Concat(f.Result.Tests, f.joined[len(f.joined)-1].names)
	return nil
}

func (f *Fix) join(ctx context.Context, t *Test) error {
	f.testEdits = slices.Clone(f.testEdits)
	added := *t
	for _, e := range t.edits {
		if err := f.addTestEdit(ctx, &added, e); err != nil {
			return err
		}
	}
	f.joined = append(slices.Clip(f.joined), &added)
	for i, one := range append([]*Test{f.test}, f.joined...) {
		runs, err := f.proof.runCommand(ctx, fmt.Sprint("test-", i+1), "A test, with the fix and the other tests",
			f.proof.repeated(one.command), f.editsWithTest()...)
		if err != nil {
			return err
		}
		for _, r := range runs {
			if rejection := (&Fix{proof: f.proof, test: one}).rejectUnlessGreen(one.runs.Worst(), r); rejection != nil {
				return rejection.withTranscript(runs)
			}
		}
	}
	for i, before := range f.proof.suiteBefore {
		const purpose = "The suite, with the fix and all its tests"
		if _, err := f.compareSuite(ctx, fmt.Sprint("suite-", i+1), purpose, before, f.editsWithTest()); err != nil {
			return err
		}
	}
	return nil
}

// addTestEdit adds one edit of t to the fix's tests. If another test has made a file of that name, it renames the file in t.
func (f *Fix) addTestEdit(ctx context.Context, t *Test, e git.Edit) error {
	i := slices.IndexFunc(f.testEdits, func(other git.Edit) bool { return other.Path == e.Path })
	switch {
	case i >= 0 && f.testEdits[i].New.Equal(e.New):
		return nil
	case i >= 0 && e.Old.Exists():
		// In some languages, a second test of one name would hide the first without an error.
		for _, other := range append([]*Test{f.test}, f.joined...) {
			if slices.ContainsFunc(t.names, func(name string) bool { return slices.Contains(other.names, name) }) {
				return reject("another test in %s has the same name", e.Path)
			}
		}
		merged, ok, err := mergeAdditions(ctx, f.testEdits[i], e)
		if err != nil {
			return err
		}
		if !ok {
			return reject("another test changes the same lines of %s", e.Path)
		}
		f.testEdits[i] = merged
		return nil
	case i >= 0 && checks.IsSource(e.Path):
		e.Path = t.rename(e.Path, len(f.joined)+2)
		if existing, err := f.proof.readFile(ctx, e.Path); err != nil {
			return err
		} else if existing.Exists() {
			return reject("another test has its file's name, and the project already has %s", e.Path)
		}
	}
	if overlaps(f.editsWithTest(), e.Path) {
		return reject("another test also writes %s", e.Path)
	}
	f.testEdits = append(f.testEdits, e)
	return nil
}

func (p *Proof) readFile(ctx context.Context, file string) (git.Content, error) {
	shared, err := p.run.SharedCopy(ctx)
	if err != nil {
		return git.Content{}, err
	}
	return git.ReadFile(shared.Dir, file)
}

// testFileEnd matches the end of a file's name by which runners find it, such as "_test.go" or ".spec.ts".
var testFileEnd = regexp.MustCompile(`([_-](tests?|spec)|Tests?)?\..*$`)

// rename puts a number into the name of one of the test's files, and changes its command to match. It returns the new path.
func (t *Test) rename(file string, number int) string {
	dir, old := path.Split(file)
	renamed := testFileEnd.ReplaceAllString(old, fmt.Sprintf("_%d$0", number))
	// The command and the names of the tests may have the file's name in them as a module.
	stem := func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
	t.command = strings.Replace(t.command, stem(old), stem(renamed), 1)
	t.names = slices.Clone(t.names)
	for i, name := range t.names {
		t.names[i] = strings.Replace(name, stem(old), stem(renamed), 1)
	}
	return dir + renamed
}
