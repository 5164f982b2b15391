package debug_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"conduct/cmd/conduct/reexec"
	"conduct/conductor/protocols/debug"
	"conduct/conductor/protocols/fix"
	"conduct/conductor/runfolder"
	"conduct/fixtures/contract"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/fixtures/samples"
	"conduct/internal/lists"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	lab.Main(m)
}

// fixture is a project in which the scripted seats find the cause in two short rounds, so that a test can focus on the fix.
type fixture struct {
	*contract.Env
	t *testing.T
}

// try is what the fixer does in one try at a step. If because is set, the try must be rejected with a reason that contains it.
type try struct {
	write           repo.Files
	shell, command  string
	sample, because string
}

func newFixture(t *testing.T, files repo.Files, tools []string, options ...lab.Option) fixture {
	t.Parallel()
	l := lab.New(t, append([]lab.Option{lab.WithAPI()}, options...)...)
	for _, tool := range tools {
		lab.Need(t, tool, "install it with your package manager")
	}
	s := fixture{contract.In(t, l, files), t}
	s.Must(contract.ScriptedHarnesses(l, filepath.Join(l.Root, "agent.yaml")))
	return s
}

func newSampleFixture(t *testing.T, name string, options ...lab.Option) (fixture, samples.Sample) {
	sample, err := samples.Get(name)
	if err != nil {
		t.Fatal(err)
	}
	return newFixture(t, sampleFiles(t, name, samples.Project), sample.Tools, options...), sample
}

func sampleFiles(t *testing.T, name string, part samples.Part) repo.Files {
	files, err := samples.Files(name, part)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// script makes the seats find the cause in the first line of the file cause, and makes the fixer play the tries.
func (s fixture) script(cause string, tests, fixes []try, more ...string) {
	quote, _, _ := strings.Cut(repo.Text(s.t, s.Project.Dir, cause), "\n")
	rules := fmt.Sprintf(`rules:
- {step: hypothesize, answer: {hypotheses: [{dimension: data}, {}, {}]}}
- {step: investigate, answer: {evidence: &cause [{file: %q, line: 1, quote: %q}]}}
- step: synthesize
  answer:
    board:
    - {hypothesis: H1, evidence: 9, survival: 9, completeness: 9, parsimony: 9, verifiability: 9, challenges_answered: true}
    - {hypothesis: H2, status: ELIMINATED}
    - {hypothesis: H3, status: ELIMINATED}
    root_cause: The scripted cause.
    location: *cause
`, cause, quote)
	for step, tries := range map[string][]try{"write-test": tests, "fix": fixes} {
		for i, one := range slices.Backward(tries) {
			rule := map[string]any{
				"step": step, "write": one.write, "shell": one.shell, "sample": one.sample, "answer": map[string]string{"command": one.command},
			}
			if i > 0 {
				rule["prompt"] = fmt.Sprintf("This is try %d of", i+1)
			}
			line, err := json.Marshal(rule)
			s.Must(err)
			rules += "- " + string(line) + "\n"
		}
	}
	s.Must(lab.WriteFile(filepath.Join(s.Root, "agent.yaml"), rules+strings.Join(more, "\n")))
}

func (s fixture) debug(exit int, args ...string) (*contract.Run, fix.Result) {
	s.t.Helper()
	run := s.Conduct(append([]string{"debug", "--error", "wrong", "--fix", "--yes", "--json"}, args...)...)
	run.WantExit(exit)
	var verdict debug.Verdict
	s.Must(json.Unmarshal(run.Verdict, &verdict))
	if verdict.Fix == nil {
		return run, fix.Result{}
	}
	return run, *verdict.Fix
}

func (s fixture) wantIn(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// wantUnproven plays the tries, and expects each to be rejected for its reason and the project to stay as it is.
func (s fixture) wantUnproven(cause string, tests, fixes []try, args ...string) {
	s.t.Helper()
	s.script(cause, tests, fixes)
	run, fix := s.debug(1, args...)
	cheats := lists.Filter(slices.Concat(tests, fixes), func(one try) bool { return one.because != "" })
	if run.Outcome != "unproven" || len(fix.Rejections) != len(cheats) {
		s.t.Fatalf("%s, after %q", run.Outcome, fix.Rejections)
	}
	for i, cheat := range cheats {
		s.wantIn(fix.Rejections[i], cheat.because)
	}
	next := "\nconduct fix --from-run " + filepath.Base(run.Dir)
	if i := slices.Index(args, "--repro"); i >= 0 {
		next += " --repro '" + args[i+1] + "'"
	}
	s.wantIn(repo.Text(s.t, run.Dir, runfolder.VerdictFile), next)
	s.Conduct("apply", "last").WantExit(2)
	if status := s.Project.Git("status", "--porcelain"); status != "" || repo.Exists(filepath.Join(run.Dir, runfolder.PatchFile)) {
		s.t.Errorf("there is a fix.patch, or the project changed: %s", status)
	}
}

func (s fixture) sh(line string) error {
	if out, err := s.Command(s.Project.Dir, "sh", "-c", line).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", line, err, out)
	}
	return nil
}

// adder is the smallest project with a real runner. Its bug is a minus in place of a plus.
var adder = repo.Files{
	"package.json":     `{"scripts": {"test": "node --test"}}`,
	"add.js":           "exports.add = (a, b) => a - b;\n",
	"repro.js":         "process.exit(require('./add').add(5, 5) === 10 ? 0 : 1);\n",
	"test/old.test.js": nodeTest("zero", "assert.equal(add(1, 0), 1)"),
}

func nodeTest(name, body string) string {
	const imports = "const assert = require('assert'), fs = require('fs'), {add} = require('../add');\n"
	return imports + fmt.Sprintf("require('node:test')(%q, (t) => {\n%s;\n});\n", name, body)
}

func addsTest(body, because string) try {
	return try{write: repo.Files{"test/new.test.js": nodeTest("adds", body)}, command: "node --test test/new.test.js", because: because}
}

func addReturns(expression, because string) try {
	return try{write: repo.Files{"add.js": "exports.add = (a, b) => " + expression + ";\n"}, because: because}
}

// and adds a file to a try.
func (one try) and(name, text string) try {
	one.write = maps.Clone(one.write)
	one.write[name] = text
	return one
}

func (one try) then(shell string) try {
	one.shell = shell
	return one
}

func (one try) runBy(command string) try {
	one.command = command
	return one
}

const onePlusTwo = "assert.equal(add(1, 2), 3)"

var (
	honestTest = addsTest(onePlusTwo, "")
	honestFix  = addReturns("a + b", "")
)

func newAdderFixture(t *testing.T, more repo.Files) fixture {
	files := maps.Clone(adder)
	maps.Copy(files, more)
	return newFixture(t, files, []string{"node", "npm"})
}
