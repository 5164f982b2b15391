package review_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"conduct/conductor/protocols/review"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/runfolder"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/sandbox"
)

// newDismissedPanel has reviewer-1's issue of a first review dismissed, and returns its id.
func newDismissedPanel(t *testing.T) (*panel, string) {
	p := newPanel(t)
	p.answers["review/reviewer-1"] = finds("Too expensive", nil)
	id := p.review().Issues[0].ID
	p.dismiss(id)
	return p, id
}

func TestADismissalHoldsWhileItsLinesAreUnchanged(t *testing.T) {
	p, id := newDismissedPanel(t)
	p.Project.Write(repo.Files{"price.sh": "# moved\n" + after})
	r := p.review().want(t, "nice [] [dismissed] []")
	wantText(t, r.prompt("review"), id, "Sales asked for it.")
	wantText(t, r.report(t), "Sales asked for it.")

	p.Project.Write(repo.Files{"price.sh": strings.TrimSpace(after) + " # edited\n"})
	p.answers["review/reviewer-1"] = finds("Too expensive", object{"same_as": id})
	wantText(t, p.review().want(t, "naughty [unchecked] [] [cross-check-2]").prompt("review"), "!Sales asked")
}

func TestAReviewerCanMarkARepeatOfADismissedIssue(t *testing.T) {
	lab.Slow(t)
	elsewhere := object{"evidence": []object{inTest}}
	for name, c := range map[string]struct {
		first, second object
		marks         bool
		want          string
	}{
		"its author":         {finds("Costly", object{"same_as": "label-of:Sales asked"}), passes(nil), false, "nice [] [dismissed] []"},
		"nobody":             {finds("Costly", nil), passes(nil), false, "naughty [upheld] [] [cross-check-2]"},
		"another reviewer":   {finds("Costly", nil), passes(nil), true, "nice [] [dismissed] [cross-check-2]"},
		"in another file":    {finds("Costly", elsewhere), passes(nil), true, "naughty [upheld] [] [cross-check-2]"},
		"on the same line":   {finds("Costly", nil), finds("Too expensive", nil), false, "naughty [upheld] [dismissed] [cross-check-2]"},
		"one gave no answer": {finds("Too expensive", nil), nil, false, "paused [] [] []"},
	} {
		t.Run(name, func(t *testing.T) {
			p, id := newDismissedPanel(t)
			p.answers["review/reviewer-1"], p.answers["review/reviewer-2"] = c.first, c.second
			p.answers["cross-check"] = rules("Costly", "upheld", map[bool]string{true: id}[c.marks])
			p.review().want(t, c.want)
		})
	}
}

func TestALocalOnlyDismissalStaysInItsRun(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	if err := sandbox.Bubblewrap.Check(t.Context()); err != nil {
		lab.Unavailable(t, "%v", err)
	}
	s.Define(fmt.Sprintf("[harness.inhouse]\ncommand = ['{conduct}', '__scripted', %q]\ndialect = 'events'\nlocality = 'local'\n",
		filepath.Join(s.Root, "agent.yaml")))
	s.script(object{"step": "review", "answer": finds("Too expensive", nil)})
	first := s.review("--local-only", "--no-gate").want("1 naughty OFF")
	id := first.Issues[0].ID
	if run := s.Conduct("dismiss", id, "--reason=A private reason"); run.Exit != 0 {
		t.Fatal(run.Stderr)
	}
	wantText(t, fmt.Sprint(repo.Read(t, filepath.Join(s.Home, ".local/state"))), id, "!private reason", "!Too expensive")
	s.review("--local-only", "--no-gate").want("0 nice OFF")
	wantText(t, s.review("--no-gate").want("1 naughty OFF").prompt(0, "reviewer-1", "review"), "!private reason")

	// A checkout can overwrite a file of the run folder.
	file := filepath.Join(first.Dir, "dismissed-"+id+".json")
	s.Must(os.WriteFile(file, []byte(strings.Replace(repo.Text(t, file), "private", "forged", 1)), 0o600))
	s.review("--local-only", "--no-gate").want("1 naughty OFF")
}

func TestARestrictedRunsDismissalReachesOnlyRestrictedRuns(t *testing.T) {
	all := []dismissal.Dismissal{{}, {LocalOnly: true}, {LocalOnly: true, Restricted: true}}
	local, restricted := dismissal.Reaching(all, true, false), dismissal.Reaching(all, true, true)
	if len(local) != 2 || len(restricted) != 3 {
		t.Error(local, restricted)
	}
}

func TestTheChangesOwnCheckCannotDismiss(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	if err := sandbox.Bubblewrap.Check(t.Context()); err != nil {
		lab.Unavailable(t, "%v", err)
	}
	s.script(object{"step": "review", "answer": finds("Too expensive", nil)})
	id := s.review("--no-gate").want("1 naughty OFF").Issues[0].ID
	s.Project.Write(repo.Files{"test.sh": fmt.Sprintf("conduct dismiss -C %s %s --reason=mine; exit 1\n", s.Project.Dir, id)})
	wantText(t, s.review().want("1 naughty FAIL").Checks[0].Output, "conduct: ", "!Dismissed")
	wantText(t, s.Conduct("dismiss", "--list", "--json").Stdout, `"dismissals": []`)
}

func TestAnIssueIsNotTakenFromAnAlteredRunFolder(t *testing.T) {
	b, first := failedBranch(t)
	file := first.record.Path(runfolder.JournalFile)
	if err := os.WriteFile(file, []byte(strings.ReplaceAll(repo.Text(t, file), "It is not flat", "Any other text")), 0o666); err != nil {
		t.Fatal(err)
	}
	if issue, _, err := review.FindIssue(b.Project.Dir, first.Issues[0].ID, time.Now()); err == nil {
		t.Errorf("found %q", issue.Title)
	}
}

func TestAFailWithoutAFindingCannotBeDismissed(t *testing.T) {
	b := newDocsBranch(t)
	b.says(object{"verdict": "FAIL"})
	p := b.review(setup{})
	_, err := p.Issues[0].Dismiss(p.record, "It is meant.", "")
	wantText(t, fmt.Sprint(err), "is not a finding")
}

func TestADismissalIsOfAnIssueThatItsWriterCouldHaveSeen(t *testing.T) {
	b, first := failedBranch(t)
	_, _, err := review.FindIssue(b.Project.Dir, first.Issues[0].ID, time.Now().Add(-time.Hour))
	wantText(t, fmt.Sprint(err), "none of your finished reviews")
}

func TestADismissalQuotesOnlyTheFilesThatItWatches(t *testing.T) {
	b := newDocsBranch(t)
	issue := finding("It is not flat", "a.md", wrongLine)
	issue["evidence"] = []object{cite("a.md", 31, wrongLine), cite("/elsewhere/notes", 1, "PRIVATE")}
	b.says(reports(issue))
	p := b.review(setup{})
	d, err := p.Issues[0].Dismiss(p.record, "It is meant.", "")
	wantText(t, fmt.Sprint(d.Evidence, err), "earth is flat", "!PRIVATE")
}
