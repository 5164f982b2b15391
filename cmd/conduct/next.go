package main

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"conduct/conductor/protocols/debate"
	"conduct/conductor/protocols/debug"
	"conduct/conductor/protocols/fix"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// nextCommands returns the commands with which a run ends on a terminal: first those that act on its outcome, and then
// those that suit every run. A protocol needs no code here, because its own commands come with its outcome.
func nextCommands(ctx context.Context, record *runfolder.Record) []string {
	inProject := ""
	if here, _ := (projectFlag{}).project(ctx); here != record.Project {
		inProject = " -C " + plain.Shell(record.Project)
	}
	own := lists.Filter(record.End.Next, func(line string) bool {
		return !slices.Contains([]string{"ask", "show", "mark"}, commandName(line))
	})
	var next []string
	if needsFix(record) && !slices.ContainsFunc(own, func(line string) bool { return commandName(line) == "fix" }) {
		next = append(next, "conduct fix --from-run "+record.ID+inProject)
	}
	next = append(next, own...)
	if id := dismissibleIssue(record); id != "" {
		// The empty reason is refused, so a careless paste clears nothing.
		next = append(next, "conduct dismiss "+plain.Shell(id)+inProject+" --reason ''  # if the first issue is wrong, say why")
	}
	return append(next,
		"conduct ask "+record.ID+" 'What would show that this is wrong?'",
		"conduct show "+record.ID,
		"conduct show "+record.ID+" --html")
}

func commandName(line string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(line, "conduct "), " ")
	return name
}

// needsFix reports whether a run has named a fault, and has no patch for it.
func needsFix(record *runfolder.Record) bool {
	if _, err := os.Stat(record.Path(runfolder.PatchFile)); err == nil {
		return false
	}
	end := record.End
	switch record.Protocol {
	case debate.Protocol.Name:
		var verdict debate.Verdict
		return json.Unmarshal(end.Verdict, &verdict) == nil && slices.Contains([]string{"diagnosis", "repair"}, verdict.Mode)
	case debug.Protocol.Name:
		return end.Favourable || end.Outcome == fix.Unproven
	case review.Protocol.Name:
		return end.Outcome == review.Naughty || end.Outcome == review.Escalated
	}
	return false
}

// dismissibleIssue returns the id of a review's first open issue, if a person can dismiss it.
func dismissibleIssue(record *runfolder.Record) string {
	var verdict review.Verdict
	if record.Protocol != review.Protocol.Name || json.Unmarshal(record.End.Verdict, &verdict) != nil {
		return ""
	}
	if len(verdict.Issues) == 0 || len(verdict.Issues[0].Fingerprint) == 0 {
		return ""
	}
	return verdict.Issues[0].ID
}
