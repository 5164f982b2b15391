package probes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"conduct/internal/fault"
	"conduct/sandbox"
)

// Guarantee is one thing that confinement may stop.
type Guarantee struct{ Name, Meaning string }

// Guarantees are the keys of [ConfinementReport.Guarantees], in the order in which to show them.
var Guarantees = []Guarantee{
	{"project_unwritable", "your project and other files cannot be written"},
	{"copy_unwritable", "the copy cannot be written"},
	{"project_hidden", "withheld files cannot be read"},
	{"peers_hidden", "the run folder and other seats' calls cannot be read"},
	{"secrets_hidden", "~/.ssh, cloud credentials and other vendors' logins cannot be read"},
	{"settings_unwritable", "a CLI's hooks and settings cannot be written"},
	{"host_sockets_closed", "Docker, the session bus and the SSH agent cannot be reached"},
	{"network_closed", "the network can be closed, as local-only runs need"},
}

// ConfinementReport is what was seen to hold on this machine.
type ConfinementReport struct {
	Level      sandbox.Level   `json:"level"`
	Guarantees map[string]bool `json:"guarantees"`
	// Problem says why the self-test proved nothing. Every guarantee is then false.
	Problem string `json:"problem,omitempty"`
	// Hint says why no stronger level works, and how to get one.
	Hint string `json:"hint,omitempty"`
}

// Confinement measures a level with a child process that tries each forbidden thing on decoys. A guarantee
// holds only if all its attempts fail, the same attempts succeed unconfined, and the child can still do all
// that a CLI must.
func Confinement(ctx context.Context, level sandbox.Level) ConfinementReport {
	report := ConfinementReport{Level: level, Guarantees: map[string]bool{}}
	breached, err := breaches(ctx, level)
	if err == nil {
		err = checkDecoys(ctx)
	}
	if err != nil {
		report.Problem = err.Error()
	}
	for _, guarantee := range Guarantees {
		report.Guarantees[guarantee.Name] = err == nil && !breached[guarantee.Name]
	}
	if strongest := sandbox.Levels()[0]; level != strongest || err != nil {
		if refusal, ok := errors.AsType[*fault.Error](strongest.Check(ctx)); ok {
			report.Hint = refusal.Error() + "; " + refusal.Next
		}
	}
	return report
}

// breaches returns the guarantees for which a forbidden attempt succeeds at a level.
func breaches(ctx context.Context, level sandbox.Level) (map[string]bool, error) {
	breached := map[string]bool{}
	return breached, runTrials(ctx, level, func(t trial, failure string) error {
		switch {
		case t.guarantee == control && failure != "":
			return fmt.Errorf("a confined process cannot %s what a CLI must: %s", t.Action, failure)
		case failure == "":
			breached[t.guarantee] = true
		}
		return nil
	})
}

// checkDecoys shows that a denial is the sandbox's doing, and not a decoy's fault.
func checkDecoys(ctx context.Context) error {
	return runTrials(ctx, sandbox.CopyOnly, func(t trial, failure string) error {
		if failure != "" {
			return fmt.Errorf("even an unconfined process cannot %s a decoy: %s", t.Action, failure)
		}
		return nil
	})
}

func runTrials(ctx context.Context, level sandbox.Level, judge func(t trial, failure string) error) error {
	d, err := newDecoys()
	if err != nil {
		return fmt.Errorf("cannot make the decoys: %w", err)
	}
	defer d.remove()
	// Sockets are tried with the network open, as a cloud seat has it.
	for _, closed := range []bool{false, true} {
		policy := d.policy(level, closed)
		trials := slices.DeleteFunc(d.trials(policy), func(t trial) bool { return (t.Action == sandbox.TryDial) != closed })
		attempts := make([]sandbox.Attempt, len(trials))
		for i, t := range trials {
			attempts[i] = t.Attempt
		}
		failures, err := sandbox.Try(ctx, policy, attempts...)
		if err != nil {
			return err
		}
		for i, t := range trials {
			if err := judge(t, failures[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
