package main

import (
	"cmp"
	"strings"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
)

// addEarlierRun adds to a request what --from-run names: the run's privacy, its problem, its verdict and its attachments.
// The run's record is then in req.Earlier.
func (a *app) addEarlierRun(req *conductor.Request, name string) error {
	dir, err := runfolder.Find(req.Project, name)
	if err != nil {
		return showable(err)
	}
	earlier, err := runfolder.Load(dir)
	if err != nil {
		return err
	}
	if err := a.inherit(req, earlier); err != nil {
		return err
	}
	attachments, err := earlier.Attachments()
	if err != nil {
		return err
	}
	b := req.Brief
	b.Internal = (b.Internal || earlier.Brief.Internal) && !b.Restricted
	b.Lang = cmp.Or(b.Lang, earlier.Options.Lang)
	b.Issue = cmp.Or(b.Issue, earlier.Brief.Issue)
	// The code of a stranger's pull request stays a stranger's once it is checked out.
	req.Options.Checks.NotOwnCode = earlier.Options.Checks.NotOwnCode
	req.Options.Checks.NoNetwork = earlier.Options.Checks.NoNetwork
	addText := func(name, text string) {
		if text != "" {
			b.AddEarlier(brief.Attachment{Name: name, Kind: brief.KindEvidence, Data: []byte(text)})
		}
	}
	// What a review found wrong is a problem in itself. Otherwise the earlier problem stands, unless the user gives a new one.
	if findings, err := review.Findings(earlier); err == nil {
		b.Text = strings.TrimSpace(b.Text + "\n\n" + findings)
	}
	if b.Text == "" {
		b.Text = cmp.Or(earlier.Brief.Text, "Go on from the verdict of the earlier run.")
		b.Document = earlier.Brief.Document
	} else {
		addText("problem.md", earlier.Brief.Text)
	}
	addText("verdict.md", earlier.VerdictText())
	addText("questions.md", earlier.QuestionsText())
	b.AddEarlier(attachments...)
	return nil
}

// inherit gives a request the privacy of an earlier run, and redacts the output if that is restricted.
func (a *app) inherit(req *conductor.Request, earlier *runfolder.Record) error {
	err := req.Inherit(earlier)
	a.redactIfRestricted(req.Brief, req.Options.Config)
	switch {
	case err != nil && earlier.CheckDone() != nil:
		return showable(earlier.CheckDone()) // It names only the run's id.
	case a.redacted && fault.Is(err, fault.Refusal):
		// A refusal is always printed, and this one names the files that the restricted run is about.
		return fault.Refused("run %s quotes a file that is now withheld", earlier.ID).
			Hint("see which one in your own terminal, outside CI and any agent's session")
	}
	return err
}
