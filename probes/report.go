package probes

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"conduct/harness"
	"conduct/internal/lists"
	"conduct/sandbox"
)

// BugReport returns a Markdown block that a user can publish. It is made of numbers and of words from conduct's own source, and
// never of cleaned text. So it has no hint, message, model, path or name that the user chose. The reports are those of definitions.
func BugReport(version string, definitions []*harness.Definition, reports []Report, confinement ConfinementReport) string {
	var system unix.Utsname
	_ = unix.Uname(&system) // the report then says that the version is unknown
	lines := []string{
		fmt.Sprintf("conduct: %s, %s", version, runtime.Version()),
		fmt.Sprintf("system: %s/%s, kernel %s", runtime.GOOS, runtime.GOARCH, versionNumber(unix.ByteSliceToString(system.Release[:]))),
		"confinement: " + string(confinement.Level),
	}
	if confinement.Problem != "" {
		lines = append(lines, "  the self-test proved nothing: "+confinement.stage)
	}
	for _, g := range Guarantees {
		lines = append(lines, fmt.Sprintf("  %s: %t", g.Name, confinement.Guarantees[g.Name]))
	}
	lines = append(lines, "harnesses:")
	own := 0
	for i, d := range definitions {
		name := d.Name
		if !d.BuiltIn() {
			own++
			name = "custom-" + strconv.Itoa(own)
		}
		lines = append(lines, "  "+name+": "+strings.Join(publicFacts(d, reports[i]), ", "))
	}
	return "```text\n" + strings.Join(lines, "\n") + "\n```\n"
}

func publicFacts(d *harness.Definition, r Report) []string {
	facts := []string{string(r.State)}
	add := func(holds bool, fact string) {
		if holds {
			facts = append(facts, fact)
		}
	}
	// What a user's own command prints could be an address or a key that looks like a version.
	add(r.Version != "" && d.BuiltIn() && !d.Overrides("version") && !d.Overrides("like"), "version "+versionNumber(r.Version))
	add(d.BuiltIn() && d.Overrides(), "overridden")
	add(d.Local(), "local")
	if r.State != Missing {
		add(d.HasLoginFile(), "stored login")
		add(d.UsesKeyring(), "keyring")
		add(d.KeyringIsClosed() || d.UsesWholeBus(), "no "+sandbox.BusFilter)
		add(len(d.KeysInEnvironment()) > 0, "key in the environment")
	}
	add(r.AuthFailed, "last call failed on auth")
	add(r.Seatbelt, "has passed under seatbelt")
	if call := r.Live; call != nil {
		add(call.Passed, "live call passed")
		add(!call.Passed, fmt.Sprintf("live call failed (%s)", strings.TrimSpace(string(call.Status)+" "+failureClass(call.Failure))))
	}
	return facts
}

func failureClass(failure harness.Failure) string {
	known := []harness.Failure{"", harness.Start, harness.Transport, harness.Auth, harness.Quota, harness.TooLarge}
	if !slices.Contains(known, failure) {
		failure = harness.Other
	}
	return string(failure)
}

// versionNumber returns the two or three numbers at the start of text. A suffix may name a host or a user, and four numbers
// may be an address.
func versionNumber(text string) string {
	numbers := lists.Filter(strings.Split(regexp.MustCompile(`^[\d.]*`).FindString(text), "."), func(n string) bool { return n != "" })
	if len(numbers) < 2 || len(numbers) > 3 || slices.ContainsFunc(numbers, func(n string) bool { return len(n) > 4 }) {
		return "unknown"
	}
	return strings.Join(numbers, ".")
}
