package pull_test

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
	"conduct/fixtures/fakegithub"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	lab.Main(m)
}

type object = map[string]any

// prices returns a file of 40 lines "item_N=N", in which some numbers are replaced.
func prices(changed map[int]int) repo.Files {
	var text strings.Builder
	for n := 1; n <= 40; n++ {
		price, ok := changed[n]
		if !ok {
			price = n
		}
		fmt.Fprintf(&text, "item_%d=%d\n", n, price)
	}
	return repo.Files{"prices.sh": text.String()}
}

func cite(line, price int) object {
	return object{"file": "prices.sh", "line": line, "quote": fmt.Sprintf("item_%d=%d", line, price)}
}

func issue(title string, evidence ...object) object {
	return object{"title": title, "criterion": "correctness", "evidence": evidence}
}

// answer is a review that has read one changed line. It fails the change if it has an issue.
func answer(read object, issues ...object) object {
	var criteria []object
	for _, name := range strings.Fields("functionality no-invention security consistency correctness error-handling") {
		criteria = append(criteria, object{"criterion": name, "result": "PASS"})
	}
	review := object{"verdict": "PASS", "risk": "low", "checks": criteria, "read": []object{read}}
	if len(issues) > 0 {
		maps.Copy(review, object{"verdict": "FAIL", "critical_issues": issues})
	}
	return review
}

// fixture is a clone of the fake GitHub's repository, with scripted reviewers. Its pull request changes line 1.
type fixture struct {
	*contract.Env
	t      *testing.T
	origin repo.Project
	github *fakegithub.Server
}

func newFixture(t *testing.T, login string, files repo.Files) fixture {
	t.Helper()
	l := lab.New(t)
	lab.Need(t, "gh", "apt install gh")
	s := fixture{Env: contract.In(t, l, nil), t: t, origin: repo.New(t, files)}
	s.origin.Commit("Add the prices", prices(nil))
	s.github = fakegithub.Start(t, s.origin)
	s.Must(os.RemoveAll(s.Project.Dir))
	s.origin.Git("clone", "-q", "--depth=1", "file://"+s.origin.Dir, s.Project.Dir)
	s.Project.Git("remote", "set-url", "origin", s.github.URL()+".git")
	s.origin.Git("checkout", "-q", "--detach")
	s.push(map[int]int{1: 100})
	s.logIn(login)
	s.Define(agent.Harnesses(filepath.Join(s.Root, "agent.yaml"), "alpha", "beta"))
	s.script(answer(cite(1, 100), issue("Too expensive", cite(1, 100))))
	return s
}

func (s fixture) logIn(login string) {
	for name, value := range s.github.Env(login) {
		s.Setenv(name, value)
	}
}

// push adds a commit to the pull request, and returns its id.
func (s fixture) push(changed map[int]int) string {
	id := s.origin.Commit("Change some prices", prices(changed))
	s.origin.Git("update-ref", fakegithub.HeadRef, id)
	return id
}

func (s fixture) head() string {
	return strings.TrimSpace(s.origin.Git("rev-parse", fakegithub.HeadRef))
}

// script makes both reviewers give one answer.
func (s fixture) script(review object) {
	rules := []object{{"step": "review", "answer": review}}
	text, err := json.Marshal(object{"rules": rules})
	s.Must(err)
	s.Must(os.WriteFile(filepath.Join(s.Root, "agent.yaml"), text, 0o644))
}

func (s fixture) review(args ...string) *contract.Run {
	return s.Conduct(append([]string{"review", "--yes", "--json", "--pr", "7"}, args...)...)
}

func (s fixture) verdict(run *contract.Run) (v review.Verdict) {
	s.t.Helper()
	s.Must(json.Unmarshal(run.Verdict, &v))
	return v
}

func (s fixture) comment(author, body string) {
	s.github.Add(fakegithub.Comment{Kind: fakegithub.InThread, Author: author, Body: body})
}

// wantPosted checks how many summaries, reviews and comments on lines an account has written, and returns all their text.
func (s fixture) wantPosted(login string, summaries, reviews, onLines int) (text string) {
	s.t.Helper()
	for kind, want := range map[fakegithub.Kind]int{fakegithub.InThread: summaries, fakegithub.Review: reviews, fakegithub.OnLine: onLines} {
		comments := s.github.Comments(kind, login)
		if len(comments) != want {
			s.t.Fatalf("%s has %d comments of the kind %q, want %d: %+v", login, len(comments), kind, want, comments)
		}
		for _, c := range comments {
			text += c.Body + "\n"
		}
	}
	return text
}

// wantRefused checks that a command ended before it made a run.
func (s fixture) wantRefused(run *contract.Run, exit int, message string) {
	s.t.Helper()
	run.WantExit(exit)
	wantText(s.t, run.Stderr, message)
	if repo.Exists(filepath.Join(s.Project.Dir, ".conduct")) {
		s.t.Errorf("a run was made:\n%s", run.Stderr)
	}
}

func firstPrompt(t *testing.T, run *contract.Run) string {
	t.Helper()
	return repo.Text(t, run.Dir, "round-0/raw/reviewer-1-review.1.prompt.md")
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
