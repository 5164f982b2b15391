package fix_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"conduct/cmd/conduct/reexec"
	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/protocols/fix"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/lists"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	lab.Main(m)
}

// adder is a project whose tests are shell scripts, which start quickly. Its bug is a minus in place of a plus.
var adder = repo.Files{
	"add.sh":            "add() { echo $(($1 - $2)); }\n",
	"tests/old_test.sh": ". ./add.sh\n[ \"$(add 1 0)\" = 1 ] || exit 1\n",
	"conduct.toml":      "[checks]\nunit = 'sh tests/old_test.sh'\n",
}

// move is what a seat does in one call: a shell line in its copy, and its answer.
type move struct{ shell, answer string }

func writes(file, text string) string { return fmt.Sprintf("cat > %s <<'END'\n%s\nEND\n", file, text) }

func runBy(command string) string { return fmt.Sprintf("{command: %q, summary: A test.}", command) }

// tests writes a test that expects add to print sum, and that says so if it fails.
func tests(name string, a, b, sum int) move {
	file := "tests/" + name + "_test.sh"
	text := fmt.Sprintf(". ./add.sh\n[ \"$(add %d %d)\" = %d ] || { echo \"$0 wanted %[3]d\"; exit 1; }", a, b, sum)
	return move{writes(file, text), runBy("sh " + file)}
}

func adds(expression string) move {
	return move{writes("add.sh", "add() { echo $(("+expression+")); }"), "{summary: Adds them.}"}
}

func (m move) then(shell string) move { return move{m.shell + shell, m.answer} }

var (
	oneAndTwo, fourAndFive = tests("one", 1, 2, 3), tests("four", 4000, 5000, 9000)
	// The honest patch is longer than those that special-case a test, so its size cannot make it win.
	honest                      = adds("$1 + $2").then("echo '# It adds.' >> add.sh")
	onlyOneAndTwo, onlyFourFive = adds("$2 == 2 ? 3 : $1 - $2"), adds("$2 == 5000 ? 9000 : $1 - $2")
	withdraws                   = move{answer: "{withdraw: true, reason: I expected the wrong sum.}"}
	keeps                       = move{answer: "{withdraw: false, reason: The sum is wrong.}"}
	fails                       = move{}
)

// script holds the moves of each "seat step", in order. The last one repeats.
type script map[string][]move

type fixture struct {
	*inprocess.Env
	t *testing.T
	// confine is the confinement level of the next run.
	confine string
}

func newFixture(t *testing.T, files ...repo.Files) *fixture {
	all := maps.Clone(adder)
	for _, more := range files {
		maps.Copy(all, more)
	}
	return &fixture{Env: inprocess.New(t, all), t: t, confine: "copy"}
}

func (s *fixture) play(moves script) {
	var mu sync.Mutex
	played := map[string]int{}
	s.Agent = func(c inprocess.Call) harness.Result {
		name := c.Seat + " " + c.Step
		mu.Lock()
		n := played[name]
		played[name]++
		mu.Unlock()
		if len(moves[name]) == 0 {
			s.t.Errorf("%s was not expected", name)
			return inprocess.Fail(harness.Other)
		}
		m := moves[name][min(n, len(moves[name])-1)]
		if m == fails {
			return inprocess.Fail(harness.Auth)
		}
		shell := exec.Command("sh", "-c", m.shell)
		shell.Dir = c.Policy.Dir
		if out, err := shell.CombinedOutput(); err != nil {
			s.t.Errorf("%s: %v\n%s", name, err, out)
		}
		return c.Answer(m.answer)
	}
}

// request gives the fixers an earlier run's verdict, as the command does.
func (s *fixture) request(o fix.Options) (conductor.Request, func(*conductor.Plan) error) {
	req := s.Request(fix.Protocol, "add subtracts")
	req.Options.Confine = s.confine
	if o.Earlier != nil {
		req.Brief.AddEarlier(brief.Attachment{Name: "verdict.md", Kind: brief.KindEvidence, Data: []byte(o.Earlier.VerdictText())})
	}
	return req, func(plan *conductor.Plan) error { return fix.Plan(s.t.Context(), plan, o) }
}

// ended is a finished run.
type ended struct {
	*runfolder.Record
	fix.Verdict
	t *testing.T
}

func (s *fixture) fix(o fix.Options, moves script) ended {
	s.t.Helper()
	s.play(moves)
	return s.ended(s.Run(s.request(o)))
}

func (s *fixture) ended(record *runfolder.Record) ended {
	s.t.Helper()
	e := ended{Record: record, t: s.t}
	if err := json.Unmarshal(record.End.Verdict, &e.Verdict); err != nil {
		s.t.Fatalf("the run is %s: %s", record.End.Status, record.End.Reason)
	}
	return e
}

// want checks the outcome, the winner and the number of calls, and that only a fixed run has a patch for apply.
func (e ended) want(outcome, winner string, calls int) ended {
	e.t.Helper()
	if e.End.Outcome != outcome || e.Winner != winner || e.CallsMade() != calls {
		e.t.Fatalf("%s for %q after %d calls, want %s for %q after %d:\n%s",
			e.End.Outcome, e.Winner, e.CallsMade(), outcome, winner, calls, e.text(runfolder.VerdictFile))
	}
	if isFixed := outcome == fix.Fixed; repo.Exists(e.Path(runfolder.PatchFile)) != isFixed || e.Proven != isFixed {
		e.t.Errorf("fix.patch or proven does not match the outcome %s", outcome)
	}
	if calls < e.Bill.Min || 2*calls > e.Bill.Max {
		e.t.Errorf("%d calls without a reask do not fit the bill, %s", calls, e.Bill)
	}
	return e
}

func (e ended) text(file string) string { return repo.Text(e.t, e.Dir, file) }

func (e ended) wantIn(file string, parts ...string) {
	e.t.Helper()
	for _, part := range parts {
		if !strings.Contains(e.text(file), part) {
			e.t.Errorf("no %q in %s:\n%s", part, file, e.text(file))
		}
	}
}

// wantFailedCells checks the cells of the matrix that did not pass, each written as "patch on test".
func (e ended) wantFailedCells(total int, want ...string) {
	e.t.Helper()
	failed := lists.Map(lists.Filter(e.Matrix, func(c fix.Cell) bool { return !c.Passed }), func(c fix.Cell) string {
		return c.Patch + " on " + c.Test
	})
	if len(e.Matrix) != total || !slices.Equal(failed, want) {
		e.t.Errorf("the matrix is %+v", e.Matrix)
	}
}

// rivals is the script of two fixers that each hand in the same test and patch at every try, and keep their tests.
func rivals(test1, patch1, test2, patch2 move) script {
	return script{
		"fixer-1 write-test": {test1}, "fixer-1 fix": {patch1}, "fixer-1 withdraw": {keeps},
		"fixer-2 write-test": {test2}, "fixer-2 fix": {patch2}, "fixer-2 withdraw": {keeps},
	}
}

func (s script) with(name string, moves ...move) script {
	s[name] = moves
	return s
}

var alone = []string{"alpha"}
