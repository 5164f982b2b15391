package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"conduct/cmd/conduct/mcpserver"
	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/change"
	"conduct/conductor/journal"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/plain"
	"conduct/internal/textfile"
	"conduct/internal/tree"
	"conduct/sandbox/snapshot"
)

var reviewEntry = protocolEntry{
	protocol:   review.Protocol,
	newCommand: func() any { return &reviewCommand{} },
	help:       "Review a change: two reviewers must pass it, and its tests must be enough for its risk.",
	examples: `
# Uncommitted work, or on a clean tree this branch against its base
conduct review
# Only what is new in a pull request, with comments on its lines
conduct review --pr 12 --since last --post
# Against a spec, and let an agent fix what is found
conduct review --base main --spec docs/payments.md --fix
# In a pre-commit hook
conduct review --staged --allow-empty --yes`,
	tool: mcpserver.NewTool[reviewToolArgs]("Start a review of the uncommitted change, or of this branch: two vendors must both pass it, " +
		"and the project's own tests are run."),
}

type reviewCommand struct {
	Paths  []string `arg:"" optional:"" name:"path" sep:"none" help:"Review these files or folders whole, or the commits A..B."`
	Base   *string  `group:"The change" placeholder:"REV" help:"Compare with the merge base. For a clean tree: the nearest default branch."`
	Staged bool     `group:"The change" help:"What git commit would commit."`
	Commit *string  `group:"The change" placeholder:"REV" help:"One commit against its first parent, or against --base."`
	Patch  *string  `group:"The change" placeholder:"FILE" help:"A patch that is not applied yet, or - for stdin."`
	PR     *string  `group:"The change" name:"pr" placeholder:"N" help:"A pull request's number or URL. It is read through gh."`

	AllowEmpty bool `group:"The change" help:"Exit 0 if there is no change, as a hook needs."`

	Since *string `group:"The change" placeholder:"RUN" help:"Read only what has changed since this review: an id, a folder or last."`
	Fresh bool    `help:"Ask the reviewers again, even if an earlier review has the answers."`

	Aim       string   `short:"m" placeholder:"TEXT" help:"What the change is meant to do."`
	Spec      []string `sep:"none" placeholder:"FILE" help:"Requirements that the change must meet."`
	Rubric    []string `sep:"none" placeholder:"FILE" help:"More criteria, one per line."`
	Reviewers []string `placeholder:"SEAT" help:"Two or three, each harness or harness:model."`
	Fix       bool     `help:"Fix what is found in a copy, as a patch for conduct apply."`
	Fixer     []string `placeholder:"SEAT" help:"Writes the fixes."`
	Risk      *string  `enum:"low,medium,high,release" placeholder:"RISK" help:"Set the risk: ${choices}."`
	NoGate    bool     `help:"Do not run the project's checks."`
	SARIF     string   `name:"sarif" placeholder:"FILE" help:"Also write the findings as SARIF 2.1.0."`

	NoCrossCheck bool `help:"Do not show an issue that only one reviewer found to another."`
	Post         bool `help:"Post the verdict and its issues to the pull request."`
	checkFlags
	runFlags
}

