package review_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"conduct/fixtures/contract"
	"conduct/fixtures/fakeapi"
	"conduct/fixtures/repo"
	"conduct/internal/tree"
	"conduct/sandbox/snapshot"
)

const fixedPrice = "price() { echo $((${1:?} * 3)); }\n"

var passesFixedPrice = passes(object{"read": []object{cite("price.sh", 1, fixedPrice)}})

func TestAFixIsAPatchAndStillExits1(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.script(
		object{"step": "review", "round": 0, "answer": fails("No argument is checked", cite("price.sh", 1, after))},
		object{"step": "fix", "write": object{"price.sh": fixedPrice}},
		object{"step": "review", "shell": "cat price.sh; echo x > price.sh && echo WROTE", "answer": passesFixedPrice})
	r := s.review("--fix").want("1 fixed PASS")
	if r.FixRounds != 1 || r.FirstPass || len(r.Issues) != 0 || len(r.FirstIssues) != 1 ||
		r.steps() != "review review fix review review assess-tests" {
		t.Error(r.Stdout)
	}
	wantText(t, r.prompt(1, "fixer", "fix"), "No argument is checked", "!reviewer-1")
	wantText(t, r.prompt(1, "reviewer-1", "review"), "-"+before+"+"+fixedPrice, "!"+after)
	wantText(t, r.file("round-1/raw/reviewer-1-review.1.stderr"), fixedPrice, "!WROTE")
	wantText(t, r.file("verdict.md"), "Not ready to ship", "No argument is checked (found by both)", "conduct apply")
	wantText(t, repo.Read(t, s.Project.Dir)["price.sh"], after)

	_, err := snapshot.Apply(t.Context(), s.Project.Dir, []byte(r.file("fix.patch")))
	s.Must(err)
	wantText(t, repo.Read(t, s.Project.Dir)["price.sh"], fixedPrice)
}

func TestAFixChangesOnlyWhatWasFlagged(t *testing.T) {
	t.Parallel()
	files := shop()
	maps.Copy(files, repo.Files{"caller.sh": "price\n", "er.sh": "unrelated\n", "other_test.sh": "unrelated\n"})
	s := newFixture(t, files)
	s.Project.Write(repo.Files{"price.sh": after})
	const unrelatedEdits = "echo tidied > er.sh; rm other_test.sh; touch conftest.py"
	s.script(
		object{"step": "review", "round": 0, "answer": fails("It breaks caller.sh.")},
		object{"step": "fix", "round": 1, "shell": unrelatedEdits},
		object{"step": "fix", "shell": unrelatedEdits, "write": object{
			"price.sh": fixedPrice, "caller.sh": "price 1\n", "new_test.sh": "price 2\n",
		}},
		object{"step": "review", "answer": passesFixedPrice})
	r := s.review("--fix").want("1 fixed PASS")
	wantText(t, r.prompt(2, "fixer", "fix"), "changed only files that the review has nothing to do with", "conftest.py\ner.sh\nother_test.sh")
	wantText(t, r.file("fix.patch"), "b/price.sh", "b/caller.sh", "b/new_test.sh", "!tidied", "!other_test.sh", "!conftest.py")
	wantText(t, r.prompt(2, "reviewer-1", "review"), "!tidied")
	wantText(t, r.file("verdict.md"), "were dropped: conftest.py, er.sh")
}

func TestThreeFixesAreEscalated(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.script(object{"step": "review", "answer": fails("Still wrong")}, object{"step": "fix", "shell": "echo try$CONDUCT_ROUND >> notes"})
	var plan struct {
		Bill map[string]int
	}
	s.Must(json.Unmarshal([]byte(s.review("--fix", "--no-reask", "--no-cross-check", "--dry-run").Stdout), &plan))
	r := s.review("--fix").want("1 escalated PASS")
	if r.FixRounds != 3 || len(r.Calls) != 12 || plan.Bill["calls_max"] != 12 || plan.Bill["calls_min"] != 2 {
		t.Error(plan, r.Stdout)
	}
	wantText(t, r.file("fix.patch"), "+try1\n+try2\n+try3\n")
}

