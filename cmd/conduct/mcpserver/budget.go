package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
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
	// Per is how long a run counts against the cap. Zero is for ever.
	Per time.Duration
}

// charge is one run's claim on the cap. It is written before the run starts, for the most that the run may
// take, and is lowered to what the run did take once that is known. So a crash can only overcharge.
type charge struct {
	Run     string    `json:"run"`
	At      time.Time `json:"at"`
	Calls   int       `json:"calls"`
	Cost    float64   `json:"cost_usd"`
	Settled bool      `json:"settled"`
}

// account is every charge so far. It holds ids and figures, and nothing of a run's text.
type account struct {
	Charges []*charge `json:"charges"`
}

func accountFile() string { return filepath.Join(xdg.State(), "mcp-spend.json") }

// withAccount settles what it can and calls use, under a lock that every server of this user shares.
func withAccount(ctx context.Context, use func(*account) error) error {
	if err := os.MkdirAll(xdg.State(), 0o700); err != nil {
		return err
	}
	lock := flock.New(accountFile() + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	a, err := readAccount()
	if err != nil {
		return fault.Refused("cannot tell what is left of the cap: %s: %w", accountFile(), err).Hint("the user can remove that file to start the count again")
	}
	for _, c := range a.Charges {
		c.settle()
	}
	return errors.Join(use(&a), a.save())
}

func readAccount() (a account, err error) {
	data, err := os.ReadFile(accountFile())
	if errors.Is(err, fs.ErrNotExist) {
		return a, nil
	} else if err != nil {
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
	return renameio.WriteFile(accountFile(), data, 0o600)
}

// left is what remains of the cap. Its Cost means nothing if the cap has none.
func (a *account) left(limit Cap) Cap {
	for _, c := range a.Charges {
		if limit.Per == 0 || !c.Settled && c.running() || time.Since(c.At) < limit.Per {
			limit.Calls, limit.Cost = limit.Calls-c.Calls, limit.Cost-c.Cost
		}
	}
	return Cap{Calls: max(limit.Calls, 0), Cost: max(limit.Cost, 0), Per: limit.Per}
}

func (c *charge) running() bool {
	dir, err := runfolder.Find("", c.Run)
	return err == nil && runfolder.IsRunning(dir)
}

// settle lowers the charge of a run that has ended or paused. What the user resumes later is the user's own
// spend. A run that died without an end, or whose folder is gone, keeps its whole charge.
func (c *charge) settle() {
	if c.Settled || c.Run == "" {
		return
	}
	dir, err := runfolder.Find("", c.Run)
	if err != nil {
		return
	}
	events, err := journal.Read(filepath.Join(dir, runfolder.JournalFile))
	if err != nil {
		return
	}
	record, err := runfolder.LoadManifest(dir)
	unfinished := 0
	for i := 0; err == nil && i < len(events) && record.End == nil; i++ {
		switch err = record.Apply(events[i]); events[i].Kind {
		case runfolder.EventStart:
			unfinished++
		case runfolder.EventAttempt:
			unfinished--
		}
	}
	if err != nil || record.End == nil {
		return
	}
	// A call that was cut short was sent, and so may have been billed.
	c.Calls, c.Cost, c.Settled = record.CallsMade()+max(unfinished, 0), 0, true
	if cost := record.Spend().CostUSD; cost != nil {
		c.Cost = *cost
	}
}
