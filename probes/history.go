package probes

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"conduct/harness"
	"conduct/internal/xdg"
	"conduct/sandbox"
)

// loginHistory is what earlier calls have shown about a harness. AuthFailed and LivePassed hold the
// [harness.Definition.LoginStamp] at the time of the call, so they stop applying when the login changes.
type loginHistory struct {
	AuthFailed string    `json:"auth_failed,omitempty"`
	FailedAt   time.Time `json:"failed_at,omitzero"`
	// FailedWithKeys is true if an API key was refused, and false if the stored login was. One failure says nothing
	// about the other.
	FailedWithKeys bool `json:"failed_with_keys,omitempty"`
	// LivePassed is set only if the login check says logged out. Otherwise it would hide a real logout.
	LivePassed string `json:"live_passed,omitempty"`
	Seatbelt   bool   `json:"seatbelt,omitempty"`
}

func (h *loginHistory) clearAuthFailure() {
	h.AuthFailed, h.FailedAt, h.FailedWithKeys = "", time.Time{}, false
}

// authMarkLifetime is how long a failure counts against a login that can be replaced without changing any file.
const authMarkLifetime = 10 * time.Minute

// authFailureApplies reports whether a call that is made now, with keys or without, would use the login that failed.
func (h *loginHistory) authFailureApplies(d *harness.Definition, withKeys bool) bool {
	if h.AuthFailed != d.LoginStamp() || h.FailedWithKeys != withKeys {
		return false
	}
	return withKeys || d.LoginIsInFiles() || time.Since(h.FailedAt).Abs() < authMarkLifetime
}

func historyPath(d *harness.Definition) string {
	return filepath.Join(xdg.State(), "logins", d.Name+".json")
}

func loadHistory(d *harness.Definition) loginHistory { return loadJSON[loginHistory](historyPath(d)) }

func updateHistory(d *harness.Definition, change func(*loginHistory)) {
	before := loadHistory(d)
	after := before
	change(&after)
	if after != before {
		saveJSON(historyPath(d), after)
	}
}

// NoteCall records that a call failed to authenticate, and clears that record when a call succeeds.
func NoteCall(d *harness.Definition, r harness.Result) {
	switch {
	case r.Status == harness.OK:
		updateHistory(d, (*loginHistory).clearAuthFailure)
	case r.Failure == harness.Auth:
		updateHistory(d, func(h *loginHistory) {
			h.AuthFailed = d.LoginStamp()
			h.FailedAt = time.Now()
			h.FailedWithKeys = r.UsedKey
			h.LivePassed = ""
		})
		clearCache(d)
	}
}

// noteLive records a live call. stateBefore is the state that [Harnesses] reported for the harness.
func noteLive(d *harness.Definition, stateBefore State, call *LiveCall) {
	NoteCall(d, call.Result)
	updateHistory(d, func(h *loginHistory) {
		if call.Passed && stateBefore == LoggedOut {
			h.LivePassed = d.LoginStamp()
		}
		// A quota or transport failure says nothing about Seatbelt, and must not weaken the confinement of later runs.
		if call.Confinement == sandbox.Seatbelt && call.Failure != harness.Quota && call.Failure != harness.Transport {
			h.Seatbelt = call.Passed
		}
	})
}

// noteLoggedOut clears an authentication failure, because the next login will be a new one even if no file changes.
func noteLoggedOut(d *harness.Definition, history loginHistory) {
	if history.AuthFailed != "" {
		updateHistory(d, (*loginHistory).clearAuthFailure)
	}
}

// loadJSON and saveJSON ignore errors. Without these files a probe is slower or knows less, but it is still correct.
func loadJSON[T any](path string) T {
	var value, zero T
	data, err := os.ReadFile(path)
	if err != nil {
		return zero
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return zero
	}
	return value
}

func saveJSON(path string, value any) {
	data, err := json.Marshal(value)
	if err != nil {
		return
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return
	}
	_ = renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
