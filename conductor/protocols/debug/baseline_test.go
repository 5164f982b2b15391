package debug_test

import (
	"strings"
	"testing"

	"conduct/fixtures/repo"
)

func TestThePlanSaysWhenNoFixCanBeProved(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		files   repo.Files
		include string
	}{
		"a withheld test": {repo.Files{"conduct.toml": "withhold = ['test/old.test.js']"}, "test/old.test.js"},
		"an ignored file": {repo.Files{".gitignore": "version.js", "version.js": "", "setup.js": "require('./version')"}, "version.js"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newAdderFixture(t, c.files)
			suite := "if [ -f setup.js ]; then node setup.js || exit 1; fi; node --test"
			s.script("add.js", []try{honestTest}, []try{honestFix})
			run, fix := s.debug(1, "--test", suite)
			s.wantIn(strings.Join(run.Notes, "\n"), "No fix can be proved", "--include "+c.include)
			s.wantIn(strings.Join(fix.Rejections, "\n"), "--include "+c.include)
			if c.files["setup.js"] != "" {
				s.wantIn(run.Stderr, "suite output", "Cannot find module './version'")
			}
			if last := run.Calls[len(run.Calls)-1]; run.Outcome != "unproven" || last.Step != "synthesize" {
				t.Errorf("%s, after %+v", run.Outcome, last)
			}
			run, _ = s.debug(0, "--test", suite, "--include", c.include)
			if strings.Contains(repo.Text(t, run.Dir, "journal.jsonl"), "proof/baseline/suite") {
				t.Error("the suite ran a second time on the unchanged code")
			}
		})
	}
}

func TestAResumedProofNeverTestsOtherCode(t *testing.T) {
	s := newAdderFixture(t, nil)
	s.script("add.js", []try{honestTest}, []try{honestFix})
	s.debug(3, "--test", "node --test", "--max-calls", "1")
	s.Conduct("clean", "--all").WantExit(0)
	s.Project.Remove("test/old.test.js")
	run := s.Conduct("resume", "last", "--max-calls", "30")
	run.WantExit(4)
	s.wantIn(run.Stderr, "not the same as at its start")
}
