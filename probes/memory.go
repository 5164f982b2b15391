package probes

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"conduct/harness"
	"conduct/internal/xdg"
	"conduct/sandbox"
)

// memory is what calls have shown about a harness. A stamp is a [harness.Definition.LoginStamp], so what it
// marks lapses when the login changes.
type memory struct {
	AuthFailed string `json:"auth_failed,omitempty"`
	// FailedWithKeys tells a refused key from a refused login: one says nothing of the other.
	FailedWithKeys bool `json:"failed_with_keys,omitempty"`
	// LivePassed is set only where the free check says logged out. Otherwise it would hide a real logout.
	LivePassed string `json:"live_passed,omitempty"`
	Seatbelt   bool   `json:"seatbelt,omitempty"`
}

func memoryPath(d *harness.Definition) string {
	return filepath.Join(xdg.State(), "logins", d.Name+".json")
}

func recall(d *harness.Definition) memory { return load[memory](memoryPath(d)) }

func remember(d *harness.Definition, change func(*memory)) {
	past := recall(d)
	now := past
	if change(&now); now != past {
		store(memoryPath(d), now)
	}
}

// NoteCall remembers a call that failed on auth, and forgets that once a call succeeds.
func NoteCall(d *harness.Definition, r harness.Result) {
	switch {
	case r.Status == harness.OK:
		remember(d, func(m *memory) { m.AuthFailed, m.FailedWithKeys = "", false })
	case r.Failure == harness.Auth:
		remember(d, func(m *memory) { m.AuthFailed, m.FailedWithKeys, m.LivePassed = d.LoginStamp(), r.UsedKey, "" })
		forgetFinding(d)
	}
}

// noteLive remembers a live call of a harness that the free check found in the given state.
func noteLive(d *harness.Definition, free State, call *LiveCall) {
	NoteCall(d, call.Result)
	remember(d, func(m *memory) {
		if call.Passed && free == LoggedOut {
			m.LivePassed = d.LoginStamp()
		}
		// What the vendor refuses says nothing of Seatbelt, and must not weaken later runs.
		if call.Confinement == sandbox.Seatbelt && call.Failure != harness.Quota && call.Failure != harness.Transport {
			m.Seatbelt = call.Passed
		}
	})
}

// noteLoggedOut forgets an auth failure, since the next login will be a new one even if no file shows it.
func noteLoggedOut(d *harness.Definition, past memory) {
	if past.AuthFailed != "" {
		remember(d, func(m *memory) { m.AuthFailed, m.FailedWithKeys = "", false })
	}
}

// findingLife bounds how long a change that no file shows, such as a logout from a keychain, goes unseen.
const findingLife = time.Hour

type cacheEntry struct {
	Key     string    `json:"key"`
	At      time.Time `json:"at"`
	Finding finding   `json:"finding"`
}

func cachePath(d *harness.Definition) string {
	return filepath.Join(xdg.Cache(), "probes", d.Name+".json")
}

func cacheKey(d *harness.Definition, program string) string {
	definition, _ := json.Marshal(d) // strings, numbers and their lists always encode
	target, _ := filepath.EvalSymlinks(program)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(definition, harness.FileStamp(target), d.LoginStamp())))
}

// isCacheable is false for a login check that rests on no known file or key, since then nothing would show
// that its answer has changed.
func isCacheable(d *harness.Definition) bool {
	return len(d.Auth) == 0 && len(d.Version) > 0 || len(d.Auth) > 0 && (d.Isolated || len(d.LoginFiles) > 0)
}

func cachedFinding(d *harness.Definition, program string) (finding, bool) {
	entry := load[cacheEntry](cachePath(d))
	age := time.Since(entry.At)
	return entry.Finding, age >= 0 && age < findingLife && entry.Key == cacheKey(d, program)
}

func cacheFinding(d *harness.Definition, program string, found finding) {
	if isCacheable(d) {
		store(cachePath(d), cacheEntry{Key: cacheKey(d, program), At: time.Now(), Finding: found})
	}
}

func forgetFinding(d *harness.Definition) { _ = os.Remove(cachePath(d)) }

// load and store ignore failures: without these files a probe is slower or knows less, and still right.
func load[T any](path string) T {
	var value, zero T
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &value) != nil {
		return zero
	}
	return value
}

func store(path string, value any) {
	if data, err := json.Marshal(value); err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
	}
}
