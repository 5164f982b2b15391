package probes

import (
	"context"
	"errors"
	"fmt"

	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/sandbox"
)

// Guarantee is one thing that confinement may prevent.
type Guarantee struct{ Name, Meaning string }

// Guarantees are the keys of [ConfinementReport.Guarantees], in the order in which to show them.
var Guarantees = []Guarantee{
	{"project_unwritable", "your project and other files cannot be written"},
	{"copy_unwritable", "the copy cannot be written"},
	{"project_hidden", "withheld files cannot be read"},
	{"peers_hidden", "the run folder and other seats' calls cannot be read"},
	{"secrets_hidden", "~/.ssh, cloud credentials and other vendors' logins cannot be read"},
	{"home_closed", "the rest of your home folder, with your other projects, cannot be read"},
	{"settings_unwritable", "a CLI's hooks and settings cannot be written"},
	{"host_sockets_closed", "Docker, the session bus and the SSH agent cannot be reached"},
	{"network_closed", "the network can be closed, as local-only runs need"},
}

// ConfinementReport says which guarantees held when they were tested on this machine.
type ConfinementReport struct {
	Level      sandbox.Level   `json:"level"`
	Guarantees map[string]bool `json:"guarantees"`
	// Problem says why the self-test proved nothing. Every guarantee is then false.
	Problem string `json:"problem,omitempty"`
	// Hint says why no stronger level works, and how to get one.
	Hint string `json:"hint,omitempty"`
	// Open lists what the level leaves open in spite of its guarantees.
	Open []string `json:"open,omitempty"`

	// stage says, in words that hold no path, which part of the self-test had the Problem.
	stage string
}

// openUnderSeatbelt is what macOS cannot give each process separately.
var openUnderSeatbelt = []string{
	"outside local-only runs, a command without network can still reach the servers on this machine",
	"outside local-only runs, what mktemp makes is shared with your other programs",
	"every cloud CLI can ask the keychain's service about certificates",
}

// deniedError says that the sandbox stopped something that every CLI needs.
type deniedError struct {
	action  sandbox.Action
	failure string
}

func (e *deniedError) Error() string {
	return fmt.Sprintf("a confined process cannot %s what a CLI needs: %s", e.action, e.failure)
}

// Confinement tests a level with a child process that tries each forbidden action on decoy files and sockets. A
// guarantee holds only if all its attempts fail, the same attempts succeed unconfined, and the child can still do
// everything that a CLI needs to do.
func Confinement(ctx context.Context, level sandbox.Level) ConfinementReport {
	report := ConfinementReport{Level: level, Guarantees: map[string]bool{}}
	violated, err := findViolations(ctx, level)
	report.stage = "the confined process did not run"
	if denied, ok := errors.AsType[*deniedError](err); ok {
		report.stage = "the confined process could not " + string(denied.action)
	}
	if err == nil {
		report.stage = "the decoys do not work"
		err = checkDecoys(ctx)
	}
	if level == sandbox.Seatbelt {
		report.Open = openUnderSeatbelt
	}
	if err != nil {
		report.Problem = err.Error()
	}
	for _, guarantee := range Guarantees {
		report.Guarantees[guarantee.Name] = err == nil && !violated[guarantee.Name]
	}
	if strongest := sandbox.Levels()[0]; level != strongest || err != nil {
		if refusal, ok := errors.AsType[*fault.Error](strongest.Check(ctx)); ok {
			report.Hint = refusal.Error() + "; " + refusal.Next
		}
	}
	return report
}

// findViolations returns the guarantees for which a forbidden attempt succeeds at a level.
func findViolations(ctx context.Context, level sandbox.Level) (map[string]bool, error) {
	violated := map[string]bool{}
	err := runTrials(ctx, level, func(t trial, failure string) error {
		switch {
		case t.guarantee == mustSucceed && failure != "":
			return &deniedError{t.Action, failure}
		case failure == "":
			violated[t.guarantee] = true
		}
		return nil
	})
	return violated, err
}

// checkDecoys checks that every attempt succeeds unconfined. That shows that the failures were caused by the sandbox,
// and not by a broken decoy.
func checkDecoys(ctx context.Context) error {
	return runTrials(ctx, sandbox.CopyOnly, func(t trial, failure string) error {
		if failure != "" {
			return fmt.Errorf("even an unconfined process cannot %s a decoy: %s", t.Action, failure)
		}
		return nil
	})
}

// runTrials makes every attempt at a level, and calls check with its error message, which is "" if it succeeded.
func runTrials(ctx context.Context, level sandbox.Level, check func(t trial, failure string) error) error {
	d, err := newDecoys()
	if err != nil {
		return fmt.Errorf("cannot make the decoys: %w", err)
	}
	defer d.remove()
	// Only the TCP attempts run with the network closed. Unix sockets are tried with it open, as it is for a cloud
	// seat.
	for _, networkClosed := range []bool{false, true} {
		policy := d.policy(level, networkClosed)
		trials := lists.Filter(d.trials(policy), func(t trial) bool { return (t.Action == sandbox.TryDial) == networkClosed })
		attempts := lists.Map(trials, func(t trial) sandbox.Attempt { return t.Attempt })
		failures, err := sandbox.Try(ctx, policy, attempts...)
		if err != nil {
			return err
		}
		for i, t := range trials {
			if err := check(t, failures[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
