package ask

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/plain"
	"conduct/internal/tree"
	"conduct/sandbox/snapshot"
)

const changedNote = "The project has changed since the run. The answer is about other code than the verdict was, and lines may have moved."

// Adapt makes req a question about the run in req.Earlier, which is of the given protocol. req.Brief must hold only the
// privacy of the question's text and of that run.
//
// The run's limits always apply. Whatever its author allowed applies only if that is this user, because everything in
// another person's folder may have been made up. A flag in req wins over both.
func Adapt(req *conductor.Request, protocol conductor.Protocol) error {
	run := req.Earlier
	attachments, err := run.Attachments()
	if err != nil {
		return err
	}
	b := *run.Brief
	b.Attachments = attachments
	b.AddEarlier(run.Diffs()...)
	b.Restricted = req.Brief.Restricted
	b.LocalOnly = req.Brief.LocalOnly
	b.Sources = slices.Concat(b.Sources, req.Brief.Sources)
	b.Warnings = nil
	req.Brief = &b
	req.IsQuestion = true
	req.LocalOnly = req.LocalOnly || run.LocalOnly

	options := &req.Options
	options.Hide = append(slices.Clone(run.Options.Hide), run.Dir)
	options.Lang = cmp.Or(options.Lang, run.Options.Lang)
	options.Checks.NotOwnCode = run.Options.Checks.NotOwnCode
	options.Checks.NoNetwork = run.Options.Checks.NoNetwork
	// The first release had no tools, so its runs say nothing about them.
	if run.StartedIn != "" && !run.Tools.Commands {
		req.Tools.Commands = cmp.Or(req.Tools.Commands, new(false))
	}
	if run.StartedIn != "" && !run.Tools.History {
		req.Tools.History = cmp.Or(req.Tools.History, new(false))
	}
	if !run.Foreign() {
		useOwnChoices(req, protocol)
	}
	options.Confine = cmp.Or(options.Confine, "auto")
	return nil
}

// useOwnChoices applies what this user chose when they started the run.
func useOwnChoices(req *conductor.Request, protocol conductor.Protocol) {
	run, options := req.Earlier, &req.Options
	options.Confine = cmp.Or(options.Confine, run.Options.Confine)
	options.UseKeys = options.UseKeys || run.Options.UseKeys
	options.Effort = cmp.Or(options.Effort, run.Options.Effort)
	options.Limits.Files = run.Options.Limits.Files
	options.Limits.Copy = run.Options.Limits.Copy
	options.Limits.File = run.Options.Limits.File
	if !tree.IsDir(run.Project) {
		return
	}
	req.Project = run.Project
	options.Include = run.Options.Include
	if protocol.Relist == nil {
		return
	}
	req.List = func(ctx context.Context, options snapshot.CopyOptions) (*snapshot.Listing, error) {
		if listing, err := protocol.Relist(ctx, run, options); err == nil {
			return listing, nil
		}
		// The run's commit may be gone. Plan then finds that the code has changed, and says so.
		return snapshot.List(ctx, options)
	}
}

// Plan fills the seat and freezes the question. seat is a seat of the run, a harness, or "" for the seat that spoke last.
func Plan(ctx context.Context, plan *conductor.Plan, run *runfolder.Record, question, seat string) error {
	in := Input{Question: question, About: run.ID, Verdict: run.VerdictText(), Earlier: run.QuestionsText()}
	answers := run.Answers()
	if seat == "" && len(run.CurrentSeats) > 0 {
		plan.Defaults = append(plan.Defaults, answerer.Flag)
		seat = run.CurrentSeats[0].Name
		if len(answers) > 0 {
			seat = answers[len(answers)-1].Seat
		}
	}
	if own := run.Seat(seat); own.Harness != "" {
		in.Seat = own.Name
		seat = own.Spec()
	}
	for _, answer := range answers {
		if answer.Seat == in.Seat {
			in.Said = string(answer.Result.Answer)
		}
	}
	if err := plan.Seat(ctx, answerer.Seats([]string{seat})); fault.Is(err, fault.BadInput) && in.Seat == "" {
		seats := strings.Join(runfolder.SeatNames(run.CurrentSeats), ", ")
		return fault.Usage("--seat takes a seat of the run or a harness: %w", err).
			Hint("the run's seats are %s; %s", seats, fault.HintOf(err))
	} else if err != nil {
		return err
	}
	// The name becomes part of file names, and the run's folder may be somebody else's.
	if runfolder.IsPlainName(in.Seat) {
		plan.Seats[0].Name = in.Seat
	}
	if err := plan.AwaitListing(); err != nil {
		return err
	}
	if edits := run.EncodedEdits(); edits != nil {
		plan.Keep(runfolder.EditsFile, edits)
	}
	plan.Fact("question", plain.Line(question), true)
	if in.Changed = plan.Listing.Hash() != run.Copy.Hash; in.Changed {
		plan.Note(changedNote)
	} else {
		plan.Fact("code", "a new copy, the same as the run had", true)
	}
	if err := plan.Freeze(in, runfolder.Bill{Min: 1, Max: 1}); err != nil {
		return err
	}
	// They are part of the brief. For a review they came from the old side, which the change's author cannot edit.
	plan.Copy.Instructions = run.Copy.Instructions
	return nil
}
