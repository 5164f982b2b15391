package main

import (
	"context"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// askHowToResume shows a menu of the ways to resume a paused run, and reports whether the user chose one. If a choice
// fails, for example because its harness is logged out, the error is printed and the menu is shown again.
func (a *app) askHowToResume(ctx context.Context, runner *conductor.Runner) bool {
	record := runner.Record()
	options := lists.Filter(record.ResumeOptions(), func(o runfolder.ResumeOption) bool { return o.Decision != nil || o.Reseat != nil })
	if len(options) < 2 {
		return false
	}
	labels := lists.Map(options, func(o runfolder.ResumeOption) string { return o.Label })
	labels = append(labels, "leave it paused")
	for {
		chosen, err := a.prompter().Choose(ctx, "Paused: "+plain.Line(record.End.Reason), labels)
		if err != nil || chosen == len(options) {
			return false
		}
		decision := options[chosen].Decision
		if decision == nil {
			spec, err := a.prompter().Input(ctx, "Which harness takes over, as harness or harness:model?")
			if err != nil {
				return false
			}
			decision = new(options[chosen].Reseat(spec))
		}
		err = runner.Decide(ctx, *decision)
		if err == nil {
			return true
		}
		printError(a.stderr, err)
	}
}