func (c *reviewCommand) Run(ctx context.Context, a *app) error {
	c.expandRange()
	if err := cmp.Or(c.check(), c.checkPullFlags()); err != nil {
		return err
	}
	pr, err := c.openPull(ctx, a)
	if err != nil {
		return err
	}
	source := brief.Source{Text: c.Aim, Attach: c.Spec, OtherInputs: slices.Clone(c.Rubric), AllowEmpty: true}
	if c.Patch != nil {
		source.OtherInputs = append(source.OtherInputs, *c.Patch)
	}
	if pr != nil {
		source.ExtraText = []string{pr.Description}
	}
	req, err := c.request(ctx, a, review.Protocol, source)
	if err != nil {
		return err
	}
	if err := c.applyChecks(&req.Options); err != nil {
		return showable(err)
	}
	for i := range req.Brief.Attachments {
		req.Brief.Attachments[i].Kind = brief.KindSpec
	}
	options, err := c.options(ctx, a, req)
	if err != nil {
		return showable(err) // It is about a flag, or a path that the user gave.
	}
	if pr != nil {
		c.applyPull(pr, &req, &options)
	}
	pending, err := review.Prepare(ctx, req.Project, options)
	if err != nil {
		return err
	}
	pending.Inherit(req.Brief)
	a.redactIfRestricted(req.Brief, req.Options.Config)
	if err := c.checkSARIF(req.Brief); err != nil {
		return showable(err)
	}
	if pending.IsEmpty() {
		return showable(c.nothingToReview(a.unredacted, pending.Title, options.SARIF))
	}
	return c.launch(ctx, a, pending.Request(req), func(plan *conductor.Plan) error {
		if pr != nil {
			if err := pr.AddTo(plan, !c.NoGate); err != nil {
				return err
			}
		}
		return pending.Plan(ctx, plan)
	})
}

// expandRange turns A..B, given as the one path or as the commit, into --base and --commit. A file of that name stays a file.
func (c *reviewCommand) expandRange() {
	text := c.Commit
	if text == nil && len(c.Paths) == 1 && !tree.Exists(filepath.Join(c.Dir, c.Paths[0])) && !filepath.IsAbs(c.Paths[0]) {
		text = &c.Paths[0]
	}
	if text == nil || c.Base != nil {
		return
	}
	if base, commit, ok := change.SplitRange(*text); ok {
		if c.Commit == nil {
			c.Paths = nil
		}
		c.Base, c.Commit = &base, &commit
	}
}

func (c *reviewCommand) check() error {
	// An unset variable in a CI script must not select some other change.
	for name, value := range map[string]*string{"--base": c.Base, "--commit": c.Commit, "--patch": c.Patch, "--pr": c.PR} {
		if value != nil && *value == "" {
			return fault.Usage("%s is empty", name).Hint("give it a value, or leave it out")
		}
	}
	var selectors []string
	for _, selector := range []struct {
		name  string
		given bool
	}{
		{"--staged", c.Staged}, {"--commit", c.Commit != nil}, {"--patch", c.Patch != nil}, {"a path", len(c.Paths) > 0},
		{"--base", c.Base != nil && !c.Staged && c.Commit == nil},
	} {
		if selector.given {
			selectors = append(selectors, selector.name)
		}
	}
	switch {
	case len(selectors) > 1:
		return fault.Usage("%s and %s name different changes", selectors[0], selectors[1]).Hint("give one of them")
	case c.Since != nil && *c.Since == "":
		return fault.Usage("--since is empty").Hint("give it a value, or leave it out")
	case len(c.Fixer) > 0 && !c.Fix:
		return fault.Usage("--fixer has nothing to do without --fix").Hint("add --fix")
	case c.Patch != nil && *c.Patch == "-" && c.Aim == "-":
		return fault.Usage("--patch and --aim cannot both be read from stdin").Hint("put one in a file")
	}
	return nil
}

