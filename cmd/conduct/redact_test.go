package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/fixtures/repo"
	"conduct/internal/fault"
)

// carelessCommand prints its brief, as a new command might, without thinking about restricted bugs.
type carelessCommand struct {
	problemFlags
	runFlags
}

func (c *carelessCommand) Run(ctx context.Context, a *app) error {
	keptFromBefore := a.stdout
	req, err := c.request(ctx, a, conductor.Protocol{}, c.source())
	if err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, req.Brief.Text)
	fmt.Fprintln(a.stderr, req.Brief.Text)
	fmt.Fprintln(keptFromBefore, req.Brief.Text)
	if err := a.printJSON(req.Brief.Text); err != nil {
		return err
	}
	return errors.New(req.Brief.Text)
}

func TestANewPrintOfARestrictedBriefIsDropped(t *testing.T) {
	useScratchProject(t, repo.Files{"restricted.md": "---\nvisibility: restricted\n---\nSECRET\n", "normal.md": "SECRET\n"})
	addProtocol(t, protocolEntry{protocol: conductor.Protocol{Name: "careless"}, newCommand: func() any { return &carelessCommand{} }})
	const allPrints = 5
	for _, c := range []struct {
		file, ci, agent string
		want            int
	}{
		{file: "restricted.md", ci: "true", want: 0},
		{file: "restricted.md", agent: "1", want: 0},
		{file: "restricted.md", want: allPrints},
		{file: "normal.md", ci: "true", want: allPrints},
	} {
		t.Setenv("CI", c.ci)
		t.Setenv("CLAUDECODE", c.agent)
		output := runInProcess(t, 2, "careless", "--file", c.file)
		if got := strings.Count(output, "SECRET"); got != c.want {
			t.Errorf("%+v: the brief was printed %d times:\n%s", c, got, output)
		}
	}
}

func TestErrorsWhenTheOutputIsRedacted(t *testing.T) {
	useScratchProject(t, nil)
	t.Setenv("CI", "true")
	const redacted = "conduct: the command failed, and its input is restricted, so the cause is not printed here; " +
		"run it in your own terminal, outside CI and any agent's session\n"
	badFlag := showable(fault.Usage("bad flag").Hint("fix it"))
	for name, c := range map[string]struct {
		err    error
		exit   int
		output string
	}{
		"plain":            {errors.New("SECRET"), 2, redacted},
		"usage":            {fault.Usage("SECRET").Hint("SECRET"), 2, redacted},
		"showable":         {badFlag, 2, "conduct: bad flag; fix it\n"},
		"wrapped showable": {fmt.Errorf("SECRET: %w", badFlag), 2, "conduct: bad flag; fix it\n"},
		"refusal":          {fault.Refused("no seat"), 4, "conduct: no seat\n"},
		"exit":             {exitPaused, 3, ""},
	} {
		a := newTestApp(t)
		a.redactIfRestricted(&brief.Brief{Restricted: true}, "")
		if exit := a.exitCode(t.Context(), c.err); exit != c.exit || a.output() != c.output {
			t.Errorf("%s: exit %d with %q, want exit %d with %q", name, exit, a.output(), c.exit, c.output)
		}
	}
}

func TestARestrictedDismissalIsListedOnlyWhereOthersCannotRead(t *testing.T) {
	useScratchProject(t, nil)
	project := repo.Plain(t, nil).Dir
	d := dismissal.Dismissal{Decision: dismissal.Decision{ID: "abcdefgh", Title: "SECRET"}, Restricted: true}
	if err := dismissal.Save(project, "", d); err != nil {
		t.Fatal(err)
	}
	for ci, want := range map[string]bool{"": true, "true": false} {
		t.Setenv("CI", ci)
		if output := runInProcess(t, 0, "dismiss", "--list", "-C", project); strings.Contains(output, "SECRET") != want {
			t.Errorf("with CI=%s:\n%s", ci, output)
		}
	}
}
