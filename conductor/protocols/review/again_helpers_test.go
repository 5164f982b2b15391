package review_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/protocols/review"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/git"
	"conduct/internal/lists"
)

// branch is a project whose work tree is reviewed again and again, in process, against the tag "base".
type branch struct {
	*inprocess.Env
	t *testing.T
	// answers returns the keys that differ from a plain PASS, for a step "review", or the whole answer of another step.
	answers func(inprocess.Call) object
	// silent, if it returns true, makes the call fail.
	silent func(inprocess.Call) bool
}

func newBranch(t *testing.T, files repo.Files) *branch {
	b := &branch{Env: inprocess.New(t, nil), t: t}
	b.Project = repo.New(t, files)
	b.Project.Git("tag", "base")
	b.Agent = b.answer
	b.says(nil)
	return b
}

// says makes the first reviewer, or each of seats, add these keys to its reviews.
func (b *branch) says(keys object, seats ...string) {
	b.answers = func(c inprocess.Call) object {
		if c.Step == "review" && (c.Seat == "reviewer-1" || strings.Contains(strings.Join(seats, " "), c.Seat)) {
			return keys
		}
		return nil
	}
}

var changedLine = regexp.MustCompile(`(?m)^diff --git a/.* b/(.*)\n(?:.*\n)*?@@.*\n(?: .*\n)*[-+](.*)`)

func (b *branch) answer(c inprocess.Call) harness.Result {
	if b.silent != nil && b.silent(c) {
		return inprocess.Fail(harness.Other)
	}
	answer := object{"covers_risk": true}
	if c.Step == "review" {
		answer = passes(object{"read": []object{}})
		if line := changedLine.FindStringSubmatch(c.Prompt); line != nil {
			answer["read"] = []object{cite(line[1], 1, line[2])}
		}
	}
	for key, value := range b.answers(c) {
		answer[key] = value
	}
	text, _ := json.Marshal(answer)
	return c.Answer(string(text))
}

// setup is what a user chooses for one review.
type setup struct {
	review.Options
	request func(*conductor.Request)
}

func since(run string) setup { return setup{Options: review.Options{Since: run}} }

func (b *branch) plan(s setup) (conductor.Request, func(*conductor.Plan) error, error) {
	s.Spec = change.Spec{Base: "base", Limits: git.Limits{File: 1 << 24, Total: 1 << 26}}
	s.MaxDiff = 1 << 24
	req := b.Request(review.Protocol, "")
	if s.request != nil {
		s.request(&req)
	}
	pending, err := review.Prepare(b.t.Context(), b.Project.Dir, s.Options)
	if err != nil {
		return req, nil, err
	}
	return pending.Request(req), func(plan *conductor.Plan) error { return pending.Plan(b.t.Context(), plan) }, nil
}

// pass is one review of a branch.
type pass struct {
	review.Verdict
	record *runfolder.Record
	calls  []inprocess.Call
	t      *testing.T
}

func (b *branch) review(s setup) pass {
	b.t.Helper()
	req, prepare, err := b.plan(s)
	if err != nil {
		b.t.Fatal(err)
	}
	return b.read(b.Run(req, prepare))
}

func (b *branch) read(record *runfolder.Record) pass {
	b.t.Helper()
	p := pass{record: record, calls: b.TakeCalls(), t: b.t}
	if err := json.Unmarshal(record.Result().Verdict, &p.Verdict); err != nil {
		b.t.Fatal(err)
	}
	return p
}

// want checks the outcome, or "paused", followed by the number of calls of each step, such as "nice 1 assess-tests 2 review".
func (p pass) want(end string) pass {
	p.t.Helper()
	got := p.record.End.Outcome
	if got == "" {
		got = string(p.record.End.Status)
	}
	var steps []string
	for _, c := range p.calls {
		steps = lists.AppendNew(steps, c.Step)
	}
	for _, step := range steps {
		got += fmt.Sprint(" ", len(p.prompts(step)), " ", step)
	}
	if got != end {
		p.t.Fatalf("got %q, want %q: %s", got, end, p.record.End.Reason)
	}
	return p
}

func (p pass) prompts(step string) []string {
	calls := lists.Filter(p.calls, func(c inprocess.Call) bool { return c.Step == step })
	return lists.Map(calls, func(c inprocess.Call) string { return c.Prompt })
}

func (p pass) report() string { return repo.Text(p.t, p.record.Path(runfolder.VerdictFile)) }

func (b *branch) dismiss(p pass, issue review.Issue) {
	b.t.Helper()
	d, err := issue.Dismiss(p.record, "It is meant.", "")
	if err == nil {
		err = dismissal.Save(b.Project.Dir, p.record.Dir, d)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}

func finding(title, file, quote string) object {
	return object{"title": title, "criterion": "correctness", "evidence": []object{cite(file, 1, quote)}}
}

func reports(findings ...object) object {
	return object{"verdict": "FAIL", "critical_issues": findings}
}

func seesFixed(id, file, quote string) object {
	return object{"earlier_issues": []object{{"issue": id, "fixed": true, "evidence": []object{cite(file, 1, quote)}}}}
}

// notes returns a text file of n lines of ordinary length.
func notes(name string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "Line %d of %s says something.\n", i+1, name)
	}
	return text.String()
}

// manyNotes returns files of 200 lines each.
func manyNotes(count int) repo.Files {
	files := repo.Files{}
	for i := range count {
		name := fmt.Sprintf("docs/n%02d.md", i)
		files[name] = notes(name, 200)
	}
	return files
}

// newDocsBranch has a change that needs no check and no assessor.
func newDocsBranch(t *testing.T) *branch {
	b := newBranch(t, repo.Files{"a.md": notes("a", 30), "b.md": notes("b", 30)})
	b.Project.Write(repo.Files{"a.md": notes("a", 30) + wrongLine, "b.md": notes("b", 30) + otherLine})
	return b
}

const (
	wrongLine = "The earth is flat.\n"
	rightLine = "The earth is round.\n"
	otherLine = "Water is wet today.\n"
)

var isFlat = reports(finding("It is not flat", "a.md", wrongLine))
