package pull_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"conduct/fixtures/fakegithub"
	"conduct/fixtures/repo"
)

func TestACommentDoesNotDismissCodeThatWasPushedAfterIt(t *testing.T) {
	t.Parallel()
	s := newFixture(t, fakegithub.Writer, nil)
	again := func() int { return s.review("--no-gate", "--since=last").Exit }
	id := idOf(t, s.verdict(s.review("--no-gate")), "Too expensive")
	s.comment(fakegithub.Writer, "/conduct dismiss "+id+" 100 is fine.")
	s.push(map[int]int{1: 9999})
	s.script(answer(cite(1, 9999)))
	if first, second := again(), again(); first != 1 || second != 1 {
		t.Errorf("the reviews exit %d and %d", first, second)
	}
	s.github.Add(fakegithub.Comment{Kind: fakegithub.Review, Author: fakegithub.Writer, Body: "/conduct dismiss " + id + " So is 9999."})
	if exit := again(); exit != 0 {
		t.Errorf("after a new comment, the review exits %d", exit)
	}
}

func TestEachProjectOfARepositoryHasItsOwnSummary(t *testing.T) {
	t.Parallel()
	s := newFixture(t, fakegithub.Writer, repo.Files{"web/prices.sh": "item_1=1\n", "api/prices.sh": "item_1=1\n"})
	s.origin.Write(repo.Files{"web/prices.sh": "item_1=100\n", "api/prices.sh": "item_1=100\n"})
	s.push(map[int]int{1: 555})
	s.Project.Write(repo.Files{"web/conduct.toml": "", "api/conduct.toml": ""})
	run := s.review("--no-gate", "--post", "-C", "api")
	run.WantExit(1)
	wantText(t, firstPrompt(t, run), "+item_1=100", "!555", "!web/")
	if c := s.github.Comments(fakegithub.OnLine, fakegithub.Writer)[0]; c.Path != "api/prices.sh" {
		t.Errorf("the comment is on %s", c.Path)
	}
	s.review("--no-gate", "--post", "-C", "web").WantExit(1)
	s.wantPosted(fakegithub.Writer, 2, 2, 2)

	s.script(answer(cite(1, 100)))
	s.review("--no-gate", "--post", "--fresh", "-C", "web").WantExit(0)
	s.wantPosted(fakegithub.Writer, 2, 2, 2)
	summaries := s.github.Comments(fakegithub.InThread, fakegithub.Writer)
	wantText(t, summaries[0].Body, "api/", "Too expensive")
	wantText(t, summaries[1].Body, "web/", "!Too expensive")
}

func TestADetachedFixPostsTheIssuesOfThePullRequestAsItIs(t *testing.T) {
	t.Parallel()
	s := newFixture(t, fakegithub.Writer, nil)
	text, err := json.Marshal(object{"rules": []object{
		{"step": "review", "round": 0, "answer": answer(cite(1, 100), issue("Too expensive", cite(1, 100)))},
		{"step": "fix", "write": prices(map[int]int{1: 22})},
		{"step": "review", "answer": answer(cite(1, 22))},
	}})
	s.Must(err)
	s.Must(os.WriteFile(s.Root+"/agent.yaml", text, 0o644))
	run := s.Conduct("review", "--yes", "--pr=7", "--no-gate", "--fix", "--post", "--detach")
	run.WantExit(0)
	const wait = `for i in $(seq 1200); do grep -qE '^Posted|posting failed' .conduct/runs/*/detached.log && exit; sleep 0.1; done; exit 1`
	s.Must(s.Command(s.Project.Dir, "sh", "-c", wait).Run())
	wantText(t, s.wantPosted(fakegithub.Writer, 1, 1, 1), "Too expensive", "Not ready to ship")

	// The patch is for the pull request's code, which is not checked out.
	id := strings.TrimSpace(run.Stdout)
	if s.Conduct("apply", id).Exit == 0 {
		t.Error("the patch was applied to the base")
	}
	s.Project.Git("checkout", "-q", s.head())
	s.Conduct("apply", id).WantExit(0)
	wantText(t, repo.Text(t, s.Project.Dir, "prices.sh"), "item_1=22\n")
}
