package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/conductor/evidence"
	"conduct/conductor/protocols/review"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/report"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

type dismissCommand struct {
	ID     string `arg:"" optional:"" name:"id" help:"The id of an issue, as a review's report gives it."`
	Reason string `placeholder:"TEXT" help:"Why it should not block. Later reviewers read this."`
	List   bool   `help:"List this project's dismissals."`
	Undo   bool   `help:"Take back the dismissal of the issue."`
	projectFlag
	JSON bool `help:"Print the result as JSON."`
}

func (c *dismissCommand) Run(ctx context.Context, a *app) error {
	c.ID = strings.ToLower(strings.TrimSpace(c.ID))
	c.Reason = strings.TrimSpace(plain.Text(c.Reason))
	if err := c.check(); err != nil {
		return err
	}
	project, err := c.project(ctx)
	if err != nil {
		return err
	}
	if c.List {
		return c.list(a, project)
	}
	if err := refuseAgents("dismiss an issue or take that back"); err != nil {
		return err
	}
	if c.Undo {
		if err := dismissal.Remove(project, c.ID); err != nil {
			return err
		}
		return c.confirm(a, false, fmt.Sprintf("%s is no longer dismissed.", c.ID))
	}
	return c.dismiss(a, project)
}

func (c *dismissCommand) check() error {
	const maxReason = 1000
	switch {
	case c.List && (c.ID != "" || c.Undo || c.Reason != ""):
		return fault.Usage("--list takes no id, --reason or --undo").Hint("use it alone")
	case c.List:
	case c.ID == "":
		return fault.Usage("no issue is named").Hint("use: conduct dismiss ID --reason TEXT, --undo ID or --list")
	case c.Undo && c.Reason != "":
		return fault.Usage("--undo takes no --reason").Hint("leave it out")
	case !c.Undo && c.Reason == "":
		return fault.Usage("a dismissal needs a reason, which later reviewers read").Hint("add --reason TEXT")
	case len([]rune(c.Reason)) > maxReason:
		return fault.Usage("the reason has more than %d characters", maxReason).Hint("shorten it, since it goes into later prompts")
	}
	return nil
}

// refuseAgents keeps an agent from an action that only a person may take, such as clearing the issues of its own change.
func refuseAgents(action string) error {
	if err := conductor.RefuseNesting(); err != nil {
		return err
	}
	catalog, err := conductor.LoadCatalog(os.Getenv("CONDUCT_CONFIG"))
	if err != nil {
		return err
	}
	if catalog.InAgentSession() {
		return fault.Refused("only a person can %s, and this is an agent's session", action).
			Hint("ask the user to run it in their own terminal")
	}
	return nil
}

func (c *dismissCommand) dismiss(a *app, project string) error {
	issue, record, err := review.FindIssue(project, c.ID, time.Now())
	if err != nil {
		return err
	}
	a.redactIfRestricted(record.Brief, record.Options.Config)
	d, err := review.SaveDismissal(project, record, issue, c.Reason)
	if err != nil {
		return err
	}
	c.ID = d.ID
	text := fmt.Sprintf("Dismissed %s, for as long as the code that it cites is unchanged. Review again for a new verdict.", d.ID)
	if d.LocalOnly {
		text += " Its run is local-only, so only local-only reviews will know."
	}
	view.PrintLine(a.stderr, plain.Truncate(d.Title, 200))
	return c.confirm(a, true, text)
}

// confirm prints nothing of the issue's text, so it is safe for a restricted run.
func (c *dismissCommand) confirm(a *app, dismissed bool, text string) error {
	if c.JSON {
		return a.unredacted.printJSON(map[string]any{"id": c.ID, "dismissed": dismissed})
	}
	view.PrintLine(a.unredacted.stdout, text)
	return nil
}

// listedDismissal is a dismissal in the output of --list.
type listedDismissal struct {
	dismissal.Dismissal
	// Applies says whether the work tree has the cited code unchanged.
	Applies bool `json:"applies"`
}

func (c *dismissCommand) list(a *app, project string) error {
	all, err := dismissal.List(project)
	if err != nil {
		return err
	}
	workTree := func(path string) string { return evidence.ReadFile(project, path) }
	listed := []listedDismissal{}
	table := report.Table{Header: []string{"Id", "Issue", "Reason", "In the work tree"}}
	for _, d := range dismissal.Reaching(all, true, !othersMayRead(os.Getenv("CONDUCT_CONFIG"))) {
		item := listedDismissal{Dismissal: d, Applies: d.Fingerprint.Holds(workTree)}
		listed = append(listed, item)
		table.Rows = append(table.Rows, []string{d.ID, plain.Truncate(d.Title, 200), d.Reason, item.state()})
	}
	switch {
	case c.JSON:
		return a.printJSON(map[string]any{"dismissals": listed})
	case len(listed) == 0:
		fmt.Fprintln(a.stderr, "No issue is dismissed in this project.")
	default:
		view.Print(a.stdout, report.Markdown(report.Document{Title: "Dismissed issues", Blocks: []report.Block{table}}))
	}
	return nil
}

func (d listedDismissal) state() string {
	switch {
	case !d.Applies:
		return "lapsed: the cited code differs"
	case d.LocalOnly:
		return "applies to local-only reviews"
	}
	return "applies"
}
