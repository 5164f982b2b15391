package review_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"conduct/conductor/reach"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
)

// tapShop is a shop whose check prints TAP. Each of tests is "name count price".
func tapShop(tests ...string) repo.Files {
	files := shop()
	files["test.sh"] = tapTests(tests...)
	return files
}

func tapTests(tests ...string) string {
	script := fmt.Sprintf(`echo 'TAP version 13'; echo 1..%d
check() {
  got=$(sh -c ". ./price.sh; price $3")
  if [ "$got" = "$4" ]; then echo "ok $1 - $2"; return; fi
  printf 'not ok %%s - %%s\n  ---\n  error: got %%s\n  ...\n' "$1" "$2" "$got"; code=1
}
`, len(tests))
	for i, test := range tests {
		script += fmt.Sprintln("check", i+1, test)
	}
	return script + "exit ${code:-0}\n"
}

// commands returns the keys of the commands that a run started.
func (r reviewRun) commands() string {
	var keys []string
	for line := range strings.Lines(r.file("journal.jsonl")) {
		if _, rest, ok := strings.Cut(line, `"key":"`); ok && strings.Contains(line, `"command"`) {
			key, _, _ := strings.Cut(rest, "/")
			keys = append(keys, key)
		}
	}
	return strings.Join(keys, " ")
}

func TestAChangeThatNoTestLoadsIsNotSufficient(t *testing.T) {
	t.Parallel()
	files := shop()
	files["installed.sh"] = before
	files["test.sh"] = strings.Replace(files["test.sh"], "price.sh", "installed.sh", 1)
	s := newFixture(t, files)
	s.Project.Write(repo.Files{"price.sh": after, "Dockerfile": "FROM scratch\n"})
	r := s.review().want("1 not-sufficient NOT_SUFFICIENT")
	wantText(t, r.Reason+r.NextStep, "no test loads price.sh", "installed or built copy")
	wantText(t, r.prompt(0, "reviewer-1", "assess-tests"), "Loaded by no test: price.sh", "Unchecked: Dockerfile")

	const comment = "# Twice the count."
	s.Project.Remove("Dockerfile")
	s.Project.Write(repo.Files{"price.sh": comment + "\n" + before})
	for risk, end := range map[string]string{"low": "0 nice PASS", "medium": "1 not-sufficient NOT_SUFFICIENT"} {
		s.script(object{"step": "review", "answer": passes(object{"risk": risk, "read": []object{cite("price.sh", 1, comment)}})})
		s.review("--fresh").want(end)
	}
}

func TestReachWithRealRunners(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: runs go, pytest, cargo and npm")
	}
	t.Parallel()
	for runner, c := range map[string]struct {
		files        repo.Files
		used, unused string
		line         string
	}{
		"go": {repo.Files{
			"go.mod": "module m\n\ngo 1.21\n", "a/a.go": "package a\n", "b/b.go": "package b\n",
			"a/a_test.go": "package a\n\nimport \"testing\"\n\nfunc TestA(*testing.T) {}\n",
		}, "a/a.go", "b/b.go", "var Price = 3\n"},
		"pytest": {repo.Files{
			"pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n", "a/a.py": "", "b/b.py": "",
			"tests/conftest.py": "import a.a\n", "tests/test_a.py": "def test_a(): pass\n",
		}, "a/a.py", "b/b.py", "price = 3\n"},
		"cargo": {repo.Files{
			"Cargo.toml":   "[workspace]\nmembers = ['a', 'b']\n",
			"a/Cargo.toml": "[package]\nname = 'a'\nedition = '2024'\n[lib]\ndoctest = false\n", "a/src/lib.rs": "",
			"b/Cargo.toml": "[package]\nname = 'b'\nedition = '2015'\n[lib]\ndoctest = false\n", "b/src/lib.rs": "",
			"a/tests/a.rs": "#[test]\nfn price() { assert_eq!(a::PRICE, 3) }\n",
		}, "a/src/lib.rs", "b/src/lib.rs", "pub const PRICE: u8 = 3;\n"},
		"npm": {repo.Files{
			"package.json": `{"scripts": {"test": "node --check b/b.js && node --test"}}`, "a/a.js": "", "b/b.js": "", "b/package.json": "{}",
			"a.test.js": "require('./a/a'); require('node:test')('a', () => {});\n",
		}, "a/a.js", "b/b.js", "exports.price = 3;\n"},
	} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			lab.Need(t, runner, "install it")
			s := newFixture(t, c.files, lab.WithRust())
			s.Project.Write(repo.Files{c.used: c.files[c.used] + c.line, c.unused: c.files[c.unused] + c.line})
			s.script(object{"step": "review", "answer": passes(object{"read": []object{cite(c.used, 1, c.line)}})})
			r := s.review().want("1 not-sufficient NOT_SUFFICIENT")
			if len(r.Reach) != 2 || r.Reach[0].Status != reach.Loaded || r.Reach[1].Status != reach.NotLoaded {
				t.Error(r.Reach)
			}
		})
	}
}

func TestTheNewTestsRunOnTheOldCode(t *testing.T) {
	t.Parallel()
	s := newFixture(t, tapShop("zero 0 0"))
	s.Project.Write(repo.Files{"price.sh": after})
	if r := s.review().want("0 nice PASS"); r.commands() != "check unloadable" || r.WithoutChange.Ran {
		t.Error(r.commands(), r.WithoutChange)
	}
	for test, fact := range map[string]string{"one 1 3": "1 test fails without this change: one", "none 0 0": "No test fails without"} {
		s.Project.Write(repo.Files{"test.sh": tapTests("zero 0 0", test)})
		r := s.review().want("0 nice PASS")
		wantText(t, r.prompt(0, "reviewer-1", "assess-tests"), fact, "Loaded by the tests: price.sh")
		wantText(t, r.file("verdict.md"), fact)
	}
}

