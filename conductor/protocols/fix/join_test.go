package fix_test

import (
	"fmt"
	"slices"
	"testing"

	"conduct/conductor/protocols/fix"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
)

func TestRivalTestsInOneFile(t *testing.T) {
	const head = "import unittest\nfrom add import add\n\nclass T(unittest.TestCase):\n"
	method := func(name string, a, b int) string {
		return fmt.Sprintf("\n    def test_%s(self):\n        self.assertEqual(add(%d, %d), %d)", name, a, b, a+b)
	}
	inOldFile := func(name string, a, b int) move {
		return move{fmt.Sprintf("echo '%s' >> test_old.py", method(name, a, b)), runBy("python3 -m unittest test_old")}
	}
	inNewFile := func(a, b int) move {
		return move{writes("test_new.py", head+method("sum", a, b)), runBy("python3 -m unittest test_new")}
	}
	returns := func(expression string) move { return move{writes("add.py", "def add(a, b): return "+expression), "{}"} }
	for name, c := range map[string]struct {
		first, second move
		files, parts  []string
		apart         bool
	}{
		"both add to an old file": {
			first: inOldFile("one", 1, 2), second: inOldFile("four", 4, 5),
			files: []string{"add.py", "test_old.py"}, parts: []string{"test_one", "test_four"},
		},
		"both make the same file": {
			first: inNewFile(1, 2), second: inNewFile(4, 5),
			files: []string{"add.py", "test_new.py", "test_new_2.py"}, parts: []string{"add(1, 2)", "add(4, 5)"},
		},
		"one would hide the other": {
			first: inOldFile("sum", 1, 2), second: inOldFile("sum", 4, 5),
			files: []string{"add.py", "test_old.py"}, parts: []string{"add(4, 5)"}, apart: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			lab.Need(t, "python3", "install Python")
			s := newFixture(t, repo.Files{"add.py": "def add(a, b): return a - b\n", "test_old.py": head + method("zero", 1, 0) + "\n"})
			moves := rivals(c.first, returns("3 if b else a"), c.second, returns("a + b + 0 * (a + b)"))
			run := s.fix(fix.Options{Test: "python3 -m unittest"}, moves)
			run.want(fix.Fixed, "fixer-2", 4).wantFailedCells(4, "fixer-1 on fixer-2")
			run.wantIn("fix.patch", c.parts...)
			if !slices.Equal(run.Files, c.files) || repo.Exists(run.Path("fixer-1-test.patch")) != c.apart {
				t.Errorf("the patch has %v, with the caveats %q", run.Files, run.Verdict.Caveats)
			}
		})
	}
}

func TestATestMayNotTakeTheNameOfAnOldOne(t *testing.T) {
	// Like Python, this runner lets a second test of one name replace the first.
	const runner = `. ./add.sh; . ./tests/cases.sh; echo 1..1; if zero; then echo ok 1 - zero; else echo not ok 1 - zero; exit 1; fi`
	const old = "function zero {\n\t[ $(add 1 0) = 1 ]\n}"
	s := newFixture(t, repo.Files{"tests/run.sh": runner, "tests/cases.sh": old + "\n"})
	replaces := move{writes("tests/cases.sh", old+"\nfunction zero {\n\t[ $(add 1 2) = 3 ]\n}"), runBy("bash tests/run.sh")}
	run := s.fix(fix.Options{Fixers: alone, Test: "bash tests/run.sh"}, script{"fixer-1 write-test": {replaces}})
	run.want(fix.Unproven, "", 3).wantIn("verdict.md", "the name of an old one, zero")
}

func TestATestThatSpoilsAnotherStaysOutOfThePatch(t *testing.T) {
	lab.Slow(t)
	// The first test passes with the fix, but only while the second one's file is absent.
	jealous := oneAndTwo.then("echo '[ ! -e tests/four_test.sh ]' >> tests/one_test.sh")
	run := newFixture(t).fix(fix.Options{}, rivals(jealous, onlyOneAndTwo, fourAndFive, honest)).want(fix.Fixed, "fixer-2", 4)
	run.wantIn("verdict.md", "do not fit together", "fixer-1-test.patch")
	if want := []string{"add.sh", "tests/four_test.sh"}; !slices.Equal(run.Files, want) {
		t.Errorf("the patch has %v", run.Files)
	}
}
