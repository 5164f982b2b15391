package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

type applyCommand struct {
	runArgument
	Dir    string `short:"C" placeholder:"DIR" help:"The folder to change. By default the project that the run was made in."`
	Commit bool   `help:"Also commit the patch's files, and nothing else."`
}

func (c *applyCommand) Run(ctx context.Context, a *app) error {
	record, patch, err := c.read(ctx)
	if err != nil {
		return err
	}
	discreet := discreet(record.Brief, record.Options.Config)
	if err := c.applyPatch(ctx, a, record, patch, discreet); err != nil {
		return hush(err, discreet)
	}
	return nil
}

func (c *applyCommand) applyPatch(ctx context.Context, a *app, record *runfolder.Record, patch []byte, discreet bool) error {
	project, err := c.target(ctx, record)
	if err != nil {
		return err
	}
	edits, err := git.Patched(ctx, project, patch)
	if err != nil {
		return fault.Usage("%w", err).Hint("nothing was changed. The patch may be in already, or the project has moved on since run %s; it is in %s", record.ID, record.Path(runfolder.PatchFile))
	}
	repo := git.Repo{Dir: project}
	if c.Commit {
		if err := repo.CanCommit(ctx, git.Paths(edits)); err != nil {
			return fault.Usage("%w", err).Hint("nothing was changed. Mend that, or leave out --commit")
		}
	}
	// An interrupt between the files and their commit would leave half of what was asked for.
	ctx = context.WithoutCancel(ctx)
	files, err := snapshot.Apply(ctx, project, patch)
	if err != nil {
		return err
	}
	if !discreet {
		for _, e := range edits {
			fmt.Fprintf(a.stdout, "%-8s %s\n", e.Kind(), plain.Line(e.Path))
		}
	}
	done := fmt.Sprintf("Applied the patch of run %s to %s of %s", record.ID, plain.Count(len(files), "file"), plain.Line(project))
	if c.Commit {
		id, err := repo.CommitOnly(ctx, files, commitMessage(record))
		if err != nil {
			return fmt.Errorf("the patch was applied, but not committed: %w", err)
		}
		done += ", as commit " + id
	}
	fmt.Fprintln(a.stderr, done+".")
	return nil
}

func (c *applyCommand) read(ctx context.Context) (*runfolder.Record, []byte, error) {
	dir, err := c.folder(ctx, projectFlag{c.Dir})
	if err != nil {
		return nil, nil, err
	}
	record, err := runfolder.Load(dir)
	if err != nil {
		return nil, nil, err
	}
	result := record.Result()
	if result.Status != runfolder.Done {
		return nil, nil, fault.Usage("run %s has not finished, so it has no patch to apply", record.ID).Hint("see: conduct show %s", record.ID)
	}
	patch, err := os.ReadFile(record.Path(runfolder.PatchFile))
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Usage("run %s, a %s that ended as %s, has no %s", record.ID, record.Protocol, result.Outcome, runfolder.PatchFile).
			Hint("debug --fix writes one once the fix is proved, and review --fix once it has made one")
	}
	return record, patch, err
}

// target is the run's own project. A run folder can come from anywhere, so what it says is followed only if the
// user is in that project or this machine made the run.
func (c *applyCommand) target(ctx context.Context, record *runfolder.Record) (string, error) {
	here, err := projectFlag{c.Dir}.project(ctx)
	if err != nil || c.Dir != "" || here == record.Project {
		return here, err
	}
	entries, err := runfolder.Index(record.Project)
	for _, entry := range entries {
		if entry.Dir == record.Dir {
			return projectFlag{record.Project}.project(ctx)
		}
	}
	return "", errors.Join(err, fault.Usage("run %s was made in %s, which is not this project", record.ID, record.Project).Hint("name the folder to change with -C"))
}

// commitMessage keeps a restricted bug's cause out of a history that may be pushed.
func commitMessage(record *runfolder.Record) string {
	var verdict struct {
		RootCause string `json:"root_cause"`
	}
	_ = json.Unmarshal(record.End.Verdict, &verdict) // a verdict of another shape has no root cause
	cause := strings.TrimSuffix(plain.Line(verdict.RootCause), ".")
	if cause == "" || record.Brief.Restricted {
		cause = "apply the patch of a conduct " + record.Protocol
	}
	const longestSubject = 200
	subject, body := plain.Brief(cause, longestSubject), fmt.Sprintf("From conduct %s run %s.", record.Protocol, record.ID)
	if subject != cause {
		body = cause + ".\n\n" + body
	}
	return "fix: " + subject + "\n\n" + body + "\n"
}
