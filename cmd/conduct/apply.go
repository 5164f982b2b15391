package main

import (
	"cmp"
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
	dir, err := c.folder(ctx, projectFlag{c.Dir})
	if err != nil {
		return err
	}
	record, err := runfolder.Load(dir)
	if err != nil {
		return err
	}
	a.redactIfRestricted(record.Brief, record.Options.Config)
	patch, err := readPatch(record)
	if err != nil {
		return showable(err) // It says only why there is no patch.
	}
	return c.applyPatch(ctx, a, record, patch)
}

func (c *applyCommand) applyPatch(ctx context.Context, a *app, record *runfolder.Record, patch []byte) error {
	project, err := c.target(ctx, record)
	if err != nil {
		return err
	}
	edits, err := git.PatchEdits(ctx, project, patch)
	if err != nil {
		return fault.Usage("%w", err).
			Hint("nothing was changed. The patch may already be applied, or the project has changed since run %s; it is in %s",
				record.ID, record.Path(runfolder.PatchFile))
	}
	repo := git.Repo{Dir: project}
	if c.Commit {
		if err := repo.CanCommit(ctx, git.Paths(edits)); err != nil {
			return fault.Usage("%w", err).Hint("nothing was changed. Fix that, or leave out --commit")
		}
	}
	// Ignore interrupts from here on, or the files could be changed but not committed.
	ctx = context.WithoutCancel(ctx)
	files, err := snapshot.Apply(ctx, project, patch)
	if err != nil {
		return err
	}
	for _, edit := range edits {
		fmt.Fprintf(a.stdout, "%-8s %s\n", edit.Kind(), plain.Line(edit.Path))
	}
	done := fmt.Sprintf("Applied the patch of run %s to %s of %s", record.ID, plain.Count(len(files), "file"), plain.Line(project))
	if c.Commit {
		id, err := repo.CommitOnly(ctx, files, commitMessage(record))
		if err != nil {
			return fmt.Errorf("the patch was applied, but not committed: %w", err)
		}
		done += ", as commit " + id
	}
	fmt.Fprintln(a.unredacted.stderr, done+".") // This names no file of the patch.
	return nil
}

func readPatch(record *runfolder.Record) ([]byte, error) {
	result := record.Result()
	if result.Status != runfolder.Done {
		return nil, fault.Usage("run %s has not finished, so it has no patch to apply", record.ID).Hint("see: conduct show %s", record.ID)
	}
	patch, err := os.ReadFile(record.Path(runfolder.PatchFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Usage("run %s, a %s that ended as %s, has no %s", record.ID, record.Protocol, result.Outcome, runfolder.PatchFile).
			Hint("fix and debug --fix write one once the fix is proved, and review --fix once it has made one")
	}
	return patch, err
}

// target returns the folder to change: the one given with -C, or else the run's own project. A run folder can come from
// anywhere, so its project path is trusted only if the user is in that project, or this machine made the run.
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
	otherProject := fault.Usage("run %s was made in %s, which is not this project", record.ID, record.Project).
		Hint("name the folder to change with -C")
	return "", errors.Join(err, otherProject)
}

// commitMessage uses the root cause or the fixer's summary as the subject, unless the bug is restricted: the history may be pushed.
func commitMessage(record *runfolder.Record) string {
	var verdict struct {
		RootCause string `json:"root_cause"`
		Summary   string `json:"summary"`
	}
	_ = json.Unmarshal(record.End.Verdict, &verdict) // A review's verdict has neither.
	cause := strings.TrimSuffix(plain.Line(cmp.Or(verdict.RootCause, verdict.Summary)), ".")
	if cause == "" || record.Brief.Restricted {
		cause = "apply the patch of a conduct " + record.Protocol
	}
	const maxSubject = 200
	subject := plain.Truncate(cause, maxSubject)
	body := fmt.Sprintf("From conduct %s run %s.", record.Protocol, record.ID)
	if subject != cause {
		body = cause + ".\n\n" + body
	}
	return "fix: " + subject + "\n\n" + body + "\n"
}
