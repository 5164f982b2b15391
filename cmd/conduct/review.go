package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/journal"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/plain"
	"conduct/internal/textfile"
	"conduct/sandbox/snapshot"
)

type reviewCommand struct {
	Paths  []string `arg:"" optional:"" name:"path" sep:"none" help:"Review these files or folders whole."`
	Base   *string  `group:"The change" placeholder:"REV" help:"Compare with the merge base. On a clean tree the default is origin/HEAD, main or master."`
	Staged bool     `group:"The change" help:"What git commit would commit."`
	Commit *string  `group:"The change" placeholder:"REV" help:"One commit against its first parent, or against --base."`
	Patch  *string  `group:"The change" placeholder:"FILE" help:"A patch that is not applied yet, or - for stdin."`

	AllowEmpty bool `group:"The change" help:"Exit 0 if there is no change, as a hook needs."`

	Aim       string   `short:"m" placeholder:"TEXT" help:"What the change is meant to do."`
	Spec      []string `sep:"none" placeholder:"FILE" help:"Requirements that the change must meet."`
	Rubric    []string `sep:"none" placeholder:"FILE" help:"More criteria, one a line."`
	Reviewers []string `placeholder:"SEAT" help:"Two or three, each harness or harness:model."`
	Fix       bool     `help:"Have what is found mended in a copy, as a patch for conduct apply."`
	Fixer     []string `placeholder:"SEAT" help:"Who mends it."`
	Risk      *string  `enum:"low,medium,high,release" placeholder:"RISK" help:"Set the risk: low, medium, high or release."`
	NoGate    bool     `help:"Do not run the project's checks."`
	SARIF     string   `name:"sarif" placeholder:"FILE" help:"Also write the findings as SARIF 2.1.0."`
	checkFlags
	runFlags
}

func (c *reviewCommand) Run(ctx context.Context, a *app) error {
	if err := c.check(); err != nil {
		return err
	}
	source := brief.Source{Text: c.Aim, Attach: c.Spec, AllowEmpty: true}
	setIfGiven(&source.Patch, c.Patch)
	req, err := c.request(ctx, a, review.Protocol, source)
	if err != nil {
		return err
	}
	if err := c.applyChecks(&req.Options); err != nil {
		return err
	}
	for i := range req.Brief.Attachments {
		req.Brief.Attachments[i].Kind = brief.KindSpec
	}
	options, err := c.options(ctx, a, req)
	if err != nil {
		return err
	}
	pending, err := review.Prepare(ctx, req.Project, options)
	if err != nil {
		return hush(err, discreet(req.Brief, req.Options.Config))
	}
	if pending.IsEmpty() {
		return c.nothingToReview(a, pending.Title, options.SARIF)
	}
	return c.launch(ctx, a, pending.Request(req), func(plan *conductor.Plan) error { return pending.Plan(ctx, plan) })
}

func (c *reviewCommand) check() error {
	// An unset variable in a CI script must not fall back to some other change.
	for name, value := range map[string]*string{"--base": c.Base, "--commit": c.Commit, "--patch": c.Patch} {
		if value != nil && *value == "" {
			return fault.Usage("%s is empty", name).Hint("give it a value, or leave it out")
		}
	}
	var ways []string
	for _, way := range []struct {
		name  string
		given bool
	}{
		{"--staged", c.Staged}, {"--commit", c.Commit != nil}, {"--patch", c.Patch != nil}, {"a path", len(c.Paths) > 0},
		{"--base", c.Base != nil && !c.Staged && c.Commit == nil},
	} {
		if way.given {
			ways = append(ways, way.name)
		}
	}
	switch {
	case len(ways) > 1:
		return fault.Usage("%s and %s name different changes", ways[0], ways[1]).Hint("give one of them")
	case len(c.Fixer) > 0 && !c.Fix:
		return fault.Usage("--fixer has nothing to do without --fix").Hint("add --fix")
	case c.Patch != nil && *c.Patch == "-" && c.Aim == "-":
		return fault.Usage("--patch and --aim cannot both be read from stdin").Hint("put one in a file")
	}
	return nil
}