func TestOnlyTheSameFailuresOnTheOldSideExcuseAChange(t *testing.T) {
	t.Parallel()
	exitCode := shop()
	exitCode["test.sh"] = "sh price.sh; exit 1"
	for name, c := range map[string]struct {
		old, change repo.Files
		end, says   string
	}{
		"the same":        {tapShop("old 0 9"), nil, "1 degraded DEGRADED", "the change is not the cause"},
		"another message": {tapShop("old 1 9"), nil, "1 naughty FAIL", "not in the same way"},
		"one more":        {tapShop("old 0 9", "one 1 2"), nil, "1 naughty FAIL", "not in the same way"},
		"a new test":      {tapShop("old 0 9"), repo.Files{"test.sh": tapTests("old 0 9", "new 0 9")}, "1 naughty FAIL", "not in the same way"},
		"no old failure":  {tapShop("one 1 2"), nil, "1 naughty FAIL", "passes on the old side"},
		"an exit code":    {exitCode, nil, "1 naughty FAIL", "fails on the old side too, but with only an exit code"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newFixture(t, c.old)
			s.Project.Write(c.change)
			s.Project.Write(repo.Files{"price.sh": after})
			r := s.review(fmt.Sprint("--fix=", name == "the same")).want(c.end)
			wantText(t, r.file("verdict.md"), c.says)
			want := "check old-side"
			if name == "another message" {
				want += " old-side"
			}
			if r.steps() != "review review" || r.commands() != want {
				t.Error(r.steps(), r.commands())
			}
		})
	}
}

func TestWithOnlyAnExitCodeOnlyAFileThatIsNotFoundExcusesAChange(t *testing.T) {
	t.Parallel()
	for script, end := range map[string]string{
		"sh price.sh; cat tls.key":                         "1 degraded DEGRADED",
		"sh price.sh; echo Using tls.key; exit 1":          "1 naughty FAIL",
		". ./price.sh; echo got $(price 1).5; cat tls.key": "1 naughty FAIL",
	} {
		files := shop()
		maps.Copy(files, repo.Files{"tls.key": "HIDDEN", "test.sh": script})
		s := newFixture(t, files)
		s.Project.Write(repo.Files{"price.sh": after})
		s.review().want(end)
	}
}

func TestTheOldSideHasTheOldAgentFiles(t *testing.T) {
	t.Parallel()
	files := shop()
	maps.Copy(files, repo.Files{".claude/tool.sh": "true\n", "test.sh": "sh -n .claude/tool.sh"})
	s := newFixture(t, files)
	s.Project.Write(repo.Files{"price.sh": after, ".claude/tool.sh": ")\n"})
	wantText(t, s.review().want("1 naughty FAIL").NextStep, "passes on the old side")
}

func TestAWithheldTestIsNoPass(t *testing.T) {
	t.Parallel()
	files := shop()
	maps.Copy(files, repo.Files{"tests/tls.sh": "HIDDEN", "conduct.toml": "withhold = ['tests/tls.sh']\n" + passing})
	s := newFixture(t, files)
	s.Project.Write(repo.Files{"price.sh": after})
	wantText(t, s.review().want("1 not-sufficient NOT_SUFFICIENT").NextStep, "--include tests/tls.sh")
	s.review("--include", "tests/tls.sh").want("0 nice PASS")
}

func TestTheAssessorGetsTheNearestTestsFirstAndAllInAFile(t *testing.T) {
	t.Parallel()
	s := newFixture(t, shop())
	s.Project.Commit("Many tests", repo.Files{"test.sh": `. ./price.sh; sh -c true; echo 'TAP version 13'; echo 1..3001
seq 1500 | sed 's/.*/ok & - some_other_test_&/'; echo 'ok 1501 - test_price.triples'
seq 1502 3001 | sed 's/.*/ok & - some_other_test_&/'`})
	s.Project.Write(repo.Files{"price.sh": after})
	s.script(object{"step": "assess-tests", "shell": "grep -c ^passed .conduct-brief/tests.txt", "answer": object{"covers_risk": true}})
	r := s.review().want("0 nice PASS")
	wantText(t, r.prompt(0, "reviewer-1", "assess-tests"), "Tests passed:\ntest_price.triples\n", "more are in .conduct-brief/tests.txt")
	wantText(t, r.file("round-0/raw/reviewer-1-assess-tests.1.stderr"), "3001")
}

func TestAResumedReviewNeverTestsOtherCode(t *testing.T) {
	t.Parallel()
	s := newFixture(t, tapShop("zero 0 0"))
	s.Project.Git("branch", "older")
	s.Project.Commit("Test more", repo.Files{"test.sh": tapTests("one 1 2")})
	s.Project.Git("checkout", "-qb", "topic")
	s.Project.Commit("Raise the price", repo.Files{"price.sh": after})
	s.script(object{"step": "review", "exit": 1})
	s.review("--base=main").want("3")
	s.script()
	s.Conduct("clean", "--all").WantExit(0)
	s.Project.Git("checkout", "-q", "older")
	refused := s.Conduct("resume", "--retry-failed")
	refused.WantExit(4)
	wantText(t, refused.Stderr, "not the same as at its start")
	s.Project.Git("checkout", "-q", "topic")
	s.Project.Write(repo.Files{".claude/tool.sh": "true\n"})
	s.Conduct("resume").WantExit(4)
	s.Project.Remove(".claude")
	s.parse(s.Conduct("resume", "--json")).want("1 naughty FAIL")
}
