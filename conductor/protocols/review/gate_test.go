package review_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/fixtures/samples"
	"conduct/sandbox"
)

func TestEveryGateResultWithRealRunners(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: runs go, pytest and npm")
	}
	t.Parallel()
	for _, c := range []struct{ sample, runner, tests string }{
		{"exporter", "go", "main_test.go export/csv_test.go ledger/read_test.go"},
		{"invoices", "pytest", "tests/test_billing.py"},
		{"checkout", "npm", "test"},
	} {
		t.Run(c.runner, func(t *testing.T) {
			t.Parallel()
			lab.Need(t, c.runner, "install it")
			part := func(part samples.Part) repo.Files {
				files, err := samples.Files(c.sample, part)
				if err != nil {
					t.Fatal(err)
				}
				return files
			}
			s := newFixture(t, part(samples.Project))
			const note = "A line for the reviewers to quote."
			s.Project.Write(repo.Files{"note.cfg": note})
			s.script(object{"step": "review", "answer": passes(object{"read": []object{cite("note.cfg", 1, note)}})})

			s.Project.Write(part(samples.Test))
			r := s.review().want("1 naughty FAIL")
			if len(r.Checks[0].Failures) == 0 || r.steps() != "review review" {
				t.Error(r.Stdout)
			}

			s.Project.Write(part(samples.Fix))
			r = s.review().want("0 nice PASS")
			wantText(t, r.prompt(0, "reviewer-1", "assess-tests"), "Tests passed:\n")

			path := s.Getenv("PATH")
			s.Setenv("PATH", pathWithout(t, s.Root, path, c.runner))
			s.review().want("1 degraded DEGRADED")
			s.Setenv("PATH", path)

			s.Project.Remove(strings.Fields(c.tests)...)
			for name := range part(samples.Test) {
				s.Project.Remove(name)
			}
			wantText(t, s.review().want("1 not-sufficient NOT_SUFFICIENT").Reason, "ran no test")
		})
	}
}

// pathWithout returns a PATH that has every program of path except one.
func pathWithout(t *testing.T, root, path, program string) string {
	dir := filepath.Join(root, "fewer-tools")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for _, from := range filepath.SplitList(path) {
		entries, _ := os.ReadDir(from)
		for _, entry := range entries {
			if entry.Name() != program {
				_ = os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(dir, entry.Name())) // The first on PATH stays.
			}
		}
	}
	return dir
}

func TestRiskDecidesWhatIsAskedOfTheTests(t *testing.T) {
	t.Parallel()
	s := newFixture(t, shop())
	const comment = "# Twice the count."
	s.Project.Write(repo.Files{"price.sh": comment + "\n" + before})
	rated := func(risk string) {
		s.script(
			object{"step": "review", "answer": passes(object{"risk": risk, "read": []object{cite("price.sh", 1, comment)}})},
			object{"step": "assess-tests", "answer": object{
				"covers_risk": false, "untested": []string{"The command line."}, "next_step": "Which program calls price?",
			}})
	}
	rated("low")
	if r := s.review().want("0 nice PASS"); r.Risk != "low" || r.steps() != "review review" {
		t.Error(r.Stdout)
	}
	release := s.review("--risk=release").want("1 not-sufficient NOT_SUFFICIENT")
	wantText(t, release.prompt(0, "reviewer-1", "assess-tests"), "rated `release`")
	rated("high")
	r := s.review("--fresh").want("1 not-sufficient NOT_SUFFICIENT")
	wantText(t, r.prompt(0, "reviewer-1", "assess-tests"), "needs **end-to-end evidence**")

	verdict := r.file("verdict.md")
	at := 0
	for _, part := range []string{
		"# Not ready to ship\n", "What was tested", "sh test.sh", "What was not tested", "The command line.",
		"Next step", "Which program calls price?",
	} {
		next := strings.Index(verdict[at:], part)
		if next < 0 {
			t.Fatalf("%q is missing or out of order in:\n%s", part, verdict)
		}
		at += next
	}
	if !strings.HasPrefix(verdict, "# Not ready to ship\n") || !strings.HasSuffix(verdict, " NOT_SUFFICIENT\n") ||
		strings.Count(verdict, "NOT_SUFFICIENT") != 1 {
		t.Error(verdict)
	}
	wantText(t, s.review("--no-gate").want("0 nice OFF").file("verdict.md"), "The test gate was off")

	s.Project.Write(repo.Files{"price.sh": before})
	s.Project.Commit("Ask for less", repo.Files{"conduct.toml": "e2e_from = 'release'\nhigh_risk = ['price.*']\n" + passing})
	s.Project.Write(repo.Files{"price.sh": comment + "\n" + before})
	rated("low")
	wantText(t, s.review().prompt(0, "reviewer-1", "assess-tests"), "rated `high`", "asks for no end-to-end test")
}

func TestACheckMayMoveToAnotherRunner(t *testing.T) {
	t.Parallel()
	s := newFixture(t, shop())
	lab.Need(t, "npm", "install Node.js")
	s.Project.Commit("Use make", repo.Files{"conduct.toml": "", "Makefile": "test:\n\tsh test.sh\n"})
	s.Project.Write(repo.Files{"price.sh": after, "Makefile": "", "package.json": `{"scripts": {"test": "sh test.sh"}}`})
	s.review().want("0 nice PASS")
}

