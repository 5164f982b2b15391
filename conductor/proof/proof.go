// Package proof decides whether a patch has earned the word "fixed". It takes nothing on a model's word: every
// command is run by conduct, in a fresh throwaway copy made from the patch alone.
//
// [Begin] runs the suite as it is. [Proof.Red] accepts a test that really fails, and [Proof.Green] a fix that
// makes that same test pass, is the reason that it passes, and breaks nothing. Either may return a [Rejection],
// whose words are meant for the fixer's next try and for the user alike. [Proof.Document] is proof.md.
package proof

import (
	"context"
	"fmt"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/runfolder"
	"conduct/internal/git"
)

// Terms are what a fix is held to.
type Terms struct {
	// Suite is the lines that run all of the project's tests.
	Suite []string `json:"suite"`
	// Repro is the user's own command, which fails while the bug is there.
	Repro string `json:"repro"`
	// Repeat is how often the test and the repro are run on each side of the fix.
	Repeat int `json:"repeat"`
}

// Proof is one under way.
type Proof struct {
	terms Terms
	run   *conductor.Run
	// cause is the files in which the root cause was found.
	cause []string

	suiteBefore []checks.Result
	reproBefore runfolder.Runs
	test        *test
	// stages holds the baseline and every try, in order.
	stages []*stage
	// Findings describe the last fix that passed Green.
	Findings
}

// Findings are the figures of a proof, as result.json gives them.
type Findings struct {
	Command string `json:"test_command"`
	// Tests are those that went from red to green. They are unknown where only the exit code is.
	Tests  []string `json:"tests"`
	Before Count    `json:"before"`
	After  Count    `json:"after"`
	// OldFailures failed before the fix, and still do.
	OldFailures []string `json:"old_failures"`
	Files       []string `json:"files"`
	// Caveats say what the proof does not show.
	Caveats []string `json:"caveats"`
}

// Count is how often the test failed on one side of the fix.
type Count struct {
	Failed int `json:"failed"`
	Runs   int `json:"runs"`
}

// Rejection is the error for a test or a fix that proves nothing.
type Rejection struct {
	Reason string
	// Transcript is the command that showed it, if one did.
	Transcript string
	// Final means that no other try could do better.
	Final bool
}

func (r *Rejection) Error() string { return r.Reason }

func reject(format string, args ...any) *Rejection {
	return &Rejection{Reason: fmt.Sprintf(format, args...)}
}

func (r *Rejection) shownBy(runs runfolder.Runs) *Rejection {
	r.Transcript = runs.Transcript()
	return r
}

// stage is the baseline, or one try at a test or a fix.
type stage struct {
	key, title string
	commands   []command
	// rejection is nil for a stage that passed.
	rejection error
}

type command struct {
	purpose string
	runs    runfolder.Runs
}

// Begin takes the baseline. cause names the files in which the root cause was found. The proof is not nil even
// with a [Rejection], so that it can be written out.
func Begin(ctx context.Context, run *conductor.Run, terms Terms, cause []string) (*Proof, error) {
	p := &Proof{terms: terms, run: run, cause: cause}
	p.open("baseline", "Before any change")
	for i, line := range terms.Suite {
		runs, err := p.check(ctx, fmt.Sprint("suite-", i+1), "The suite", conductor.Command{Line: line})
		if err != nil {
			return p, err
		}
		if runs[0].Status == checks.CannotStart {
			return p, p.close(&Rejection{Reason: fmt.Sprintf("the suite, `%s`, could not start", line), Transcript: runs.Transcript(), Final: true})
		}
		p.suiteBefore = append(p.suiteBefore, runs[0])
	}
	var err error
	if terms.Repro != "" {
		p.reproBefore, err = p.check(ctx, "repro", "The repro", conductor.Command{Line: terms.Repro, Repeat: terms.Repeat})
	}
	return p, err
}

// Baseline says how the suite stood before any change, for the fixer's prompt.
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

// Overrule rejects the last fix, which passed Green, for a reason of the caller's own.
func (p *Proof) Overrule(rejection *Rejection) error { return p.close(rejection) }

func (p *Proof) open(key, title string) { p.stages = append(p.stages, &stage{key: key, title: title}) }

func (p *Proof) stage() *stage { return p.stages[len(p.stages)-1] }

func (p *Proof) close(err error) error {
	p.stage().rejection = err
	return err
}

// check runs a command of the current stage with edits applied. All run as model-written code does, so that
// the two sides of a comparison differ in nothing but the patch.
func (p *Proof) check(ctx context.Context, key, purpose string, c conductor.Command, edits ...git.Edit) (runfolder.Runs, error) {
	if c.ByModel = true; len(edits) > 0 {
		patch, err := git.Diff(ctx, edits, "--binary")
		if err != nil {
			return nil, err
		}
		c.Patches = [][]byte{patch}
	}
	runs, err := p.run.Check(ctx, "proof/"+p.stage().key+"/"+key, c)
	if err == nil {
		p.stage().commands = append(p.stage().commands, command{purpose, runs})
	}
	return runs, err
}
