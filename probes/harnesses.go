package probes

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"conduct/harness"
	"conduct/harness/dialect"
	"conduct/internal/plain"
	"conduct/sandbox"
)

// State says whether a harness can take a seat.
type State string

// The states of a harness.
const (
	Ready     State = "ready"
	Missing   State = "missing"
	LoggedOut State = "logged-out"
	Broken    State = "broken"
)

// Report is what is known of one harness. It never contains a credential.
type Report struct {
	Name     string `json:"name"`
	State    State  `json:"state"`
	Version  string `json:"version"`
	Path     string `json:"path"`
	Locality string `json:"locality"`
	// Hint is what to do about a harness that is not ready, or a warning about one that is.
	Hint string `json:"hint"`
	// Basis says why the harness counts as ready, and so how its calls are paid for.
	Basis string `json:"basis"`
	// Models are the models that a local harness's server runs on this machine, with the default first.
	Models []string `json:"models,omitempty"`
	// AuthFailed is true if the last call failed to authenticate and the login has not changed since.
	AuthFailed bool `json:"auth_failed"`
	// Seatbelt is true if a live probe has passed under Seatbelt.
	Seatbelt bool `json:"seatbelt,omitempty"`
	Untested bool `json:"untested,omitempty"`
	// Keyring is true if the harness's calls can reach the system's keyring, which no guarantee then covers.
	Keyring bool `json:"keyring,omitempty"`
	// WholeBus is true if they can reach the whole session bus, and so can leave the sandbox.
	WholeBus bool `json:"session_bus,omitempty"`
	// Live is set by [Live].
	Live *LiveCall `json:"live,omitempty"`
}

const (
	basisUnchecked    = "no login check"
	basisLive         = "a live call"
	hintLiveOverrides = "its login check fails, but a passed `conduct probe --live` overrides that"
)

// Options adjust a probe.
type Options struct {
	UseKeys bool
	// Cached allows recent results to be reused while the program, its login and its definition are unchanged.
	Cached bool
}

// Harnesses checks all the harnesses in parallel, at no cost. The reports are in the order of definitions.
func Harnesses(ctx context.Context, definitions []*harness.Definition, options Options) []Report {
	reports := make([]Report, len(definitions))
	var all sync.WaitGroup
	for i, d := range definitions {
		all.Go(func() { reports[i] = probe(ctx, d, options) })
	}
	all.Wait()
	return reports
}

func probe(ctx context.Context, d *harness.Definition, options Options) Report {
	r := Report{Name: d.Name, State: Ready, Locality: d.Locality, Untested: d.Untested}
	path, err := d.Path()
	if err != nil {
		r.State, r.Hint = Missing, cmp.Or(d.InstallHint, fmt.Sprintf("install %s, or put it on PATH", plain.Line(d.Command[0])))
		return r
	}
	r.Path = path
	r.Keyring = d.UsesKeyring()
	r.WholeBus = d.UsesWholeBus()
	if d.Endpoint != "" && d.Local() && !checkServer(ctx, d, &r) {
		return r
	}
	history := loadHistory(d)
	var results checkResults
	cached := false
	if options.Cached {
		results, cached = loadCache(d, path)
	}
	if !cached {
		results = runChecks(ctx, d)
	}
	r.Version = results.Version
	r.Seatbelt = history.Seatbelt
	if results.Problem != "" {
		r.State, r.Hint = Broken, results.Problem
		return r
	}
	if !d.Isolated {
		applyLogin(ctx, d, results, history, options, &r)
	}
	if r.State != Ready {
		clearCache(d)
	} else if !cached && ctx.Err() == nil {
		saveCache(d, path, results)
	}
	return r
}

// checkResults holds the results of a harness's version and login commands.
type checkResults struct {
	Version string `json:"version"`
	// LoggedIn is true if the login command passed with no key in its environment.
	LoggedIn bool   `json:"logged_in"`
	Problem  string `json:"-"`
	// Billed is true if the login command showed a login that is billed by the token.
	Billed bool `json:"billed,omitempty"`
	// LoginHint says how to open a closed path on which the login command failed.
	LoginHint string `json:"-"`
}