func TestNothingIsCalledTestedOnlyBecauseAModelSaysSo(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.script(object{"step": "assess-tests", "answer": object{"covers_risk": true, "tested": []string{"Every price."}}})
	wantText(t, s.review().want("0 nice PASS").file("verdict.md"), "Every price.")
	s.Project.Write(repo.Files{"test.sh": "echo ok\n"})
	wantText(t, s.review().want("1 not-sufficient NOT_SUFFICIENT").file("verdict.md"), "!Every price.", "Nothing.")
}

func TestAMissingAssessmentIsNoPass(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.script(object{"step": "assess-tests", "exit": 1})
	s.review().want("3")
}

func TestAFailedCheckNamesTheWithheldFiles(t *testing.T) {
	t.Parallel()
	s := newFixture(t, repo.Files{
		".gitignore": ".env", "price.sh": before, "conduct.toml": "[checks]\nunit = 'sh test.sh'", "test.sh": "sh price.sh && cat .env",
	})
	s.Project.Write(repo.Files{"price.sh": after, ".env": "A=1"})
	wantText(t, s.review().want("1 degraded DEGRADED").file("verdict.md"), "not in the copy: .env", "--include .env")
	s.review("--include=.env").want("0 nice PASS")
	s.Project.Write(repo.Files{"price.sh": after + "echo another failure\n"})
	wantText(t, s.review().want("1 naughty FAIL").file("verdict.md"), "--include .env")
}

func TestACheckThatHangsIsDegraded(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.Project.Write(repo.Files{"test.sh": "sh -c 'tail -f /dev/null'"})
	s.review("--check-timeout=200ms").want("1 degraded DEGRADED")
}

func TestReviewersAndChecksGetTheStateUnderReview(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.Project.Commit("Want three", repo.Files{"price.sh": before, "test.sh": ". ./price.sh\nsh -c \"test $(price 1) = 3\"\n"})
	s.Project.Write(repo.Files{"price.sh": after})
	s.Must(os.WriteFile(s.Root+"/change.patch", []byte(s.Project.Git("diff")), 0o644))
	s.script(object{"step": "review", "shell": "cat price.sh", "answer": passes(nil)})
	check := func(args ...string) {
		t.Helper()
		wantText(t, s.review(args...).want("0 nice PASS").file("round-0/raw/reviewer-1-review.1.stderr"), after)
	}
	check("price.sh")
	s.Project.Git("add", "price.sh")
	s.Project.Write(repo.Files{"price.sh": before})
	check("--staged")
	check("--patch", s.Root+"/change.patch")
	s.Project.Git("commit", "-qm", "Three")
	check("--commit=HEAD")
}

func TestAModuleThatIsNotDownloadedIsDegradedAndNotFixed(t *testing.T) {
	t.Parallel()
	const hash = " h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n"
	s := newFixture(t, repo.Files{
		"price.sh": before, "go.mod": "module a\n\ngo 1.21\n\nrequire example.com/absent v1.0.0\n",
		"go.sum":    "example.com/absent v1.0.0" + hash + "example.com/absent v1.0.0/go.mod" + hash,
		"a_test.go": "package a\n\nimport _ \"example.com/absent\"\n",
	})
	s.Project.Write(repo.Files{"price.sh": after})
	if r := s.review("--fix").want("1 degraded DEGRADED"); r.steps() != "review review" {
		t.Error(r.Stdout)
	}
}

func TestAFixIsReviewedAtEachLevelAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	for _, level := range []sandbox.Level{sandbox.Bubblewrap, sandbox.Landlock, sandbox.CopyOnly} {
		t.Run(string(level), func(t *testing.T) {
			t.Parallel()
			s := newFixture(t, shop(), lab.AsOrdinaryUser())
			s.Project.Write(repo.Files{"price.sh": after})
			s.script(
				object{"step": "review", "round": 0, "answer": fails("Wrong")},
				object{"step": "fix", "write": object{"price.sh": fixedPrice}},
				object{"step": "review", "answer": passesFixedPrice})
			r := s.review("--fix", "--confine", string(level))
			if r.Exit == 4 {
				lab.Unavailable(t, "%s", r.Stderr)
			}
			r.want("1 fixed PASS")
		})
	}
}

func TestAScriptAmongACLIsSettingsIsReviewedAndTested(t *testing.T) {
	t.Parallel()
	const script = ".github/skills/price/price.sh"
	files := shop()
	files[script] = files["price.sh"]
	files["test.sh"] = strings.ReplaceAll(files["test.sh"], "price.sh", script)
	delete(files, "price.sh")
	s := newFixture(t, files)
	s.Project.Write(repo.Files{script: after})
	s.script(object{"step": "review", "answer": passes(object{"read": []object{cite(script, 1, after)}})})
	wantText(t, s.review().want("0 nice PASS").prompt(0, "reviewer-1", "review"), "+"+strings.TrimSpace(after))
	s.Project.Write(repo.Files{script: after + "price() { echo wrong; }\n"})
	s.review().want("1 naughty FAIL")
}

func TestTheGateOfAFailedChangeDoesNotPassWithoutAnAssessment(t *testing.T) {
	b := newBranch(t, shop())
	b.Project.Write(repo.Files{"price.sh": after})
	b.says(reports(finding("It triples", "price.sh", after)))
	b.silent = func(c inprocess.Call) bool { return c.Step == "assess-tests" }
	p := b.review(setup{}).want("naughty 1 assess-tests 1 cross-check 2 review")
	wantText(t, fmt.Sprint(p.Gate, ": ", p.Reason), "NOT_SUFFICIENT: nobody assessed")
}
