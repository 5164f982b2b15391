package review_test

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
)

var last = since(review.Last)

// failedBranch has been reviewed once, and has one open issue, about wrongLine.
func failedBranch(t *testing.T) (*branch, pass) {
	b := newDocsBranch(t)
	b.says(isFlat)
	first := b.review(last).want("naughty 1 cross-check 2 review")
	b.says(nil)
	return b, first
}

func TestThreePushes(t *testing.T) {
	lab.Slow(t)
	b, first := failedBranch(t)
	id := first.Issues[0].ID

	// The second push moves the faulty line, and brings a new fault. The reviewers forget the first.
	b.Project.Commit("Second", repo.Files{"a.md": "A new title\n" + notes("a", 30) + wrongLine})
	b.says(reports(finding("A poor title", "a.md", "A new title")))
	second := b.review(last).want("naughty 1 cross-check 2 review")
	wantText(t, second.prompts("review")[0], "+A new title", "!+"+otherLine, `"b.md" (modified`, "earlier issue "+id, "a.md:32")
	wantText(t, second.report(), "0 fixed, 1 still open, 1 new")

	// The third is a force push: the commit that the second review saw is gone.
	b.Project.Write(repo.Files{"a.md": "A new title\n" + notes("a", 30) + rightLine})
	b.Project.Git("commit", "-qa", "--amend", "--no-edit")
	b.Project.Git("reflog", "expire", "--expire=now", "--all")
	b.Project.Git("prune")
	b.says(seesFixed(id, "a.md", rightLine), "reviewer-2")
	third := b.review(last).want("naughty 2 review")
	wantText(t, third.report(), "1 fixed, 1 still open, 0 new")
	if third.Cleared[0].ID != id || third.Cleared[0].Status != review.StatusFixed || third.Issues[0].Title != "A poor title" {
		t.Errorf("cleared %v, open %v", third.Cleared, third.Issues)
	}

	// Nothing changes, and a person dismisses what is left.
	b.review(last).want("naughty")
	b.dismiss(third, third.Issues[0])
	b.review(last).want("nice")
}

func TestWhatDoesNotShowAFix(t *testing.T) {
	lab.Slow(t)
	b, first := failedBranch(t)
	id := first.Issues[0].ID
	b.Project.Write(repo.Files{"a.md": notes("a", 30) + rightLine})
	fresh := setup{Options: review.Options{Since: first.record.ID, Fresh: true}}
	const noLine = "reviewer-2 says that it is fixed, but quotes no line"
	denies := object{"earlier_issues": []object{{"issue": id, "fixed": false, "reason": "It is an ellipsoid."}}}
	for name, c := range map[string]struct {
		says        object
		second, why string
	}{
		"silence":                    {nil, "", "reviewer-1 says nothing about it"},
		"a denial":                   {denies, "", "reviewer-1 says that it is not fixed. It is an ellipsoid."},
		"one reviewer":               {seesFixed(id, "a.md", rightLine), "", "reviewer-2 says nothing about it"},
		"a line of the earlier push": {seesFixed(id, "b.md", otherLine), "reviewer-2", noLine},
		"an unchanged neighbour":     {seesFixed(id, "a.md", "Line 30 of a says something."), "reviewer-2", noLine},
		"an invented line":           {seesFixed(id, "a.md", "The earth is a pear."), "reviewer-2", noLine},
	} {
		b.says(c.says, c.second)
		p := b.review(fresh).want("naughty 2 review")
		if len(p.Issues) != 1 || p.Issues[0].ID != id || p.Reviewers[0].Verdict != "FAIL" {
			t.Errorf("%s: issues %v", name, p.Issues)
		}
		wantText(t, p.report(), c.why)
	}
	b.says(seesFixed(id, "a.md", rightLine), "reviewer-2")
	b.review(fresh).want("nice 2 review")
}

