package probes

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"conduct/harness"
	"conduct/internal/plain"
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

// Report is what is known of one harness. It never holds a credential.
type Report struct {
	Name     string `json:"name"`
	State    State  `json:"state"`
	Version  string `json:"version"`
	Path     string `json:"path"`
	Locality string `json:"locality"`
	// Hint is what to do about a harness that is not ready, or a caution about one that is.
	Hint string `json:"hint"`
	// Basis is what ready rests on, and so who pays.
	Basis string `json:"basis"`
	// Models are those that a local harness's server runs itself, its default first.
	Models []string `json:"models,omitempty"`
	// AuthFailed says that the last call failed on auth, and the login has not changed since.
	AuthFailed bool `json:"auth_failed"`
	// Seatbelt says that a live probe has passed under Seatbelt.
	Seatbelt bool `json:"seatbelt,omitempty"`
	Untested bool `json:"untested,omitempty"`
	// Live is set by [Live].
	Live *LiveCall `json:"live,omitempty"`
}

const (
	basisUnchecked = "no login check"
	basisLive      = "a live call"
	hintOutranked  = "its login check fails, but a passed `conduct probe --live` outranks that"
)

// Options adjust a probe.
type Options struct {
	UseKeys bool
	// Cached lets a recent finding stand while the program, its login and its definition are unchanged.
	Cached bool
}

// Harnesses checks all the harnesses at once, spending nothing, and reports in the same order.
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
	if d.Endpoint != "" && d.Local() && !checkServer(ctx, d, &r) {
		return r
	}
	past := recall(d)
	found, cached := finding{}, false
	if options.Cached {
		found, cached = cachedFinding(d, path)
	}
	if !cached {
		found = examine(ctx, d)
	}
	r.Version, r.Seatbelt = found.Version, past.Seatbelt
	if found.Problem != "" {
		r.State, r.Hint = Broken, found.Problem
		return r
	}
	if !d.Isolated {
		judgeLogin(ctx, d, found, past, options, &r)
	}
	if r.State != Ready {
		forgetFinding(d)
	} else if !cached && ctx.Err() == nil {
		cacheFinding(d, path, found)
	}
	return r
}

// finding is what the free commands of a harness said.
type finding struct {
	Version string `json:"version"`
	// LoggedIn is the login check's word, with no key in its environment.
	LoggedIn bool   `json:"logged_in"`
	Problem  string `json:"-"`
}

func examine(ctx context.Context, d *harness.Definition) finding {
	var version, login harness.Checked
	var versionErr, loginErr error
	var both sync.WaitGroup
	if len(d.Version) > 0 {
		both.Go(func() { version, versionErr = d.Check(ctx, d.Version) })
	}
	if len(d.Auth) > 0 && !d.Isolated {
		both.Go(func() { login, loginErr = d.Check(ctx, d.Auth) })
	}
	both.Wait()
	found := finding{LoggedIn: login.Passed}
	switch err := cmp.Or(versionErr, loginErr); {
	case err != nil:
		found.Problem = plain.Brief(err.Error(), 200)
	case len(d.Version) > 0 && !version.Passed:
		found.Problem = fmt.Sprintf("%q failed: %s", strings.Join(d.Version, " "), plain.Brief(cmp.Or(version.Stderr, version.Stdout, "it said nothing"), 200))
	default:
		found.Version = versionIn(cmp.Or(version.Stdout, version.Stderr))
	}
	if found.Problem != "" && d.InstallHint != "" {
		found.Problem += "; to install it again: " + d.InstallHint
	}
	return found
}

func versionIn(output string) string {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
	return plain.Brief(cmp.Or(regexp.MustCompile(`\d+\.\d+[\w.+-]*`).FindString(output), firstLine), 40)
}

// judgeLogin says what a call would be paid with, by the rule that the call itself follows.
func judgeLogin(ctx context.Context, d *harness.Definition, found finding, past memory, options Options, r *Report) {
	d.RecallStoredLogin(found.LoggedIn)
	keys := strings.Join(d.KeysInEnvironment(), ", ")
	stamp := d.LoginStamp()
	passesKeys := d.PassesKeys(ctx, options.UseKeys)
	loginHint := cmp.Or(d.LoginHint, "log in to "+d.Name)
	switch {
	case passesKeys:
		r.Basis = fmt.Sprintf("a key in the environment (%s), billed by the token", keys)
	case found.LoggedIn || (len(d.Auth) == 0 && d.HasLoginFile()):
		r.Basis = cmp.Or(r.Basis, "a stored login")
		if keys != "" {
			r.Basis += fmt.Sprintf("; %s is not passed without --use-keys", keys)
		}
	case len(d.Auth) == 0 && len(d.LoginFiles) == 0:
		r.Basis = cmp.Or(r.Basis, basisUnchecked)
	case past.LivePassed == stamp:
		r.Basis, r.Hint = basisLive, hintOutranked
	default:
		r.State = LoggedOut
		r.Hint = fmt.Sprintf("%s; if it works as it is, a passed `conduct probe --live %s` outranks this check", loginHint, d.Name)
		if keys != "" {
			r.Hint += "; --use-keys would pay with " + keys
		}
		noteLoggedOut(d, past)
		return
	}
	if past.AuthFailed == stamp && past.FailedWithKeys == passesKeys {
		r.AuthFailed = true
		r.Hint = fmt.Sprintf("its last call failed on auth: %s, or run `conduct probe --live %s`", loginHint, d.Name)
	}
}
