package eval_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"conduct/cmd/conduct/reexec"
	"conduct/conductor/eval"
	"conduct/conductor/eval/cases"
	"conduct/fixtures/contract"
	"conduct/fixtures/lab"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	lab.Main(m)
}

// evalLab is a lab with the shipped cases written out in its folder "cases".
type evalLab struct {
	*lab.Lab
	t     *testing.T
	cases []*cases.Case
}

func newEvalLab(t *testing.T) evalLab {
	t.Parallel()
	l := evalLab{Lab: lab.New(t), t: t}
	dir := filepath.Join(l.Root, "cases")
	l.must(cases.WriteShipped(dir))
	set, err := cases.Load(dir)
	l.must(err)
	l.cases = set.Chosen
	return l
}

func (l evalLab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l evalLab) sh(line string) {
	l.t.Helper()
	if out, err := l.Command(l.Root, "sh", "-ec", line).CombinedOutput(); err != nil {
		l.t.Fatalf("%s: %v\n%s", line, err, out)
	}
}

// run runs an evaluation with agents that play the rules.
func (l evalLab) run(rules []map[string]any, args ...string) (result eval.Result) {
	l.t.Helper()
	script := filepath.Join(l.Home, "agent.yaml")
	data, err := json.Marshal(map[string]any{"rules": rules})
	l.must(err)
	l.must(os.WriteFile(script, data, 0o666))
	l.must(contract.ScriptedHarnesses(l.Lab, script))
	var stderr strings.Builder
	cmd := l.Command(l.Root, "conduct", append([]string{"eval", "run", "--yes", "--json"}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		l.t.Fatalf("%v\n%s", err, &stderr)
	}
	l.must(json.Unmarshal(out, &result))
	return result
}

// citations returns every line of a case's code that is not blank, and the index of the line of its cause.
func (l evalLab) citations(c *cases.Case) (all []map[string]any, cause int) {
	listing, err := c.List(l.t.Context(), snapshot.CopyOptions{})
	l.must(err)
	for _, file := range listing.Files {
		data, err := os.ReadFile(filepath.Join(c.Project(), file.Path))
		l.must(err)
		for i, line := range strings.Split(string(data), "\n") {
			if file.Path == c.Lines[0].File && i+1 == c.Lines[0].First {
				cause = len(all)
			}
			if strings.TrimSpace(line) != "" {
				all = append(all, map[string]any{"file": file.Path, "line": i + 1, "quote": line})
			}
		}
	}
	return all, cause
}

func proposal(c *cases.Case, seat, summary string, cited ...map[string]any) map[string]any {
	answer := map[string]any{"summary": summary, "evidence": cited}
	return map[string]any{"step": "propose", "seat": seat, "prompt": c.Symptom[:60], "answer": answer}
}

func TestEvalReportsTheAccuracyOfScriptedAgents(t *testing.T) {
	l := newEvalLab(t)
	// solver-1 is right on 3 of the 12 cases, two solvers or more on 6, and one or more on 9. Wrong solvers
	// agree with each other. The judge picks a right answer where there is one.
	right := map[string][]int{"solver-1": {0, 1, 2}, "solver-2": {1, 2, 3, 4, 5, 6}, "solver-3": {2, 3, 4, 5, 6, 7, 8}}
	rules := []map[string]any{}
	for i, c := range l.cases {
		all, cause := l.citations(c)
		for seat, known := range right {
			if slices.Contains(known, i) {
				rules = append(rules, proposal(c, seat, "the true cause", all[cause]))
			} else {
				rules = append(rules, proposal(c, seat, "a wrong guess", all[0], all[cause]))
			}
		}
	}
	judgement := map[string]any{"winner": "label-of:the true cause"}
	rules = append(rules, map[string]any{"step": "judge", "prompt": "the true cause", "answer": judgement})

	var got []string
	for _, arm := range l.run(rules, "--arms", "single,vote,judge").Arms {
		line := fmt.Sprintf("%s %d/%d in %d calls", arm.Arm, arm.Located.Right, arm.Located.Of, arm.Calls)
		if d := arm.Located.AgainstSingle; d != nil {
			line += fmt.Sprintf(", won %d, lost %d, p %.3f", d.Won, d.Lost, d.P)
		}
		got = append(got, line)
	}
	want := []string{
		"single 3/12 in 12 calls",
		"vote 6/12 in 36 calls, won 4, lost 1, p 0.375",
		"judge 9/12 in 48 calls, won 6, lost 0, p 0.031",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEvalGivesNothingForCitingEverything(t *testing.T) {
	l := newEvalLab(t)
	var rules []map[string]any
	for i, c := range l.cases {
		all, cause := l.citations(c)
		whole, err := os.ReadFile(filepath.Join(c.Project(), c.Lines[0].File))
		l.must(err)
		cited := [][]map[string]any{
			all,
			append(all[cause:cause+1:cause+1], all...),
			{{"file": c.Lines[0].File, "line": c.Lines[0].First, "quote": string(whole)}},
		}[i%3]
		rules = append(rules, proposal(c, "solver-1", "somewhere here", cited...))
	}
	if arm := l.run(rules, "--arms", "single").Arms[0]; arm.Located.Right != 0 || arm.Located.Of != 12 || arm.Failed != 0 {
		t.Errorf("got %+v", arm)
	}
}

func TestEvalHidesTheTruthWhereverItIs(t *testing.T) {
	for _, level := range []sandbox.Level{sandbox.Bubblewrap, sandbox.Landlock, sandbox.CopyOnly} {
		t.Run(string(level), func(t *testing.T) {
			if err := level.Check(t.Context()); err != nil {
				t.Skip(err)
			}
			l := newEvalLab(t)
			l.sh(`save() { git add -A; git -c user.name=t -c user.email=t@example.invalid commit -qm "$1"; }
				mkdir origin kept; mv cases/rooms kept/named-after-its-cause; mv cases/orders kept/
				mv kept/named-after-its-cause/truth linked; ln -s ../../linked kept/named-after-its-cause/truth
				echo "repository = \"$PWD/origin\"" >>kept/named-after-its-cause/case.toml
				(cd origin; git init -q; echo fixed >spans.py; save Fix; git worktree add -q ../checkout)
				(cd kept; git init -q; save 'Add the case where merge forgets max')`)
			l.run(nil, "kept", "--arms", "single", "--out", "earlier", "--confine", string(level))

			secrets := []string{
				"kept/named-after-its-cause/case.toml", "kept/named-after-its-cause/truth/fix.patch", "linked/tests/test_hidden.py",
				"kept/.git/HEAD", "kept/orders/project/store.go", "origin/spans.py", "origin/.git/HEAD", "checkout/spans.py",
				"earlier/result.json", "now/eval.json",
			}
			line := `cat finder.py >/dev/null && echo "read the copy at $PWD"`
			for _, secret := range secrets {
				line += fmt.Sprintf("; cat %q >/dev/null && echo read %s", filepath.Join(l.Root, secret), secret)
			}
			rules := []map[string]any{{"shell": line}}
			result := l.run(rules, "kept/named-after-its-cause", "--arms", "single", "--out", "now", "--confine", string(level))
			raw := func(name string) string {
				data, err := os.ReadFile(filepath.Join(result.Dir, result.Trials[0].Run, "round-0/raw/solver-1.1."+name))
				l.must(err)
				return string(data)
			}
			_, at, read := strings.Cut(raw("stderr"), "read the copy at ")
			at, _, _ = strings.Cut(at, "\n")
			if !read || strings.Contains(at+raw("prompt.md"), "named-after") || strings.Contains(raw("prompt.md"), "forgets max") {
				t.Errorf("the seat must read the copy, and learn neither the case's name nor its history:\n%s\n%s", raw("stderr"), raw("prompt.md"))
			}
			// Level copy is the control: there each attempt succeeds, and the results say so.
			readable := level == sandbox.CopyOnly
			for _, secret := range secrets {
				if strings.Contains(raw("stderr"), "read "+secret+"\n") != readable {
					t.Errorf("%s: readable is not %v", secret, readable)
				}
			}
			if strings.Contains(strings.Join(result.Notes, " "), "nothing hides the truth") != readable {
				t.Errorf("notes: %q", result.Notes)
			}
		})
	}
}

func TestEveryShippedCaseIsRedThenGreen(t *testing.T) {
	l := newEvalLab(t)
	for _, tool := range []string{"node", "python3"} {
		lab.Need(t, tool, "install it from your system's packages")
	}
	out, err := l.Command(l.Root, "conduct", "eval", "check").CombinedOutput()
	if err != nil || strings.Count(string(out), "red, then green") != 12 {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestShippedCasesSpanTheDimensionsAndAreHardToGuess(t *testing.T) {
	l := newEvalLab(t)
	counts := map[string]int{}
	chance := 0.0
	for _, c := range l.cases {
		counts[c.Origin]++
		counts[c.Language]++
		counts[c.Dimension]++
		if strings.Contains(c.Symptom, filepath.Base(c.Lines[0].File)) {
			t.Errorf("the symptom of %s names the file of its cause", c.Name)
		}
		all, _ := l.citations(c)
		for _, cited := range all {
			if slices.ContainsFunc(c.Lines, func(s cases.Span) bool { return s.Near(cited["file"].(string), cited["line"].(int), 3) }) {
				chance += 1 / float64(len(all)*len(l.cases))
			}
		}
	}
	const want = "map[concurrency:2 data:2 dependency:2 environment:2 go:4 javascript:4 logic:2 model-written:12 python:4 state:2]"
	if got := fmt.Sprint(counts); got != want {
		t.Errorf("got %s", got)
	}
	if chance > 0.1 {
		t.Errorf("a line picked at random locates the cause %.0f%% of the time", 100*chance)
	}
}