func TestOnlyAShownFixClearsAnEarlierIssue(t *testing.T) {
	lab.Slow(t)
	b, first := failedBranch(t)
	id := first.Issues[0].ID
	b.Project.Write(repo.Files{"a.md": notes("a", 30) + rightLine})
	s := setup{Options: review.Options{Since: first.record.ID, Fresh: true, NoCrossCheck: true}}
	random := rand.New(rand.NewPCG(1, 2))
	// Each choice is the one that shows a fix, unless it is spoiled.
	spoiled := func() bool { return random.IntN(8) == 0 }
	cleared := 0
	for try := range 16 {
		isShown := true
		bySeat := map[string]object{}
		for _, seat := range []string{"reviewer-1", "reviewer-2"} {
			otherIssue, notFixed, oldLine, alsoDenies := spoiled(), spoiled(), spoiled(), spoiled()
			isShown = isShown && !otherIssue && !notFixed && !oldLine && !alsoDenies
			said := []object{{"issue": id, "fixed": !notFixed, "evidence": []object{cite("a.md", 31, rightLine)}}}
			if otherIssue {
				said[0]["issue"] = "abcdefgh"
			}
			if oldLine {
				said[0]["evidence"] = []object{cite("b.md", 31, otherLine)}
			}
			if alsoDenies {
				said = append(said, object{"issue": id, "fixed": false})
			}
			bySeat[seat] = object{"earlier_issues": said}
		}
		b.answers = func(c inprocess.Call) object { return bySeat[c.Seat] }
		p := b.review(s)
		if p.record.End.Favourable != isShown || len(p.Issues)+len(p.Cleared) != 1 {
			t.Fatalf("try %d: %s, with %v cleared, after %v", try, p.record.End.Outcome, p.Cleared, bySeat)
		}
		cleared += len(p.Cleared)
	}
	if cleared == 0 || cleared == 16 {
		t.Errorf("%d of the tries cleared the issue", cleared)
	}
}

func TestAFixByUndoingTheEdit(t *testing.T) {
	lab.Slow(t)
	for name, undo := range map[string]func(repo.Project){
		"a reverted line": func(p repo.Project) { p.Write(repo.Files{"a.md": notes("a", 30)}) },
		"a deleted file":  func(p repo.Project) { p.Remove("a.md") },
		"a renamed file":  func(p repo.Project) { p.Remove("a.md"); p.Write(repo.Files{"c.md": notes("a", 30)}) },
	} {
		t.Run(name, func(t *testing.T) {
			b, first := failedBranch(t)
			undo(b.Project)
			b.says(seesFixed(first.Issues[0].ID, "a.md", wrongLine), "reviewer-2")
			wantText(t, b.review(last).want("nice 2 review").prompts("review")[0], "\n-"+wrongLine, "!+"+otherLine)
		})
	}
}

func TestAnIssueWhoseLineChangedCanBeDismissed(t *testing.T) {
	lab.Slow(t)
	b, _ := failedBranch(t)
	b.Project.Write(repo.Files{"a.md": notes("a", 30) + "The earth is very flat.\n"})
	second := b.review(last).want("naughty 2 review")
	b.dismiss(second, second.Issues[0])
	b.review(last).want("nice")
}

func TestAReproMustPassToo(t *testing.T) {
	if testing.Short() {
		t.Skip("runs commands in a sandbox")
	}
	b := newBranch(t, repo.Files{"price.sh": before})
	b.Project.Write(repo.Files{"price.sh": after})
	issue := finding("It triples", "price.sh", after)
	issue["repro"] = `. ./price.sh; test "$(price 1)" = 2`
	b.says(reports(issue))
	s := setup{Options: review.Options{Since: review.Last, NoGate: true}, request: func(r *conductor.Request) { r.Options.Confine = "auto" }}
	first := b.review(s)
	if !first.record.Tools.Commands {
		t.Skip("needs a confinement level at which commands run")
	}
	const otherFault = "price() { echo $(($1 * 5)); }\n"
	b.Project.Write(repo.Files{"price.sh": otherFault})
	b.says(seesFixed(first.Issues[0].ID, "price.sh", otherFault), "reviewer-2")
	wantText(t, b.review(setup{Options: s.Options}).want("naughty 2 review").report(), "cannot run again, because commands are off")

	for _, push := range []struct{ code, end, report string }{
		{"price() { echo $(($1 * 4)); }\n", "naughty 2 review", "its repro does not pass"},
		{"price() { echo $(($1 + $1)); }\n", "nice 2 review", "!its repro does not pass"},
	} {
		b.Project.Write(repo.Files{"price.sh": push.code})
		b.says(seesFixed(first.Issues[0].ID, "price.sh", push.code), "reviewer-2")
		wantText(t, b.review(s).want(push.end).report(), push.report)
	}
}

