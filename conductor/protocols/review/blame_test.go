package review_test

import (
	"maps"
	"strings"
	"testing"

	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
)

// tapScript returns a check that prints these results as TAP. In a result, a colon starts the message of a failure.
func tapScript(results ...string) string {
	script := "sh price.sh || exit; echo 'TAP version 13' | cat\n"
	for _, result := range results {
		point, message, fails := strings.Cut(result, ":")
		script += "echo '" + point + "'\n"
		if fails {
			script += "printf '  ---\\n  error: %s\\n  ...\\n' \"" + message + "\"\n"
		}
	}
	return script
}

func TestTheOldSideShowsWhatAChangeIsToBlameFor(t *testing.T) {
	lab.Slow(t)
	const (
		passing  = "ok - passes"
		noKey    = ": tls.key not found"
		neverRan = "sh price.sh; echo ImportError: no driver; exit 2\n"
		degraded = "degraded 2 review"
		naughty  = "naughty 2 review"
		assessed = " 1 assess-tests 2 review"
	)
	tests := func(script string) repo.Files { return repo.Files{"test.sh": script} }
	withLint := func(script string) repo.Files {
		return repo.Files{"test.sh": script, "conduct.toml": "[checks]\nunit = 'sh test.sh'\nlint = 'expr 0'\n"}
	}
	for name, c := range map[string]struct {
		old, change repo.Files
		end         string
	}{
		"a test that is now skipped": {
			tests(tapScript(passing, "ok - b")), tests(tapScript(passing, "ok - b # SKIP")), "not-sufficient" + assessed,
		},
		"a test that was always skipped": {tests(tapScript(passing, "ok - b # SKIP")), nil, "nice" + assessed},
		"a message that varies":          {tests(tapScript("not ok - a: $(od -N8 -An -tu4 /dev/urandom)")), nil, degraded},
		"a new test that lacks a file": {
			tests(tapScript("not ok - a" + noKey)), tests(tapScript("not ok - a"+noKey, "not ok - b"+noKey)), degraded,
		},
		"an old test that now lacks a file": {
			tests(tapScript("not ok - a"+noKey, "ok - b")), tests(tapScript("not ok - a"+noKey, "not ok - b"+noKey)), naughty,
		},
		"code that never loaded, and its linter": {withLint(neverRan), nil, degraded},
		"another error while loading":            {tests(neverRan), tests(strings.Replace(neverRan, "driver", "price", 1)), naughty},
		"a linter with only an exit code":        {withLint(tapScript(passing)), nil, naughty},
	} {
		t.Run(name, func(t *testing.T) {
			files := shop()
			files["tls.key"] = "HIDDEN"
			maps.Copy(files, c.old)
			b := newBranch(t, files)
			b.Project.Write(c.change)
			b.Project.Write(repo.Files{"price.sh": after})
			b.review(setup{}).want(c.end)
		})
	}
}

func TestAChangeOfTestsAloneMaySkipOne(t *testing.T) {
	files := shop()
	files["conduct.toml"] = "[checks]\nunit = 'sh tests/all.sh'\n"
	files["tests/all.sh"] = tapScript("ok - a", "ok - b")
	b := newBranch(t, files)
	b.Project.Write(repo.Files{"tests/all.sh": tapScript("ok - a", "ok - b # SKIP")})
	b.review(setup{}).want("nice 1 assess-tests 2 review")
}

func TestAPartThatNeverHadTestsOrIsDeletedDoesNotHoldBackAChange(t *testing.T) {
	lab.Slow(t)
	const assessed = " 1 assess-tests 2 review"
	part := func(dir, script string) repo.Files {
		return repo.Files{dir + "/Makefile": "test:\n\tsh test.sh\n", dir + "/test.sh": script, dir + "/price.sh": before}
	}
	files := part("a", tapScript("ok - a"))
	maps.Copy(files, part("b", "echo no tests here\n"))
	maps.Copy(files, part("c", tapScript("ok - c")))
	b := newBranch(t, files)
	b.Project.Write(repo.Files{"a/price.sh": after, "b/notes.md": "Nothing to test.\n"})
	b.Project.Remove("c")
	b.review(setup{}).want("nice" + assessed)

	b.Project.Write(part("c", "echo no tests here\n"))
	b.review(setup{}).want("not-sufficient" + assessed)
}