func (c *reviewCommand) options(ctx context.Context, a *app, req conductor.Request) (o review.Options, err error) {
	o = review.Options{
		Reviewers: c.Reviewers, Fixer: c.Fixer, Rubrics: c.Rubric, Fix: c.Fix, NoGate: c.NoGate, NoCrossCheck: c.NoCrossCheck,
		MaxDiff: c.MaxAttachment.or(brief.DefaultMaxAttachment),
	}
	const filesPerDiff = 16 // Whole files are read for a diff that shows only parts of them.
	o.Staged = c.Staged
	o.Limits = git.Limits{File: c.MaxFile.or(snapshot.DefaultMaxFileBytes), Total: filesPerDiff * o.MaxDiff}
	setIfGiven(&o.Base, c.Base)
	setIfGiven(&o.Commit, c.Commit)
	setIfGiven((*string)(&o.Risk), c.Risk)
	setIfGiven(&o.Since, c.Since)
	o.Fresh = c.Fresh
	o.IndexFile = git.Repo{Dir: req.Project}.HookIndex(ctx)
	o.Outputs = c.outputFiles(a)
	if err := c.checkSARIF(req.Brief); err != nil {
		return o, err
	}
	if c.SARIF != "" {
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
	switch {
	case c.Patch == nil:
	case *c.Patch == "-":
		o.PatchName = "from stdin"
		o.Patch, err = untilInterrupted(ctx, func() ([]byte, error) { return textfile.ReadAll("the patch", a.stdin, o.MaxDiff) })
	default:
		o.PatchName = filepath.Base(*c.Patch)
		o.Patch, err = textfile.ReadBytes(*c.Patch, o.MaxDiff)
	}
	return o, err
}

func (c *reviewCommand) checkSARIF(b *brief.Brief) error {
	if c.SARIF != "" && b.Restricted {
		return fault.Usage("--sarif would put text about a restricted bug outside its run folder").Hint("leave it out")
	}
	return nil
}

// outputFiles returns the files that this command writes to, so that they do not count as part of the change.
func (c *reviewCommand) outputFiles(a *app) []os.FileInfo {
	var outputs []os.FileInfo
	for _, stream := range []io.Writer{a.unredacted.stdout, a.unredacted.stderr} {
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

// inProject makes a path relative to the project. As in git, a relative path starts at the folder given with -C.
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

// nothingToReview reports an empty change. It makes no run, so it needs neither seats nor consent, and it prints only
// what was compared.
func (c *reviewCommand) nothingToReview(out streams, compared string, scan *review.Scan) error {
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
		fmt.Fprintf(out.stdout, "Nothing to review: %s.\n", plain.Line(reason))
		return nil
	}
	return out.printJSON(runfolder.Result{
		Format: journal.Format, Protocol: review.Protocol.Name, Status: runfolder.Done, Outcome: review.Empty, Reason: reason,
		Calls: []runfolder.CallResult{}, Notes: []string{}, Verdict: json.RawMessage(review.EmptyVerdict),
	})
}

type reviewToolArgs struct {
	Base   string `json:"base,omitempty" jsonschema:"review this branch against its merge base with that one"`
	Commit string `json:"commit,omitempty" jsonschema:"review one commit, or the commits A..B"`
	PR     string `json:"pr,omitempty" jsonschema:"review a pull request of this project, by its number or URL; nothing is posted"`
	Staged bool   `json:"staged,omitempty" jsonschema:"review the index"`
	Spec   string `json:"spec,omitempty" jsonschema:"a file of the project that says what the change must do"`
	Fix    bool   `json:"fix,omitempty" jsonschema:"also fix what is found, as a patch that is not applied"`
	Since  string `json:"since,omitempty" jsonschema:"'last' or a review's id: read only what has changed since, and say what is fixed"`
	Fresh  bool   `json:"fresh,omitempty" jsonschema:"ask anew, although an earlier review has the answers; only if the user asks"`

	NoCrossCheck bool `json:"no_cross_check,omitempty" jsonschema:"do not have each issue checked by another reviewer"`
	mcpserver.SpendArgs
}

func (a reviewToolArgs) Request() mcpserver.Request {
	return mcpserver.Request{
		SpendArgs: a.SpendArgs,
		Flags: slices.Concat(
			mcpserver.TextFlag("base", a.Base),
			mcpserver.TextFlag("commit", a.Commit),
			mcpserver.BoolFlag("staged", a.Staged),
			mcpserver.TextFlag("spec", a.Spec),
			mcpserver.BoolFlag("fix", a.Fix),
			mcpserver.TextFlag("pr", a.PR),
			mcpserver.BoolFlag("fresh", a.Fresh),
			mcpserver.BoolFlag("no-cross-check", a.NoCrossCheck),
		),
		Since: a.Since,
		Files: []string{a.Spec},
	}
}
