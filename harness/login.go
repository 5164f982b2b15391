package harness

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"conduct/harness/dialect"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// KeysInEnvironment returns the names of the harness's keys that are set.
func (d *Definition) KeysInEnvironment() []string {
	var names []string
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); value != "" && matchesAny(d.Keys, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// loginInKeyring reports whether the user's settings make the CLI take its login from the system's keyring.
func (d *Definition) loginInKeyring() bool {
	d.keyring.Do(func() {
		usesKeyring := dialect.Get(d.Dialect).UsesKeyring
		d.keyring.used = !d.Isolated && usesKeyring != nil && usesKeyring(dialect.Env(d.inheritedEnv(true)))
	})
	return d.keyring.used
}

// needsBus reports whether the harness has its login in a keyring that is reached through the session bus, as on Linux.
func (d *Definition) needsBus() bool {
	return runtime.GOOS != "darwin" && !d.Isolated && (d.SessionBus || d.loginInKeyring())
}

// UsesFilteredBus reports whether the harness's calls get the keyring, and nothing else of the session bus.
func (d *Definition) UsesFilteredBus() bool { return d.needsBus() && sandbox.CanFilterBus() }

// UsesWholeBus reports whether the harness's calls get the whole session bus. Only a definition can ask for that.
func (d *Definition) UsesWholeBus() bool {
	return d.needsBus() && d.SessionBus && !sandbox.CanFilterBus()
}

// KeyringIsClosed reports whether the login is in the keyring, but calls cannot reach it until [sandbox.BusFilter] is installed.
func (d *Definition) KeyringIsClosed() bool { return d.needsBus() && !d.UsesKeyring() }

// UsesKeychain reports whether the harness's calls get the keychain of macOS.
func (d *Definition) UsesKeychain() bool {
	return runtime.GOOS == "darwin" && !d.Isolated && (d.Keychain || d.SessionBus || d.loginInKeyring())
}

// UsesKeyring reports whether the harness's calls can reach this system's keyring, with every other secret in it.
func (d *Definition) UsesKeyring() bool {
	return d.UsesFilteredBus() || d.UsesWholeBus() || d.UsesKeychain()
}

// LoginIsInFiles reports whether logging in again is sure to change [Definition.LoginStamp].
func (d *Definition) LoginIsInFiles() bool {
	return !d.needsBus() && !d.UsesKeychain() && slices.ContainsFunc(expandPaths(d.LoginFiles), tree.Exists)
}

// HasLoginFile reports whether the harness has a login that the CLI would use, and that can be found without starting the CLI.
func (d *Definition) HasLoginFile() bool {
	if hasLogin := dialect.Get(d.Dialect).HasLogin; hasLogin != nil {
		return hasLogin(dialect.Env(d.inheritedEnv(true))) || d.loginInKeyring()
	}
	return slices.ContainsFunc(expandPaths(d.LoginFiles), func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Size() > 0
	})
}

// HasStoredLogin reports whether the CLI has a login of its own. That is a login file, or a login check that passes
// with no key in its environment, as it does for a keychain. A check that cannot be run counts as a login: if that is
// wrong a call fails, while the opposite mistake would bill the user's key.
func (d *Definition) HasStoredLogin(ctx context.Context) bool {
	d.login.Lock()
	defer d.login.Unlock()
	// A login that was seen once is remembered, because its file may be empty for a moment while another seat renews
	// it.
	if d.HasLoginFile() {
		d.login.known, d.login.stored = true, true
	}
	if !d.login.known && len(d.Auth) > 0 {
		check, err := d.Check(ctx, d.Auth)
		d.login.known = ctx.Err() == nil
		d.login.stored = err != nil || check.Passed
	}
	return d.login.stored
}

// SetStoredLogin records what a probe found for HasStoredLogin, so that calls are paid for as the plan said.
func (d *Definition) SetStoredLogin(stored bool) {
	d.login.Lock()
	defer d.login.Unlock()
	d.login.known, d.login.stored = true, stored
}

// PassesKeys reports whether a call gets the API keys in the environment. Some CLIs prefer a key to a subscription, so
// if there is a stored login, keys are passed only on request.
func (d *Definition) PassesKeys(ctx context.Context, requested bool) bool {
	return !d.Isolated && len(d.KeysInEnvironment()) > 0 && (requested || d.UseKeys || !d.HasStoredLogin(ctx))
}

// LoginStamp returns a digest that changes when the login's files or variables change.
func (d *Definition) LoginStamp() string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q\n", d.Command, d.Auth, d.Env)
	for _, path := range expandPaths(d.LoginFiles) {
		fmt.Fprintln(digest, FileStamp(path))
	}
	for _, entry := range d.inheritedEnv(true).list() {
		if name, _, _ := strings.Cut(entry, "="); matchesAny(d.Keys, name) || matchesAny(d.PassEnv, name) {
			fmt.Fprintf(digest, "%q\n", entry)
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// FileStamp returns a string that changes when the file at path is written, replaced or removed.
func FileStamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	return fmt.Sprintln(path, info.Size(), info.Mode(), info.ModTime().UnixNano())
}
