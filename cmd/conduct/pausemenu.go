package main

import (
	"context"
	"slices"

	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// settleByMenu offers the ways on from a pause, and reports whether the user took one. A choice that does
// not work, such as a harness that is logged out, is explained and the menu comes again.
func (a *app) settleByMenu(ctx context.Context, run *conductor.Runner) bool {
	ways := slices.DeleteFunc(run.Record().ResumeOptions(), func(way runfolder.ResumeOption) bool { return way.Decision == nil && way.Reseat == nil })
	if len(ways) < 2 {
		return false
	}
	var labels []string
	for _, way := range ways {
		labels = append(labels, way.Label)
	}
	for {
		chosen, err := view.Choose(ctx, "Paused: "+plain.Line(run.Record().End.Reason), append(labels, "leave it paused"))
		if err != nil || chosen == len(ways) {
			return false
		}
		decision := ways[chosen].Decision
		if decision == nil {
			spec, err := view.Input(ctx, "Which harness takes over, as harness or harness:model?")
			if err != nil {
				return false
			}
			decision = new(ways[chosen].Reseat(spec))
		}
		if err = run.Decide(ctx, *decision); err == nil {
			return true
		}
		a.printError(err)
	}
}
