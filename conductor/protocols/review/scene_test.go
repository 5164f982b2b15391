package review_test

import (
	"encoding/json"
	"fmt"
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

// object is a scripted rule or answer. JSON is YAML too.
type object = map[string]any

func cite(file string, line int, quote string) object {
	return object{"file": file, "line": line, "quote": strings.TrimSpace(quote)}
}

// passes is a valid PASS of the usual change, with some keys replaced.
func passes(with object) object {
	var marks []object
	for _, name := range strings.Fields("functionality no-invention security consistency correctness error-handling") {
		marks = append(marks, object{"criterion": name, "result": "PASS"})
	}
	answer := object{"verdict": "PASS", "risk": "low", "checks": marks, "read": []object{cite("price.sh", 1, after)}}
	for key, value := range with {
		answer[key] = value
	}
	return answer
}

func fails(title string, evidence ...object) object {
	return passes(object{"verdict": "FAIL", "critical_issues": []object{{"title": title, "evidence": evidence}}})
}

type scene struct {
	*contract.Scene
	t *testing.T
}

// newScene commits files, and makes alpha and beta the default harnesses.
func newScene(t *testing.T, files repo.Files, options ...lab.Option) scene {
	s := scene{contract.In(t, lab.New(t, options...), files), t}
	s.Define(agent.Harnesses(filepath.Join(s.Root, "agent.yaml"), "alpha", "beta"))
	s.script()
	return s
}

// newShop is a scene with the usual change made.
func newShop(t *testing.T) scene {
	s := newScene(t, shop())
	s.Project.Write(repo.Files{"price.sh": after})
	return s
}

// script sets the rules that come before those of agents who would pass anything.
func (s scene) script(rules ...object) {
	rules = append(rules, object{"step": "review", "answer": passes(nil)}, object{"step": "assess-tests", "answer": object{"covers_risk": true}})
	text, err := json.Marshal(object{"rules": rules})
	s.Must(err)
	s.Must(os.WriteFile(filepath.Join(s.Root, "agent.yaml"), text, 0o644))
}

type reviewed struct {
	*contract.Run
	review.Verdict
	t *testing.T
}

func (s scene) review(args ...string) reviewed {
	return s.finished(s.Conduct(append([]string{"review", "--yes", "--json"}, args...)...))
}

func (s scene) finished(run *contract.Run) reviewed {
	r := reviewed{Run: run, t: s.t}
	if len(run.Verdict) > 0 {
		s.Must(json.Unmarshal(run.Verdict, &r.Verdict))
	}
	return r
}

// want checks the exit code, the outcome and the gate, such as "1 naughty FAIL", or "3" for a run that paused.
func (r reviewed) want(end string) reviewed {
	r.t.Helper()
	if got := strings.TrimSpace(fmt.Sprint(r.Exit, " ", r.Result.Outcome, " ", r.Gate)); got != end {
		r.t.Fatalf("ended as %q, want %q\n%s\n%s", got, end, r.Stderr, r.Stdout)
	}
	return r
}

func (r reviewed) file(name string) string {
	r.t.Helper()
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	if err != nil {
		r.t.Fatal(err)
	}
	return string(data)
}

func (r reviewed) prompt(round int, seat, step string) string {
	return r.file(fmt.Sprintf("round-%d/raw/%s-%s.1.prompt.md", round, seat, step))
}

func (r reviewed) steps() string {
	var steps []string
	for _, call := range r.Calls {
		steps = append(steps, call.Step)
	}
	return strings.Join(steps, " ")
}

// has checks that text holds each part, or lacks it if it starts with "!".
func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if part, lacks := strings.CutPrefix(part, "!"); strings.Contains(text, part) == lacks {
			t.Errorf("holding %q is not %v in:\n%.6000s", part, !lacks, text)
		}
	}
}