func (c *reviewCommand) options(ctx context.Context, a *app, req conductor.Request) (o review.Options, err error) {
	o = review.Options{
		Reviewers: c.Reviewers, Fixer: c.Fixer, Rubrics: c.Rubric, Fix: c.Fix, NoGate: c.NoGate,
		MaxDiff: c.MaxAttachment.or(brief.DefaultMaxAttachment),
	}
	const filesPerDiff = 16 // Whole files are read for a diff that shows only parts of them.
	o.Staged, o.Limits = c.Staged, git.Limits{File: c.MaxFile.or(snapshot.DefaultMaxFileBytes), Total: filesPerDiff * o.MaxDiff}
	setIfGiven(&o.Base, c.Base)
	setIfGiven(&o.Commit, c.Commit)
	setIfGiven((*string)(&o.Risk), c.Risk)
	o.IndexFile, o.Outputs = git.Repo{Dir: req.Project}.HookIndex(ctx), c.outputs(a)
	if c.SARIF != "" {
		if req.Brief.Restricted {
			return o, fault.Usage("--sarif would put text about a restricted bug outside its run folder").Hint("leave it out")
		}
		if o.SARIF, err = review.NewScan(ctx, req.Project, c.SARIF, version); err != nil {
			return o, err
		}
	}
	for _, path := range c.Paths {
		name, err := c.inProject(req.Project, path)
		if err != nil {
			return o, err
		}
		o.Paths = append(o.Paths, name)
	}
	if setIfGiven(&o.PatchName, c.Patch); o.PatchName == "-" {
		o.PatchName = "from stdin"
		o.Patch, err = untilInterrupted(ctx, func() ([]byte, error) { return textfile.ReadAll("the patch", a.stdin, o.MaxDiff) })
	} else if o.PatchName != "" {
		o.Patch, err = textfile.ReadBytes(o.PatchName, o.MaxDiff)
		o.PatchName = filepath.Base(o.PatchName)
	}
	return o, err
}

// outputs describes the files that this command writes to.
func (c *reviewCommand) outputs(a *app) []os.FileInfo {
	var outputs []os.FileInfo
	for _, stream := range []io.Writer{a.stdout, a.stderr} {
		if file, ok := stream.(*os.File); ok {
			if info, err := file.Stat(); err == nil {
				outputs = append(outputs, info)
			}
		}
	}
	if info, err := os.Lstat(c.SARIF); err == nil {
		outputs = append(outputs, info)
	}
	return outputs
}

// inProject makes a path relative to the project. As for git, -C also moves where a relative path starts.
func (c *reviewCommand) inProject(project, path string) (string, error) {
	full := path
	if !filepath.IsAbs(path) {
		from, _ := filepath.Abs(c.Dir)
		full = filepath.Join(from, path)
	}
	resolved, err := filepath.EvalSymlinks(full)
	if err != nil || path == "" {
		return "", fault.Usage("there is no file or folder %q to review", path).Hint("for a branch use --base, and for a commit --commit")
	}
	name, err := filepath.Rel(project, resolved)
	if err != nil || !filepath.IsLocal(name) {
		return "", fault.Usage("%q is outside the project, %s", path, project).Hint("name its project with -C")
	}
	return filepath.ToSlash(name), nil
}

// nothingToReview makes no run, and so needs neither a seat nor consent.
func (c *reviewCommand) nothingToReview(a *app, compared string, scan *review.Scan) error {
	if !c.AllowEmpty {
		return fault.Usage("there is no change to review in %s", compared).Hint("name another, or pass --allow-empty if that is expected")
	}
	if scan != nil && !c.DryRun {
		if err := scan.Write(review.Verdict{}); err != nil {
			return err
		}
	}
	reason := "there is no change in " + compared
	if !c.JSON {
		fmt.Fprintf(a.stdout, "Nothing to review: %s.\n", plain.Line(reason))
		return nil
	}
	return a.printJSON(runfolder.Result{
		Format: journal.Format, Protocol: review.Protocol.Name, Status: runfolder.Done, Outcome: review.Empty, Reason: reason,
		Calls: []runfolder.CallResult{}, Notes: []string{}, Verdict: json.RawMessage(review.EmptyVerdict),
	})
}