func TestAFailedCriterionAndUnreadFilesAreCarriedOver(t *testing.T) {
	lab.Slow(t)
	b := newDocsBranch(t)
	criteria := passes(nil)["checks"].([]object)
	criteria[2]["result"] = "FAIL"
	failing := reports(finding("It is not flat", "a.md", wrongLine))
	failing["checks"], failing["incomplete"], failing["risk"] = criteria, true, "high"
	b.says(failing)
	noGate := setup{Options: review.Options{Since: review.Last, NoGate: true}}
	first := b.review(noGate)

	b.Project.Write(repo.Files{"a.md": notes("a", 30) + rightLine})
	b.says(seesFixed(first.Issues[0].ID, "a.md", rightLine), "reviewer-2")
	second := b.review(noGate).want("naughty 2 review")
	wantText(t, second.prompts("review")[0], "+"+otherLine)
	if len(second.Issues) != 1 || second.Issues[0].Criterion != "security" || second.Risk != "high" {
		t.Errorf("risk %s, issues %v", second.Risk, second.Issues)
	}
	if third := b.review(noGate).want("naughty"); len(third.Issues) != 1 {
		t.Errorf("issues %v", third.Issues)
	}
}

func TestAnotherBaseOrRubricMeansAWholeReview(t *testing.T) {
	lab.Slow(t)
	b, _ := failedBranch(t)
	rubric := repo.Plain(t, repo.Files{"rubric": "polite: it is polite\n"})
	criteria := append(passes(nil)["checks"].([]object), object{"criterion": "polite", "result": "PASS"})
	b.says(object{"checks": criteria}, "reviewer-2")
	s := setup{Options: review.Options{Since: review.Last, Rubrics: []string{rubric.Dir + "/rubric"}}}
	p := b.review(s).want("naughty 2 review")
	wantText(t, p.prompts("review")[0]+p.report(), "+"+otherLine, "the rubric is different", "1 still open")

	b.Project.Write(repo.Files{"c.md": "Merged meanwhile.\n"})
	b.Project.Git("add", "c.md")
	b.Project.Git("commit", "-qm", "Other work")
	b.Project.Git("tag", "-f", "base")
	p = b.review(s).want("naughty 2 review")
	wantText(t, p.prompts("review")[0]+p.report(), "+"+otherLine, "the old side is different", "1 still open")
}

func TestSinceStartsFromTheUnpatchedSide(t *testing.T) {
	lab.Slow(t)
	b := newDocsBranch(t)
	b.answers = func(c inprocess.Call) object {
		if c.Step == "fix" {
			if err := os.WriteFile(filepath.Join(c.Policy.Dir, "a.md"), []byte(notes("a", 30)+rightLine), 0o666); err != nil {
				t.Error(err)
			}
		}
		if c.Step == "review" && c.Round == 0 {
			return isFlat
		}
		return nil
	}
	fix := setup{Options: review.Options{Fix: true}}
	first := b.review(fix).want("fixed 1 fix 4 review")
	b.review(fix).want("fixed")
	b.review(last).want("naughty")
	b.Project.Write(repo.Files{"a.md": notes("a", 30) + rightLine})
	b.says(seesFixed(first.FirstIssues[0].ID, "a.md", rightLine), "reviewer-2")
	b.review(since(first.record.ID)).want("nice 2 review")
}

func TestLastKeepsLabelsApart(t *testing.T) {
	b := newDocsBranch(t)
	labelled := func(label string) setup { return setup{Options: review.Options{Since: review.Last, Label: label}} }
	first := b.review(labelled("pull 1")).want("nice 2 review")
	b.Project.Write(repo.Files{"a.md": rightLine})
	if other := b.review(labelled("pull 2")); other.Since != nil {
		t.Errorf("another label continued %s", other.Since.Run)
	}
	if again := b.review(labelled("pull 1")); again.Since == nil || again.Since.Run != first.record.ID {
		t.Errorf("continued %v, want %s", again.Since, first.record.ID)
	}
}

func TestAFileThatIsNowWithheldIsNotQuoted(t *testing.T) {
	b, first := failedBranch(t)
	b.Project.Write(repo.Files{"a.md": notes("a", 30), "b.md": rightLine})
	b.says(seesFixed(first.Issues[0].ID, "b.md", rightLine), "reviewer-2") // They cannot know that.
	b.Project.Write(repo.Files{"conduct.toml": "withhold = ['a.md']\n"})
	second := b.review(setup{Options: review.Options{Since: review.Last, NoGate: true}}).want("naughty 2 review")
	wantText(t, strings.Join(second.prompts("review"), "")+second.report(), "!flat", "about a file that is withheld")
}

