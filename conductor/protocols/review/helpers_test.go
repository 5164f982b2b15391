package review_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduct/cmd/conduct/reexec"
	"conduct/conductor/protocols/review"
	"conduct/fixtures/agent"
	"conduct/fixtures/contract"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	lab.Main(m)
}

// The project of most tests, and a change to it that the scripted reviewers quote.
const (
	before  = "price() { echo $(($1 * 2)); }\n"
	after   = "price() { echo $(($1 * 3)); }\n"
	passing = "[checks]\nunit = 'sh test.sh'\n"
)

func shop() repo.Files {
	return repo.Files{"price.sh": before, "test.sh": ". ./price.sh\nsh -c \"test $(price 1) -gt 0\"\n", "conduct.toml": passing}
}

// object is a scripted rule or answer. It is written as JSON, which is valid YAML.
type object = map[string]any

func cite(file string, line int, quote string) object {
	return object{"file": file, "line": line, "quote": strings.TrimSpace(quote)}
}

// passes is a valid PASS of the default change, with some keys replaced.
func passes(with object) object {
	var criteria []object
	for _, name := range strings.Fields("functionality no-invention security consistency correctness error-handling") {
		criteria = append(criteria, object{"criterion": name, "result": "PASS"})
	}
	answer := object{"verdict": "PASS", "risk": "low", "checks": criteria, "read": []object{cite("price.sh", 1, after)}}
	maps.Copy(answer, with)
	return answer
}

func fails(title string, evidence ...object) object {
	return passes(object{"verdict": "FAIL", "critical_issues": []object{{"title": title, "evidence": evidence}}})
}

// fixture is a project with scripted harnesses.
type fixture struct {
	*contract.Env
	t *testing.T
}

// newFixture commits files, and makes alpha and beta the default harnesses.
func newFixture(t *testing.T, files repo.Files, options ...lab.Option) fixture {
	s := fixture{contract.In(t, lab.New(t, options...), files), t}
	s.Define(agent.Harnesses(filepath.Join(s.Root, "agent.yaml"), "alpha", "beta"))
	s.script()
	return s
}

// newShop is a fixture with the default change made.
func newShop(t *testing.T) fixture {
	s := newFixture(t, shop())
	s.Project.Write(repo.Files{"price.sh": after})
	return s
}

// script sets the rules of the scripted agent. A call that matches none of them passes the change.
func (s fixture) script(rules ...object) {
	rules = append(rules,
		object{"step": "review", "answer": passes(nil)},
		object{"step": "assess-tests", "answer": object{"covers_risk": true}})
	text, err := json.Marshal(object{"rules": rules})
	s.Must(err)
	s.Must(os.WriteFile(filepath.Join(s.Root, "agent.yaml"), text, 0o644))
}

// reviewRun is a run of conduct review, with its decoded verdict.
type reviewRun struct {
	*contract.Run
	review.Verdict
	t *testing.T
}

func (s fixture) review(args ...string) reviewRun {
	return s.parse(s.Conduct(append([]string{"review", "--yes", "--json"}, args...)...))
}

func (s fixture) parse(run *contract.Run) reviewRun {
	r := reviewRun{Run: run, t: s.t}
	if len(run.Verdict) > 0 {
		s.Must(json.Unmarshal(run.Verdict, &r.Verdict))
	}
	return r
}

// want checks the exit code, the outcome and the gate, such as "1 naughty FAIL", or "3" for a run that paused.
func (r reviewRun) want(end string) reviewRun {
	r.t.Helper()
	if got := strings.TrimSpace(fmt.Sprint(r.Exit, " ", r.Result.Outcome, " ", r.Gate)); got != end {
		r.t.Fatalf("ended as %q, want %q\n%s\n%s", got, end, r.Stderr, r.Stdout)
	}
	return r
}

func (r reviewRun) file(name string) string {
	r.t.Helper()
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	if err != nil {
		r.t.Fatal(err)
	}
	return string(data)
}

func (r reviewRun) prompt(round int, seat, step string) string {
	return r.file(fmt.Sprintf("round-%d/raw/%s-%s.1.prompt.md", round, seat, step))
}

func (r reviewRun) steps() string {
	var steps []string
	for _, call := range r.Calls {
		steps = append(steps, call.Step)
	}
	return strings.Join(steps, " ")
}

// wantText checks that text contains each part. A part that starts with "!" must be absent instead.
func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		part, lacks := strings.CutPrefix(part, "!")
		if strings.Contains(text, part) == lacks {
			t.Errorf("contains %q: got %v, want %v, in:\n%.6000s", part, lacks, !lacks, text)
		}
	}
}
