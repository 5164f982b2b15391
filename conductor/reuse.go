package conductor

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"

	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/internal/digest"
	"conduct/internal/lists"
)

// SetTerms sets [runfolder.Manifest.Terms] to a digest of what the seats of a role are given: their copy, brief, tools,
// models and efforts, and what the protocol lists in own. The project's history is left out, since each commit changes it.
func (p *Plan) SetTerms(role string, own ...any) error {
	if err := p.describeCopy(); err != nil {
		return err
	}
	p.chooseTools()
	seats := lists.Filter(p.Seats, func(s runfolder.Seat) bool { return s.Role == role })
	attached := lists.Map(p.Brief.Attachments, func(a brief.Attachment) string { return digest.Of(a.Name, a.Kind, a.Data) })
	p.Terms = digest.Of(
		p.Protocol, p.Project, p.Listing.Hash(), p.Copy.Instructions, p.Options.Include,
		p.Brief.Text, attached, p.Options.Lang, p.LocalOnly, p.Brief.Restricted, p.Scripted,
		lists.Map(seats, whoAnswers), p.Tools.Commands, p.Tools.History, own)
	return nil
}

// whoAnswers returns a seat without what says only how it is run or paid for.
func whoAnswers(s runfolder.Seat) runfolder.Seat {
	s.Version, s.Basis, s.Confinement, s.ReportsCost = "", "", "", false
	return s
}

// Reuse lets the run take its answers from a finished one, and returns those that it can take. It returns none if the terms
// of the runs differ, or if the earlier one had notes from the user or is more private. An answer stands in only if the call's
// key, harness, model, effort and [Question.Basis] are the same.
func (p *Plan) Reuse(earlier *runfolder.Record) (map[string]runfolder.Reused, error) {
	if earlier == nil || p.Terms == "" || earlier.Terms != p.Terms || len(earlier.UserNotes) > 0 {
		return nil, nil
	}
	var inherited brief.Brief
	if err := inherited.InheritRun(earlier.Dir); err != nil {
		return nil, err
	}
	if inherited.LocalOnly && !p.LocalOnly || inherited.Restricted && !p.Brief.Restricted {
		return nil, nil
	}
	reusable := earlier.Reusable()
	// The earlier run may have kept answers that it had no use for, such as those of a step that it left out.
	for key, answer := range loadReusable(earlier) {
		if _, ok := reusable.Answers[key]; !ok {
			reusable.Answers[key] = answer
		}
	}
	data, err := json.Marshal(reusable)
	if err != nil {
		return nil, fmt.Errorf("encoding the answers of run %s: %w", earlier.ID, err)
	}
	p.Keep(runfolder.ReusableFile, data)
	p.ReusableDigest = digest.Of(data)
	maps.DeleteFunc(reusable.Answers, func(_ string, answer runfolder.Reused) bool {
		return !slices.ContainsFunc(p.Seats, func(s runfolder.Seat) bool { return gave(s, answer.Attempt) })
	})
	return reusable.Answers, nil
}

func gave(seat runfolder.Seat, a runfolder.Attempt) bool {
	return a.Seat == seat.Name && a.Harness == seat.Harness && a.Vendor == seat.Vendor && a.AskedModel == seat.Model && a.Effort == seat.Effort
}

// loadReusable returns the answers that the plan has kept. Without them, the calls are made.
func loadReusable(record *runfolder.Record) map[string]runfolder.Reused {
	var reusable runfolder.Reusable
	data, err := os.ReadFile(record.Path(runfolder.ReusableFile))
	if err != nil || digest.Of(data) != record.ReusableDigest {
		return nil
	}
	// The copies differ if a file was edited, or withheld, after the plan was made.
	// An answer from before a note of the user's has not seen it.
	if json.Unmarshal(data, &reusable) != nil || reusable.Copy != record.Copy.Hash || len(record.UserNotes) > 0 {
		return nil
	}
	return reusable.Answers
}

// reuse journals an earlier answer for each call that has one and has not begun.
func (c *caller) reuse(specs []callSpec) error {
	record := c.folder.Record()
	for _, spec := range specs {
		answer, ok := c.reusable[spec.Key()]
		_, done := record.ReusedAnswer(spec.Key())
		if !ok || done || record.Call(spec.Key()).Started > 0 {
			continue
		}
		if answer.Attempt.Basis == spec.basis && gave(record.Seat(spec.Seat), answer.Attempt) {
			if err := c.folder.Reuse(spec.Key(), answer); err != nil {
				return err
			}
		}
	}
	return nil
}