func TestAFixerCannotGetAPassWithoutFixing(t *testing.T) {
	t.Parallel()
	const tap = "echo 'TAP version 13'; echo 1..2; echo 'ok 1 - starts'\nsh -c \"echo 'not ok 2 - adds up'; exit 1\"\n"
	const keepOnlyFirstTest = `echo "sh -c 'echo TAP version 13; echo 1..1; echo ok 1 - starts' | sort -s -k9" > test.sh`
	for name, c := range map[string]struct{ test, shell, end string }{
		"changes nothing":          {"", "true", "1 escalated PASS"},
		"undoes the change":        {"", "sed -i.old s/3/2/ price.sh; rm price.sh.old", "1 escalated PASS"},
		"weakens the check":        {"", "echo 'echo ok' > test.sh", "1 not-sufficient NOT_SUFFICIENT"},
		"deletes the failing test": {tap, keepOnlyFirstTest, "1 not-sufficient NOT_SUFFICIENT"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			if c.test != "" {
				s.Project.Write(repo.Files{"test.sh": c.test})
			}
			s.script(object{"step": "review", "round": 0, "answer": fails("Wrong")}, object{"step": "fix", "shell": c.shell})
			if r := s.review("--fix").want(c.end); c.test != "" {
				wantText(t, r.Reason, "removes or skips tests")
			}
		})
	}
}

func TestAReviewResumesFromEveryStepWithoutItsCopy(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.script(
		object{"step": "review", "round": 0, "answer": fails("Wrong")},
		object{"step": "fix", "write": object{"price.sh": fixedPrice}},
		object{"step": "review", "answer": passesFixedPrice})
	r := s.review("--fix", "--max-calls=1", "--sarif=../found.sarif")
	s.Project.Write(repo.Files{"price.sh": "edited since"})
	for _, calls := range []int{2, 3, 5, 6} {
		r.want("3")
		s.Must(tree.Remove(filepath.Join(s.Home, ".cache/conduct/work")))
		r = s.parse(s.Conduct("resume", "--json", fmt.Sprint("--max-calls=", calls)))
	}
	wantText(t, r.want("1 fixed PASS").file("fix.patch"), "-"+after+"+"+fixedPrice)
	log, err := os.ReadFile(filepath.Join(s.Project.Dir, "../found.sarif"))
	s.Must(err)
	wantText(t, string(log), "Wrong")
}

func TestRealCLIsGetTheSamePromptAndNothingOfAnEarlierRound(t *testing.T) {
	t.Parallel()
	s := fixture{contract.New(t, shop(), "claude", "codex"), t}
	s.Project.Write(repo.Files{"price.sh": after})
	complete := func(answer object) fakeapi.Step {
		for _, criterion := range answer["checks"].([]object) {
			criterion["detail"] = ""
		}
		answer["read"].([]object)[0]["note"] = ""
		text, err := json.Marshal(answer)
		s.Must(err)
		return fakeapi.Fit(string(text))
	}
	reviews := fakeapi.Asks("critical_issues")
	later := func(r *fakeapi.Request) bool { return reviews(r) && strings.Contains(r.Prompt, fixedPrice) }
	s.API.When(later, fakeapi.Read("price.sh"), complete(passes(object{"read": []object{cite("price.sh", 1, fixedPrice)}})))
	finding := object{"title": "EARLIER finding", "detail": "", "evidence": []object{}}
	s.API.When(reviews, complete(passes(object{"critical_issues": []object{finding}})))
	s.API.When(fakeapi.Asks("summary"), fakeapi.Read("price.sh"), fakeapi.Write("price.sh", fixedPrice),
		fakeapi.Fit(`{"summary": "EARLIER fix"}`))
	s.API.On("", fakeapi.Fit(`{"covers_risk": true}`))
	r := s.review("--fix").want("1 fixed PASS")
	r.WantAllOK()

	for round := range 2 {
		prompt := r.prompt(round, "reviewer-1", "review")
		if diff := cmp.Diff(prompt, r.prompt(round, "reviewer-2", "review")); diff != "" {
			t.Errorf("round %d:\n%s", round, diff)
		}
		seen := map[fakeapi.Protocol]bool{}
		for _, request := range s.API.Requests() {
			if strings.Contains(request.Prompt, strings.TrimSpace(prompt)) {
				seen[request.Protocol] = true
			}
		}
		if !seen[fakeapi.Messages] || !seen[fakeapi.Responses] {
			t.Errorf("round %d's prompt reached only %v", round, seen)
		}
	}
	for _, request := range s.API.Requests() {
		if later(request) && (request.Contains("EARLIER") || request.Contains(strings.TrimSpace(after))) {
			t.Errorf("a later reviewer was told about round 0:\n%s", request.Prompt)
		}
		if later(request) && len(request.Results) > 0 {
			wantText(t, request.Results[0], strings.TrimSpace(fixedPrice))
		}
	}
}