func runChecks(ctx context.Context, d *harness.Definition) checkResults {
	var version, login harness.CheckResult
	var versionErr, loginErr error
	var checks sync.WaitGroup
	if len(d.Version) > 0 {
		checks.Go(func() { version, versionErr = d.Check(ctx, d.Version) })
	}
	if len(d.Auth) > 0 && !d.Isolated {
		checks.Go(func() { login, loginErr = d.Check(ctx, d.Auth) })
	}
	checks.Wait()
	results := checkResults{LoggedIn: login.Passed, LoginHint: login.Hint, Billed: d.AuthShowsBilling(login)}
	switch err := cmp.Or(versionErr, loginErr); {
	case err != nil:
		results.Problem = plain.Truncate(err.Error(), 200)
	case len(d.Version) > 0 && !version.Passed:
		output := cmp.Or(version.Stderr, version.Stdout, "it printed nothing")
		results.Problem = fmt.Sprintf("%q failed: %s", strings.Join(d.Version, " "), plain.Truncate(output, 200))
	default:
		results.Version = parseVersion(cmp.Or(version.Stdout, version.Stderr))
	}
	if results.Problem != "" && version.Hint != "" {
		results.Problem += "; " + version.Hint
	} else if results.Problem != "" && d.InstallHint != "" {
		results.Problem += "; to install it again: " + d.InstallHint
	}
	if results.Problem == "" {
		results.Problem = flagProblem(ctx, d, results.Version)
	}
	return results
}

// flagProblem says which arguments the CLI refuses and how to update it, or returns "".
func flagProblem(ctx context.Context, d *harness.Definition, version string) string {
	refusal := d.RefusedFlags(ctx, version)
	if refusal == "" {
		return ""
	}
	problem := fmt.Sprintf("%s does not accept conduct's arguments (%s)", strings.TrimSpace(d.Name+" "+version), refusal)
	if d.FlagCheck.Tested != "" {
		problem += "; version " + d.FlagCheck.Tested + " does"
	}
	if update := cmp.Or(d.UpdateHint, d.InstallHint); update != "" {
		problem += "; to update it: " + update
	}
	return problem
}

func parseVersion(output string) string {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
	return plain.Truncate(cmp.Or(regexp.MustCompile(`\d+\.\d+([\w.+-]*\w)?`).FindString(output), firstLine), 40)
}

func describeStoredLogin(d *harness.Definition, results checkResults) string {
	billing := d.LoginBilling()
	if results.Billed {
		billing = dialect.ByToken
	}
	return strings.TrimSuffix("a stored login, "+string(billing), ", ")
}

// applyLogin fills in r with how a call would be paid for, or marks r as logged out. It uses the same rule as the call
// itself.
func applyLogin(ctx context.Context, d *harness.Definition, results checkResults, history loginHistory, options Options, r *Report) {
	d.SetStoredLogin(results.LoggedIn)
	keys := strings.Join(d.KeysInEnvironment(), ", ")
	stamp := d.LoginStamp()
	passesKeys := d.PassesKeys(ctx, options.UseKeys)
	loginHint := cmp.Or(results.LoginHint, d.LoginHint, "log in to "+d.Name)
	if d.KeyringIsClosed() {
		loginHint = fmt.Sprintf(`its login is in the keyring, which a seat reaches only through %s: run "sudo apt install %[1]s" `+
			"(or dnf install, or pacman -S)", sandbox.BusFilter)
	}
	switch {
	case passesKeys && d.HasOnlyPlanKeys():
		r.Basis = fmt.Sprintf("a key in the environment (%s), counted against its plan", keys)
	case passesKeys:
		r.Basis = fmt.Sprintf("a key in the environment (%s), billed by the token", keys)
	case results.LoggedIn || (len(d.Auth) == 0 && d.HasLoginFile() && !d.KeyringIsClosed()):
		r.Basis = cmp.Or(r.Basis, describeStoredLogin(d, results))
		if keys != "" {
			r.Basis += fmt.Sprintf("; %s is not passed without --use-keys", keys)
		}
	case len(d.Auth) == 0 && len(d.LoginFiles) == 0:
		r.Basis = cmp.Or(r.Basis, basisUnchecked)
	case history.LivePassed == stamp:
		r.Basis, r.Hint = basisLive, hintLiveOverrides
	default:
		r.State = LoggedOut
		r.Hint = fmt.Sprintf("%s; if it works as it is, a passed `conduct probe --live %s` overrides this check", loginHint, d.Name)
		if keys != "" {
			r.Hint += "; --use-keys would pay with " + keys
		}
		noteLoggedOut(d, history)
		return
	}
	if history.authFailureApplies(d, passesKeys) {
		r.AuthFailed = true
		r.Hint = fmt.Sprintf("its last call failed on auth: %s, or run `conduct probe --live %s`", loginHint, d.Name)
	}
}