func TestSinceInheritsLocalOnly(t *testing.T) {
	b := newDocsBranch(t)
	dir := b.review(setup{}).record.Dir
	manifest := filepath.Join(dir, runfolder.ManifestFile)
	text := strings.Replace(repo.Text(t, manifest), `"local_only": false`, `"local_only": true`, 1)
	if err := os.WriteFile(manifest, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	if req, _, err := b.plan(since(dir)); err != nil || !req.Brief.LocalOnly {
		t.Errorf("the request is not local-only: %v", err)
	}
}

// With -v, this prints the figures in docs/performance.md.
func TestASmallPushSendsLittle(t *testing.T) {
	lab.Slow(t)
	b := newBranch(t, shop())
	b.Project.Write(manyNotes(10))
	b.Project.Write(repo.Files{"price.sh": after})
	measure := func(name string, p pass) int {
		t.Logf("%-9s %d calls, %d prompt bytes", name, len(p.calls), p.record.Spend().PromptBytes)
		return p.record.Spend().PromptBytes
	}
	clean := measure("clean", b.review(setup{}).want("nice 1 assess-tests 4 review"))
	b.answers = func(c inprocess.Call) object {
		if c.Name() == "review/0/reviewer-1" && strings.Contains(c.Prompt, "+"+after) {
			return reports(finding("It triples", "price.sh", after))
		}
		return nil
	}
	failing := b.review(setup{Options: review.Options{Fresh: true}}).want("naughty 1 assess-tests 1 cross-check 4 review")
	measure("failing", failing)
	wantText(t, failing.prompts("cross-check")[0], "+"+after, "!+Line 1 of")
	measure("repeated", b.review(setup{}).want("naughty"))

	const fixed = "price() { echo $(($1 + $1)); }\n"
	b.Project.Write(repo.Files{"price.sh": fixed})
	b.says(seesFixed(failing.Issues[0].ID, "price.sh", fixed), "reviewer-2")
	pushed := b.review(last).want("nice 1 assess-tests 2 review")
	if continued := measure("continued", pushed); continued*100 >= clean*15 {
		t.Errorf("the push sent %d bytes, and the whole change %d", continued, clean)
	}
	if len(pushed.Files) != 11 {
		t.Errorf("the verdict covers %d files", len(pushed.Files))
	}
	wantText(t, pushed.prompts("assess-tests")[0], "about the whole change", "docs/n09.md")
}

func TestOtherSpecsOrRealReviewersMeanAWholeReview(t *testing.T) {
	b := newDocsBranch(t)
	b.review(last).want("nice 2 review")
	s := last
	s.request = func(r *conductor.Request) {
		r.Brief.Attachments = []brief.Attachment{{Name: "spec", Kind: brief.KindSpec, Data: []byte("Name the moon.")}}
	}
	wantText(t, b.review(s).want("nice 2 review").report(), "the specs are different")

	// A scripted pass says nothing about the change.
	b.Home.Write(repo.Files{"more.toml": "[harness.alpha]\nscripted = true\n[harness.beta]\nscripted = true\n"})
	b.review(setup{request: func(r *conductor.Request) { r.Options.Config = b.Home.In("more.toml").Dir }}).want("nice 2 review")
	b.Project.Write(repo.Files{"b.md": notes("b", 30) + rightLine})
	wantText(t, b.review(last).want("nice 2 review").prompts("review")[0], "+"+wrongLine)
}

func TestWhatAReviewerDidNotShowToHaveReadIsReadAgain(t *testing.T) {
	lab.Slow(t)
	unproved := reports(finding("Not only today", "b.md", otherLine))
	unproved["read"] = []object{}
	for name, says := range map[string]object{"no quote of a changed line": unproved, "a FAIL without a reason": {"verdict": "FAIL"}} {
		t.Run(name, func(t *testing.T) {
			b := newDocsBranch(t)
			b.says(says)
			b.review(last)
			b.says(nil)
			b.Project.Write(repo.Files{"b.md": notes("b", 30) + rightLine})
			wantText(t, b.review(last).prompts("review")[0], "+"+wrongLine)
		})
	}
}

func TestAnUnreadFileThatCannotBeShownMeansAWholeReview(t *testing.T) {
	b := newDocsBranch(t)
	b.says(object{"verdict": "FAIL", "incomplete": true})
	b.review(last)
	b.says(nil)
	b.Project.Write(repo.Files{"a.md": notes("a", 30), "conduct.toml": "withhold = ['a.md']\n"})
	wantText(t, b.review(last).report(), "left a file unread")
}

func TestAnIssueThatIsReportedAgainIsNotFixed(t *testing.T) {
	b, first := failedBranch(t)
	b.Project.Write(repo.Files{"b.md": notes("b", 30) + rightLine})
	b.answers = func(c inprocess.Call) object {
		says := seesFixed(first.Issues[0].ID, "b.md", rightLine)
		if c.Seat == "reviewer-1" {
			maps.Copy(says, isFlat)
		}
		return says
	}
	s := last
	s.NoCrossCheck = true
	wantText(t, b.review(s).want("naughty 2 review").report(), "0 fixed, 1 still open", "reported it again")
}
