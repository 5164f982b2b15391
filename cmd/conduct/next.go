package main

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// nextCommands returns the commands with which a run ends on a terminal: first those that act on its outcome, and then
// those that suit every run. A protocol needs no code here, because its own commands come with its outcome.
func nextCommands(ctx context.Context, record *runfolder.Record) []string {
	inProject := ""
	if here, _ := (projectFlag{}).project(ctx); here != record.Project {
		inProject = " -C " + plain.Shell(record.Project)
	}
	var next []string
	for _, line := range record.End.Next {
		if slices.Contains([]string{"ask", "show", "mark"}, commandName(line)) {
			continue
		}
		fromRun := "--from-run " + record.ID
		next = append(next, strings.Replace(line, fromRun, fromRun+inProject+setupFlags(record.Options), 1))
	}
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

// setupFlags returns the flags of a run without which a new run might not find its harnesses or start its tests.
func setupFlags(o runfolder.Options) (flags string) {
	add := func(name string, values ...string) {
		for _, value := range values {
			flags += " --" + name + " " + plain.Shell(value)
		}
	}
	if o.Config != "" && o.Config != (configFlag{os.Getenv("CONDUCT_CONFIG")}).configFile() {
		add("config", o.Config)
	}
	if o.Confine != "" && o.Confine != "auto" {
		add("confine", o.Confine)
	}
	add("include", o.Include...)
	add("check-env", o.Checks.Env...)
	if o.Checks.Timeout > 0 {
		add("check-timeout", o.Checks.Timeout.String())
	}
	return flags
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
