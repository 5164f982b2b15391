// Package proof decides whether a patch may be called "fixed". It does not rely on what a model says: conduct runs
// every command itself, in a fresh throwaway copy to which only the patch is applied.
//
// [Plan] runs the suite on the unchanged project, and [Begin] starts from its results.
// [Proof.Red] accepts a test that really fails. [Proof.Green] accepts
// a fix that makes the same test pass, is the reason that it passes, and breaks nothing. Each may return a [Rejection],
// which is written both for the fixer's next try and for the user. [Proof.Cross] runs a fix against another fixer's test,
// and [Proof.Join] adds such a test to the patch. [Proof.Document] returns the content of proof.md.
package proof

import (
	"context"
	"fmt"
	"strings"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/git"
)

// Requirements are the commands that a fix must pass.
type Requirements struct {
	// Suite holds the shell lines that run all of the project's tests.
	Suite []string `json:"suite"`
	// Repro is the user's own command, which fails while the bug is present.
	Repro string `json:"repro"`
	// Repeat is how many times the test and the repro are run, both without the fix and with it.
	Repeat int `json:"repeat"`
	// KeepOldTests rejects a test that changes an old one. Only runs of the first release lack it: they must resume as they began.
	KeepOldTests bool `json:"keep_old_tests"`
}

// Proof holds the baseline, and the results of every command run so far. It is not safe for concurrent use, because
// two commands may need the same port.
type Proof struct {
	required Requirements
	run      *conductor.Run
	// causeFiles are the files in which the root cause was found.
	causeFiles []string

	suiteBefore []checks.Result
	// missingFiles are the files that the copy lacks, and that the failures in suiteBefore mention.
	missingFiles []string
	reproBefore  runfolder.Runs
	// stages holds the baseline and every try, in order.
	stages []*stage
}

// Result is the part of a proof that is written to result.json.
type Result struct {
	Command string `json:"test_command"`
	// Tests names the tests that went from red to green. It is empty if the runner gives only an exit code.
	Tests  []string `json:"tests"`
	Before Count    `json:"before"`
	After  Count    `json:"after"`
	// OldFailures names the tests that fail both without the fix and with it.
	OldFailures []string `json:"old_failures"`
	Files       []string `json:"files"`
	// Caveats say what the proof does not show.
	Caveats []string `json:"caveats"`
}

// Count says how often the test failed, either without the fix or with it.
type Count struct {
	Failed int `json:"failed"`
	Runs   int `json:"runs"`
}

func (c Count) isFlaky() bool { return c.Failed < c.Runs }

// Rejection is the error for a test or a fix that proves nothing.
type Rejection struct {
	Reason string
	// Transcript is the command that led to the rejection, with its output. It is empty if there was no such command.
	Transcript string
	// Final means that no other try could do better.
	Final bool
}

func (r *Rejection) Error() string { return r.Reason }

func reject(format string, args ...any) *Rejection {
	return &Rejection{Reason: fmt.Sprintf(format, args...)}
}

func (r *Rejection) withTranscript(runs runfolder.Runs) *Rejection {
	r.Transcript = runs.Transcript()
	return r
}

// Label names a stage. Key is part of the journal keys of its commands, and Title is its heading in proof.md.
type Label struct{ Key, Title string }

// stage is the baseline, one try at a test or a fix, or one run of a fix with other tests.
type stage struct {
	Label
	commands []command
	// rejection is nil for a stage that passed.
	rejection error
}

// command is a command that conduct ran, with its results.
type command struct {
	purpose string
	runs    runfolder.Runs
}

// Begin runs the repro on the unchanged project, and the suite too unless the plan has run it. causeFiles are the files
// in which the root cause was found. Begin returns a proof even with a [Rejection], so that the caller can still write
// proof.md.
func Begin(ctx context.Context, run *conductor.Run, required Requirements, causeFiles []string) (*Proof, error) {
	if err := run.RequireSameCopy(ctx); err != nil {
		return nil, err
	}
	p := &Proof{required: required, run: run, causeFiles: causeFiles}
	p.startStage(Label{"baseline", "Before any change"})
	if err := p.loadBaseline(ctx); err != nil {
		return p, p.endStage(err)
	}
	var err error
	if required.Repro != "" {
		p.reproBefore, err = p.runCommand(ctx, "repro", "The repro, without a fix", p.repeated(required.Repro))
	}
	return p, err
}

// Baseline describes the suite's results before any change, for the fixer's prompt.
func (p *Proof) Baseline() string {
	var text string
	for _, r := range p.suiteBefore {
		text += fmt.Sprintf("$ %s\n[it %s]\n", r.Line, r.Summary())
		if old := r.Named(checks.Failed, checks.Broken); len(old) > 0 {
			text += "Already failing: " + checks.Names(old) + "\n"
		}
	}
	return text
}

func (p *Proof) startStage(label Label) *stage {
	p.stages = append(p.stages, &stage{Label: label})
	return p.currentStage()
}

// edits returns what a patch does to the copy. A patch from an earlier run may no longer fit, and is then rejected.
func (p *Proof) edits(ctx context.Context, patch []byte) ([]git.Edit, error) {
	edits, err := p.run.Edits(ctx, patch)
	if fault.Is(err, fault.BadInput) {
		return nil, reject("%v", err)
	}
	return edits, err
}

func (p *Proof) currentStage() *stage { return p.stages[len(p.stages)-1] }

// endStage records err as the result of the current stage, and returns it.
func (p *Proof) endStage(err error) error {
	p.currentStage().rejection = err
	return err
}

// repeated returns a command that runs line as many times as the user asked.
func (p *Proof) repeated(line string) conductor.Command {
	return conductor.Command{Line: line, Repeat: p.required.Repeat}
}

// runCommand runs a command with the edits applied, and adds it to the current stage. Every command is confined like
// code that a model wrote, so that the patch is the only difference between two results that are compared.
func (p *Proof) runCommand(ctx context.Context, key, purpose string, c conductor.Command, edits ...git.Edit) (runfolder.Runs, error) {
	c.ByModel = true
	if len(edits) > 0 {
		patch, err := git.Diff(ctx, edits, "--binary")
		if err != nil {
			return nil, fmt.Errorf("making the patch to test: %w", err)
		}
		c.Patches = [][]byte{patch}
	}
	current := p.currentStage()
	c.Purpose = strings.ToLower(current.Title + ": " + purpose)
	runs, err := p.run.Check(ctx, "proof/"+current.Key+"/"+key, c)
	if err != nil {
		return nil, err
	}
	current.commands = append(current.commands, command{purpose, runs})
	return runs, nil
}
