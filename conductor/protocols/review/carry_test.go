package review_test

import (
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/conductor/protocols/review"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
)

var (
	secret  = strings.Repeat("MIIEvQIB", 8)
	keyText = "-----BEGIN PRIVATE" + " KEY-----\n" + secret + "\n-----END PRIVATE KEY-----\n"
	include = setup{request: func(r *conductor.Request) { r.Options.Include = []string{"a.md"} }}
)

func TestAnIssueDoesNotCarryASecretOfTheOldSide(t *testing.T) {
	b := newBranch(t, repo.Files{"a.md": notes("a", 30) + keyText})
	b.Project.Write(repo.Files{"a.md": notes("a", 30)})
	b.says(reports(finding("The key is still needed", "a.md", secret)))
	b.review(include)
	b.Project.Write(repo.Files{"b.md": otherLine})
	b.says(nil)
	wantText(t, b.review(last).want("naughty 2 review").prompts("review")[0], "!"+secret)
}

func TestAFileWhoseEarlierVersionIsWithheldIsReadWhole(t *testing.T) {
	lab.Slow(t)
	for name, c := range map[string]struct {
		says object
		end  string
	}{
		"passed": {nil, "nice 2 review"},
		"failed": {reports(finding("It has a key", "a.md", secret)), "naughty 2 review"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newDocsBranch(t)
			b.Project.Write(repo.Files{"a.md": notes("a", 30) + rightLine + keyText})
			b.says(c.says)
			b.review(include)
			b.Project.Write(repo.Files{"a.md": notes("a", 30) + wrongLine})
			b.says(nil)
			wantText(t, b.review(last).want(c.end).prompts("review")[0], "+"+wrongLine, "!"+secret, "!+"+otherLine)
		})
	}
}

func TestUndoingADismissalOpensItsIssueAgain(t *testing.T) {
	lab.Slow(t)
	b, first := failedBranch(t)
	id := first.Issues[0].ID
	b.dismiss(first, first.Issues[0])
	for _, line := range []string{"One more line.\n", "Yet another line.\n"} {
		b.Project.Write(repo.Files{"b.md": notes("b", 30) + line})
		if p := b.review(last).want("nice 2 review"); len(p.Cleared) != 1 {
			t.Errorf("cleared: %v", p.Cleared)
		}
	}
	if err := dismissal.Remove(b.Project.Dir, id); err != nil {
		t.Fatal(err)
	}
	if p := b.review(last).want("naughty"); p.Issues[0].ID != id {
		t.Errorf("open: %v", p.Issues)
	}
}

func TestADismissedIssueEndsWhenItsLinesAreReadAnew(t *testing.T) {
	lab.Slow(t)
	b, first := failedBranch(t)
	b.dismiss(first, first.Issues[0])
	b.review(last).want("nice")
	b.Project.Write(repo.Files{"a.md": notes("a", 30) + rightLine})
	wantText(t, b.review(last).want("nice 2 review").prompts("review")[0], "+"+rightLine, "!It is meant.")
}

func TestAFixThatOneReviewerMissedCanBeShownLater(t *testing.T) {
	lab.Slow(t)
	b, first := failedBranch(t)
	id := first.Issues[0].ID
	const oldLine = "Line 30 of a says something."
	b.Project.Write(repo.Files{"a.md": notes("a", 30) + rightLine})
	evidence := []object{cite("a.md", 30, oldLine), cite("a.md", 31, rightLine)}
	b.says(object{"earlier_issues": []object{{"issue": id, "fixed": true, "evidence": evidence}}})
	b.review(last).want("naughty 2 review")

	push := func(line, quote string) pass {
		b.Project.Write(repo.Files{"b.md": notes("b", 30) + line})
		b.answers = func(inprocess.Call) object { return seesFixed(id, "a.md", quote) }
		return b.review(last)
	}
	push("One more line.\n", oldLine).want("naughty 2 review")
	p := push("Yet another line.\n", rightLine).want("nice 2 review")
	wantText(t, p.prompts("review")[0], strings.TrimSpace(rightLine))
	if p.Cleared[0].Status != review.StatusFixed {
		t.Errorf("cleared: %v", p.Cleared)
	}
}

func TestALapsedDismissalHasItsFaultyLineReadAgain(t *testing.T) {
	b := newDocsBranch(t)
	issue := finding("It is not flat", "a.md", wrongLine)
	issue["evidence"] = []object{cite("a.md", 31, wrongLine), cite("b.md", 31, otherLine)}
	b.says(reports(issue))
	first := b.review(last)
	b.dismiss(first, first.Issues[0])
	b.says(nil)
	b.review(last).want("nice")
	b.Project.Write(repo.Files{"b.md": notes("b", 30) + "Water is dry today.\n"})
	wantText(t, b.review(last).want("nice 2 review").prompts("review")[0], "+"+wrongLine, "!It is meant.")
}

func TestNobodyPassesWhatTheyWereNotAskedAbout(t *testing.T) {
	lab.Slow(t)
	b := newDocsBranch(t)
	b.review(last).want("nice 2 review")
	s := last
	s.Reviewers = []string{"alpha", "gamma"}
	wantText(t, b.review(s).want("nice 2 review").report(), "the reviewers are different")
	s.request = func(r *conductor.Request) { r.Brief.Text = "It must name the moon." }
	wantText(t, b.review(s).want("nice 2 review").report(), "the aim is different")
	b.review(s).want("nice")
}

func TestTheRiskOfAnotherChangeIsNotCarriedOver(t *testing.T) {
	b := newDocsBranch(t)
	b.says(object{"risk": "release"})
	b.review(setup{Options: review.Options{NoGate: true}})
	b.says(nil)
	b.Project.Commit("Merge it", nil)
	b.Project.Git("tag", "-f", "base")
	b.Project.Write(repo.Files{"c.md": rightLine})
	b.review(last).want("nice 2 review")
}

func TestAFaultThatReviewersLeftOutIsLookedForWhenItsDismissalIsUndone(t *testing.T) {
	b, first := failedBranch(t)
	b.dismiss(first, first.Issues[0])
	b.review(setup{Options: review.Options{Fresh: true}}).want("nice 2 review")
	if err := dismissal.Remove(b.Project.Dir, first.Issues[0].ID); err != nil {
		t.Fatal(err)
	}
	b.Project.Write(repo.Files{"b.md": notes("b", 30) + rightLine})
	wantText(t, b.review(last).want("nice 2 review").prompts("review")[0], "+"+wrongLine)
}
