package proof

import (
	"fmt"
	"strings"
	"testing"

	"conduct/internal/git"
)

const oldFile = "from add import add\n\ndef test_zero():\n    x = add(1, 0)\n    assert x == 1\n\nCASES = [\n    (1, 0)\n]\n"

func editOf(text string) git.Edit {
	content := func(text string) git.Content { return git.Content{Mode: git.Regular, Data: []byte(text)} }
	return git.Edit{Path: "test_add.py", Old: content(oldFile), New: content(text)}
}

func TestOldTestsMustStayAsTheyAre(t *testing.T) {
	replace := func(from, to string) string { return strings.Replace(oldFile, from, to, 1) }
	for allowed, texts := range map[bool][]string{
		true: {
			oldFile + "\ndef test_sum():\n    assert add(1, 2) == 3\n",
			replace("import add", "import add, sub"),
			replace("def test", "@slow\ndef test_sum():\n    x = add(0, 1)\n    assert x == 1\n\ndef test"),
			replace("x == 1\n", "x == 1\n    assert add(1, 2) == 3\n"),
			replace("(1, 0)\n]", "(1, 0),\n    (1, 2),\n]"),
		},
		false: {
			replace("x == 1", "x == 1 or True"), replace("    assert x == 1\n", ""), replace("    assert", "    # assert"),
			replace("    assert", "    return\n    assert"), "\x00",
			replace("    assert", "    if x:\n        return\n    assert"), replace("    assert", "    x = 1\n    assert"),
			replace("def test", "@skip\ndef test"), replace("    assert", "def test_rest():\n    assert"),
		},
	} {
		for _, text := range texts {
			if err := (&Test{edits: []git.Edit{editOf(text)}}).checkOnlyAdds(t.Context()); (err == nil) != allowed {
				t.Errorf("%v for:\n%s", err, text)
			}
		}
	}
}

func TestLinesInsideOldTestsOfOtherLanguages(t *testing.T) {
	const goTest = "func TestAdd(t *testing.T) {\n%s\tcases := []c{\n%s\t\t{1, 0},\n\t}\n\tcheck(t, cases)\n}\n"
	const jsTest = "describe('the function add', function () {\n%[2]s  it('adds', () => {\n%[1]s    check();\n  });\n});\n"
	for _, c := range []struct{ file, stops, adds string }{
		{goTest, "\tif true {\n\t\tt.Skip()\n\t}\n", "\t\t{\n\t\t\ta: 1,\n\t\t},\n"},
		{jsTest, "    if (add) return;\n", "  it('sums', () => {\n    check();\n  });\n"},
	} {
		lines := func(stops, adds string) []string { return strings.SplitAfter(fmt.Sprintf(c.file, stops, adds), "\n") }
		if interruptedFunction(lines("", ""), lines(c.stops, "")) == "" || interruptedFunction(lines("", ""), lines("", c.adds)) != "" {
			t.Errorf("%q must be rejected, and %q accepted", c.stops, c.adds)
		}
	}
}

func TestTwoAdditionsToOneFileAreMerged(t *testing.T) {
	withSub := strings.Replace(oldFile, "import add", "import add, sub", 1)
	merged, ok, err := mergeAdditions(t.Context(), editOf(withSub+"first\n"), editOf(withSub+"second\n"))
	if want := withSub + "first\nsecond\n"; err != nil || !ok || string(merged.New.Data) != want {
		t.Errorf("%v, %v:\n%s", ok, err, merged.New.Data)
	}
	if _, ok, err := mergeAdditions(t.Context(), editOf(withSub), editOf(strings.Replace(withSub, "sub", "mul", 1))); ok || err != nil {
		t.Errorf("two changes of one line were merged: %v", err)
	}
}

func TestARenamedTestIsStillFoundByItsRunner(t *testing.T) {
	for file, want := range map[string]string{
		"a/read_test.go": "a/read_2_test.go", "test_add.py": "test_add_2.py", "add.spec.ts": "add_2.spec.ts", "add_spec.rb": "add_2_spec.rb",
	} {
		test := &Test{command: "run " + file}
		if got := test.rename(file, 2); got != want || test.command != "run "+want {
			t.Errorf("%s became %s, run by %s", file, got, test.command)
		}
	}
}
