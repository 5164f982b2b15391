package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/xdg"
)

// Cap is what the user lets agents spend, over all runs, projects and starts of the server.
type Cap struct {
	Calls int
	// Cost is in dollars, and zero for no cap on cost.
	Cost float64
	// Per is how long a run counts against the cap. Zero means forever.
	Per time.Duration
}

// charge is one run's share of the cap. It is written before the run starts, with the most that the run may spend,
// and is lowered to the real amount once that is known. So a crash can only overcharge.
type charge struct {
	Run   string    `json:"run"`
	At    time.Time `json:"at"`
	Calls int       `json:"calls"`
	Cost  float64   `json:"cost_usd"`
	// Final is true once Calls and Cost are the real amounts.
	Final bool `json:"settled"`
}

// account is every charge so far. It holds ids and figures, and none of a run's text.
type account struct {
	Charges []*charge `json:"charges"`
}

func accountFile() string { return filepath.Join(xdg.State(), "mcp-spend.json") }

// withAccount finalizes the charges that it can, calls use, and saves the account even if use fails. It holds a lock
// that all of this user's servers share.
func withAccount(ctx context.Context, use func(*account) error) error {
	if err := os.MkdirAll(xdg.State(), 0o700); err != nil {
		return fmt.Errorf("making the folder for the record of spending: %w", err)
	}
	lock := flock.New(accountFile() + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	a, err := readAccount()
	if err != nil {
		return fault.Refused("cannot tell what is left of the cap: %s: %w", accountFile(), err).
			Hint("the user can remove that file to start the count again")
	}
	for _, c := range a.Charges {
		c.finalize()
	}
	useErr := use(&a)
	return errors.Join(useErr, a.save())
}

func readAccount() (a account, err error) {
	data, err := os.ReadFile(accountFile())
	if errors.Is(err, fs.ErrNotExist) {
		return a, nil
	}
	if err != nil {
		return a, err
	}
	err = json.Unmarshal(data, &a)
	return a, err
}

// startedByAgent reports whether a run is known to have been started through a server. Any other is the user's own.
func startedByAgent(run string) bool {
	a, err := readAccount()
	return err == nil && slices.ContainsFunc(a.Charges, func(c *charge) bool { return c.Run == run })
}

func (a *account) save() error {
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(accountFile(), data, 0o600); err != nil {
		return fmt.Errorf("saving the record of spending: %w", err)
	}
	return nil
}

// left returns what remains of the cap. Its Cost means nothing if the cap has none.
func (a *account) left(limit Cap) Cap {
	for _, c := range a.Charges {
		if limit.Per == 0 || !c.Final && c.running() || time.Since(c.At) < limit.Per {
			limit.Calls -= c.Calls
			limit.Cost -= c.Cost
		}
	}
	return Cap{Calls: max(limit.Calls, 0), Cost: max(limit.Cost, 0), Per: limit.Per}
}

func (c *charge) running() bool {
	dir, err := runfolder.Find("", c.Run)
	return err == nil && runfolder.IsRunning(dir)
}

// finalize lowers the charge of a run that has ended or paused. If the user resumes the run later, that is not charged.
// A run that was killed, or whose folder is gone, keeps its whole charge.
func (c *charge) finalize() {
	if c.Final || c.Run == "" {
		return
	}
	dir, err := runfolder.Find("", c.Run)
	if err != nil {
		return
	}
	record, unfinished, ok := replayToFirstEnd(dir)
	if !ok {
		return
	}
	c.Final = true
	c.Calls = record.CallsMade() + unfinished // An interrupted call was sent, so it may have been billed.
	c.Cost = 0
	if cost := record.Spend().CostUSD; cost != nil {
		c.Cost = *cost
	}
}

// replayToFirstEnd returns a run as it was when it first ended or paused, and the number of calls that were started but
// not finished by then. It reports false if the run has not ended, or cannot be read.
func replayToFirstEnd(dir string) (record *runfolder.Record, unfinished int, ok bool) {
	events, err := journal.Read(filepath.Join(dir, runfolder.JournalFile))
	if err != nil {
		return nil, 0, false
	}
	record, err = runfolder.LoadManifest(dir)
	if err != nil {
		return nil, 0, false
	}
	for _, event := range events {
		if record.Apply(event) != nil {
			return nil, 0, false
		}
		switch event.Kind {
		case runfolder.EventStart:
			unfinished++
		case runfolder.EventAttempt:
			unfinished--
		}
		if record.End != nil {
			return record, max(unfinished, 0), true
		}
	}
	return nil, 0, false
}
