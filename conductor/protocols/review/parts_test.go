package review_test

import (
	"fmt"
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/internal/lists"
)

// newLargeBranch has a change of 4,000 lines, which takes three parts.
func newLargeBranch(t *testing.T) *branch {
	b := newBranch(t, repo.Files{"README.md": "Notes\n"})
	b.Project.Write(manyNotes(20))
	return b
}

func isPart(c inprocess.Call, seat string, part int) bool {
	return c.Step == "review" && c.Seat == seat && strings.Contains(c.Prompt, fmt.Sprintf("this is part %d of", part))
}

func TestEveryReviewerReadsEveryPart(t *testing.T) {
	b := newLargeBranch(t)
	p := b.review(setup{}).want("nice 6 review")
	for name := range manyNotes(20) {
		hasText := func(prompt string) bool { return strings.Contains(prompt, "+Line 200 of "+name) }
		if n := len(lists.Filter(p.prompts("review"), hasText)); n != 2 {
			t.Errorf("%s is in %d prompts", name, n)
		}
		wantText(t, p.prompts("review")[0], fmt.Sprintf("%q (added", name))
	}
	if p.record.Bill.Min != 6 || p.Parts != 3 || len(p.Reviewers) != 2 {
		t.Errorf("bill %v, %d parts, %d reviewers", p.record.Bill, p.Parts, len(p.Reviewers))
	}
}

func TestAQuoteOfAnotherPartProvesNothing(t *testing.T) {
	b := newLargeBranch(t)
	b.says(object{"read": []object{cite("docs/n00.md", 1, "Line 1 of docs/n00.md says something.")}})
	paused := b.review(setup{}).want("paused 8 review")
	b.says(nil)
	record, err := b.Resume(review.Protocol, paused.record.Dir, runfolder.Decision{Retry: true})
	if err != nil {
		t.Fatal(err)
	}
	b.read(record).want("nice 2 review")
}

func TestAClearedIssueDoesNotExplainAnotherPart(t *testing.T) {
	lab.Slow(t)
	for name, other := range map[string]func(*branch){
		"a FAIL without a reason": func(*branch) {},
		"no answer":               func(b *branch) { b.silent = func(c inprocess.Call) bool { return isPart(c, "reviewer-1", 3) } },
	} {
		t.Run(name, func(t *testing.T) {
			b := newLargeBranch(t)
			b.answers = func(c inprocess.Call) object {
				switch {
				case isPart(c, "reviewer-1", 1):
					return reports(finding("Dull", "docs/n00.md", "Line 1 of docs/n00.md says something."))
				case isPart(c, "reviewer-1", 3):
					return object{"verdict": "FAIL"}
				}
				return nil
			}
			other(b)
			first := b.review(setup{})
			b.dismiss(first, first.Issues[0])
			if outcome := b.review(setup{}).record.End.Outcome; outcome != review.Naughty {
				t.Errorf("the outcome is %q", outcome)
			}

			// Only the third part is read again.
			b.says(nil)
			b.silent = nil
			wantText(t, b.review(last).want("nice 2 review").prompts("review")[0], "+Line 1 of docs/n19.md", "!+Line 1 of docs/n00.md")
		})
	}
}

func TestACapLowersTheNumberOfParts(t *testing.T) {
	lab.Slow(t)
	b := newLargeBranch(t)
	capped := func(caps runfolder.Caps) setup {
		return setup{Options: review.Options{Fresh: true}, request: func(r *conductor.Request) { r.Options.Caps = caps }}
	}
	b.review(capped(runfolder.Caps{Calls: 10})).want("nice 6 review")
	b.review(capped(runfolder.Caps{Cost: 5})).want("nice 2 review")
	wantText(t, b.review(capped(runfolder.Caps{Calls: 8})).want("nice 4 review").report(), "in 2 parts, and not in 3")
	b.review(capped(runfolder.Caps{Calls: 2})).want("nice 2 review")
	b.review(setup{}).want("nice") // The answers about one part are paid for.

	b.Home.Write(repo.Files{".config/conduct/config.toml": "[consent]\nvendors = ['alpha', 'beta']\nmax_calls = 3\n"})
	b.review(capped(runfolder.Caps{})).want("nice 2 review")
}

func TestGeneratedFilesAreShownButNotCounted(t *testing.T) {
	b := newBranch(t, repo.Files{"README.md": "Notes\n"})
	b.Project.Write(repo.Files{"yarn.lock": notes("the lock", 4000), "README.md": rightLine})
	p := b.review(setup{Options: review.Options{NoGate: true}}).want("nice 2 review")
	wantText(t, p.prompts("review")[0], "+Line 4000 of the lock")
	if len(p.record.Call("review/0/reviewer-1").Attempts) != 1 {
		t.Error("a change of one part has other keys than in the first release")
	}
}

func TestAPartThatIsTooLargeToPasteIsInAFile(t *testing.T) {
	b := newLargeBranch(t)
	b.Project.Write(repo.Files{"docs/z.lock": notes("the lock", 8000)})
	b.answers = func(c inprocess.Call) object {
		if !strings.Contains(c.Prompt, "`.conduct-brief/part-3.diff`") {
			return nil
		}
		wantText(t, repo.Text(t, c.Policy.Dir, ".conduct-brief/part-3.diff"), "+Line 8000 of the lock", "docs/n19.md", "!docs/n00.md")
		return object{"read": []object{cite("docs/n19.md", 1, "Line 1 of docs/n19.md says something.")}}
	}
	b.review(setup{Options: review.Options{NoGate: true}}).want("nice 6 review")
}

func TestAnotherCapDoesNotRollAFailedReviewAgain(t *testing.T) {
	b := newLargeBranch(t)
	b.says(reports(finding("Dull", "docs/n00.md", "Line 1 of docs/n00.md says something.")))
	b.silent = func(c inprocess.Call) bool { return c.Seat == "reviewer-2" }
	b.review(setup{request: func(r *conductor.Request) { r.Options.Caps.Calls = 6 }}).want("naughty 2 review")
	b.says(nil)
	b.silent = nil
	b.review(setup{}).want("naughty 1 cross-check 1 review")
}
