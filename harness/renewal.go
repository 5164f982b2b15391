package harness

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"conduct/internal/awake"
	"conduct/internal/xdg"
	"conduct/sandbox"
)

// Some vendors accept a refresh token only once. If several processes start on an expired login, they all send the same
// token, and all but one are refused. So one call starts first, and the others start when its CLI has saved the new login.

const (
	// renewalMargin is how long before its expiry a login may be renewed. The CLIs do that up to five minutes early, and
	// need some time to start.
	renewalMargin = 6 * time.Minute
	// maxRenewalWait limits the wait for another call, which may hang or belong to a suspended conduct.
	maxRenewalWait = 2 * time.Minute
	renewalPoll    = 50 * time.Millisecond
)

// renewalTurn is a call's exclusive right to start on a login that is about to be renewed.
type renewalTurn struct {
	*launch
	lock *flock.Flock
	// due is what [Definition.dueExpiries] returned when the turn began.
	due []time.Time
}

// waitForRenewal returns when the call may start. The result is nil if the login is fresh, or if the call must start without a turn.
func (l *launch) waitForRenewal(ctx context.Context) *renewalTurn {
	if l.LoginExpiry == "" || l.isIsolated() || l.withKeys {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer awake.AfterFunc(maxRenewalWait, cancel)()
	turn := &renewalTurn{launch: l}
	waited := false
	defer func() {
		if waited && l.call.Activity != nil {
			l.call.Activity("starting")
		}
	}()
	for ; turn.isNeeded(); waited = true {
		locked, err := turn.tryLock()
		switch {
		case err != nil:
			return nil // Without a lock, the call is as safe as a CLI that the user starts.
		case locked && turn.isNeeded(): // The previous turn may have ended since the last look.
			return turn
		case locked:
			_ = turn.lock.Close()
			return nil
		case !waited && l.call.Activity != nil:
			l.call.Activity("waiting for another call to renew the login")
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(renewalPoll):
		}
	}
	return nil
}

// isNeeded reads the login again, and reports whether the call might renew it.
func (t *renewalTurn) isNeeded() bool {
	t.due = t.dueExpiries()
	_, unused := t.unusedLogins.Load(t.key())
	return len(t.due) > 0 && !unused
}

func (t *renewalTurn) key() string { return fmt.Sprint(t.call.Model, t.due) }

// tryLock takes a lock that all the user's conduct processes share. It is not on the login file, which a CLI may lock itself.
func (t *renewalTurn) tryLock() (bool, error) {
	digest := sha256.New()
	for _, path := range expandPaths(t.LoginFiles) {
		fmt.Fprintln(digest, sandbox.RealPath(path))
	}
	folder := filepath.Join(xdg.State(), "logins")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return false, err
	}
	t.lock = flock.New(filepath.Join(folder, fmt.Sprintf("%.8x.lock", digest.Sum(nil))))
	return t.lock.TryLock()
}

// hold keeps the turn until the login has changed, the model has replied, or ctx has ended.
func (t *renewalTurn) hold(ctx context.Context, hasReplied func() bool) {
	defer t.lock.Close()
	for {
		replied := hasReplied()
		if due := t.dueExpiries(); !slices.Equal(due, t.due) && !slices.Contains(due, unreadableExpiry) {
			return
		}
		if replied {
			// The model replied although the login has expired, so it is reached in another way, as through a gateway.
			if !slices.ContainsFunc(t.due, time.Now().Before) {
				t.unusedLogins.Store(t.key(), true)
			}
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewalPoll):
		}
	}
}

// hasReplied reports whether the model has replied, which shows that the vendor accepted the call.
func (o *output) hasReplied() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.events.replied
}
