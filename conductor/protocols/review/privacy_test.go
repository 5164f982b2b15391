package review_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"conduct/conductor"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
)

func TestTheSettingsOfTheReviewedCommitCountAlthoughTheWorkTreeLacksThem(t *testing.T) {
	p := newPanel(t)
	p.Project.Commit("Add billing", repo.Files{
		"price.sh": before, "billing/conduct.toml": "local_only = true", "data/conduct.toml": "withhold = ['*.csv']",
	})
	p.options.Commit = p.Project.Commit("Raise it", repo.Files{"price.sh": after, "billing/rates": "PRIVATE", "data/a.csv": "PRIVATE"})
	p.Project.Git("checkout", "HEAD~2")
	wantText(t, p.review().prompt("review"), after, "!PRIVATE")
}

func TestADismissalIsNotToldOnceItsSpecIsRestricted(t *testing.T) {
	p := newPanel(t)
	p.Home.Write(repo.Files{"spec.md": "The price stays."})
	p.req.Brief.Sources = []string{p.Home.In("spec.md").Dir}
	p.answers["review/reviewer-1"] = finds("Too expensive", nil)
	p.dismiss(p.review().Issues[0].ID)
	p.Home.Write(repo.Files{"spec.md": "---\nvisibility: restricted\n---\n"})
	p.req.Brief.Sources = nil
	wantText(t, p.review().prompt("review"), "!Sales asked")
}

func TestADismissalOfADeletedFileIsNotToldOnceItIsWithheld(t *testing.T) {
	p := newPanel(t)
	p.Project.Commit("Add the rates", repo.Files{"price.sh": before, "rates.txt": "PRIVATE\n"})
	p.Project.Remove("rates.txt")
	p.Project.Write(repo.Files{"price.sh": after})
	p.answers["review/reviewer-1"] = finds("Too expensive", object{"evidence": []object{cite("rates.txt", 1, "PRIVATE")}})
	p.dismiss(p.review().Issues[0].ID)
	delete(p.answers, "review/reviewer-1")
	p.Project.Commit("Remove the rates", repo.Files{"price.sh": before})
	p.Project.Write(repo.Files{"price.sh": after})
	wantText(t, p.review().prompt("review"), "PRIVATE")
	p.Project.Write(repo.Files{"conduct.toml": "withhold = ['rates.txt']"})
	wantText(t, p.review().prompt("review"), "!PRIVATE")
}

func (p *panel) dismiss(id string) {
	p.t.Helper()
	issue, record, err := review.FindIssue(p.Project.Dir, id, time.Now())
	if err == nil {
		_, err = review.SaveDismissal(p.Project.Dir, record, issue, "Sales asked for it.")
	}
	if err != nil {
		p.t.Fatal(err)
	}
	// A later review has other terms, so it asks anew.
	p.req.Brief.Text = "Raise the price."
}

func TestNothingComesFromAReviewWhoseSpecIsNowRestricted(t *testing.T) {
	lab.Slow(t)
	for name, isContinued := range map[string]bool{"that review": false, "one that continued it": true} {
		t.Run(name, func(t *testing.T) {
			b := newDocsBranch(t)
			b.Home.Write(repo.Files{"spec.md": "The earth stays."})
			b.says(reports(finding("PRIVATE", "a.md", wrongLine)))
			b.review(setup{request: func(r *conductor.Request) { r.Brief.Sources = []string{b.Home.In("spec.md").Dir} }})
			b.says(nil)
			if isContinued {
				b.Project.Write(repo.Files{"b.md": rightLine})
				b.review(last).want("naughty 2 review")
			}
			b.Home.Write(repo.Files{"spec.md": "---\nvisibility: restricted\n---\n"})
			if req, _, err := b.plan(last); err != nil || !req.Brief.Restricted {
				t.Errorf("a review with --since is not restricted: %v", err)
			}
			wantText(t, b.review(setup{}).want("nice 2 review").report(), "!PRIVATE")
		})
	}
}

func TestAReviewOfTheFirstReleaseStopsOnceAFileOfItsDiffIsWithheld(t *testing.T) {
	b := newDocsBranch(t)
	b.silent = func(inprocess.Call) bool { return true }
	paused := b.review(setup{}).want("paused 2 review").record
	// That release stored no list of the files that a run quotes.
	manifest := paused.Path(runfolder.ManifestFile)
	if err := os.WriteFile(manifest, []byte(strings.Replace(repo.Text(t, manifest), `"quoted"`, `"other"`, 1)), 0o666); err != nil {
		t.Fatal(err)
	}
	b.Project.Write(repo.Files{"conduct.toml": "withhold = ['a.md']"})
	_, err := b.Resume(review.Protocol, paused.Dir, runfolder.Decision{Retry: true})
	wantText(t, fmt.Sprint(err), "quote a.md")
}
