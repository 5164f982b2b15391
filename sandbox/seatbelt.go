package sandbox

import (
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"strings"

	"conduct/internal/tree"
)

// seatbelt runs the process, but not its supervisor, under sandbox-exec.
func (l *launch) seatbelt(r *resolvedPolicy) {
	const sandboxExec = "/usr/bin/sandbox-exec"
	l.request.Argv = append([]string{sandboxExec, "-p", r.seatbeltProfile(), l.request.Path}, l.request.Argv[1:]...)
	l.request.Path = sandboxExec
}

// seatbeltPreamble allows by default, and closes each way by which a process can make another one act for it. Of two rules
// for one operation, the later one wins. macOS shows another process's environment if either the procargs sysctl or
// process-info-pidinfo is allowed, so both are denied.
const seatbeltPreamble = `(version 1)
(allow default)
(deny appleevent-send lsopen job-creation file-mount file-unmount user-preference-write)
(deny signal process-info-pidinfo mach-priv-task-port)
(allow signal (target same-sandbox))
(allow process-info-pidinfo (target same-sandbox))
(allow mach-priv-task-port (target same-sandbox))
(deny sysctl-read (sysctl-name-regex #"procargs"))
(deny mach-lookup)
(deny file-write*)
(allow file-write*
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper")
  (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$") (regex #"^/private/var/folders/[^/]+/[^/]+/C/mds(/|$)"))
`

// These are the Mach services that a process may use. Each name follows "com.apple.".
const (
	// baseServices give user names, logging, preferences, fonts, file events and the per-user folders.
	baseServices = `system.opendirectoryd.libinfo system.opendirectoryd.membership system.notification_center system.logger logd
		diagnosticd cfprefsd.daemon cfprefsd.agent fonts FontObjectsServer FSEvents bsd.dirhelper PowerManagement.control`
	// networkServices look up hosts and check certificates. They make requests of their own, so they need an open network.
	networkServices = `dnssd.service mDNSResponder mDNSResponderHelper networkd ocspd trustd trustd.agent
		SystemConfiguration.configd SystemConfiguration.DNSConfiguration`
	// securityServer holds the user's trust settings for certificates. It also decrypts what is in a keychain's file.
	securityServer = "SecurityServer"
	// keychainServices serve the keychain that has no file of its own, and ask the user for permission.
	keychainServices = "securityd.xpc secd security.agent"
)

// mktempPaths matches what mktemp makes on macOS, where it uses the per-user folder whatever TMPDIR says. The rest of that
// folder stays read-only, because other programs keep caches and updates there. Seatbelt may not know {n}.
var mktempPaths = `^/private/var/folders/[^/]+/[^/]+/T/[^/.]+(\.X+)?\.` +
	strings.Repeat("[A-Za-z0-9]", 8) + `([A-Za-z0-9][A-Za-z0-9])?(/|$)`

// profileWriter builds the text of a profile.
type profileWriter struct {
	strings.Builder
	written map[string]bool
}

// rule adds a rule once, with value as a quoted string.
func (w *profileWriter) rule(format, value string) {
	text := fmt.Sprintf(format+"\n", `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value)+`"`)
	if !w.written[text] {
		w.written[text] = true
		w.WriteString(text)
	}
}

func (r *resolvedPolicy) seatbeltProfile() string {
	if home := r.home(); r.opensKeychain() && home != "" {
		r.allow(filepath.Join(home, keychainFolder), writable)                                 // a CLI renews its login there
		r.allow(filepath.Join(home, "Library/Preferences/com.apple.security.plist"), readable) // the list of keychains
	}
	w := &profileWriter{written: map[string]bool{}}
	w.WriteString(seatbeltPreamble)
	r.writeServices(w)
	r.writeMktemp(w)
	r.writeFiles(w)
	r.writeNetwork(w)
	return w.String()
}

func (p Policy) opensKeychain() bool { return p.Keychain && !p.NoNetwork }

// sharesNothing reports whether the process must leave nothing where a process of another run could read it.
func (p Policy) sharesNothing() bool { return p.NoNetwork && !p.HostLoopback }

func (r *resolvedPolicy) writeServices(w *profileWriter) {
	services := []string{baseServices}
	if !r.NoNetwork {
		services = append(services, networkServices)
	}
	if r.opensKeychain() || r.TrustSettings && !r.NoNetwork {
		services = append(services, securityServer)
	}
	if r.opensKeychain() {
		services = append(services, keychainServices)
	}
	for name := range strings.FieldsSeq(strings.Join(services, " ")) {
		w.rule("(allow mach-lookup (global-name %s))", "com.apple."+name)
	}
}

func (r *resolvedPolicy) writeMktemp(w *profileWriter) {
	if r.sharesNothing() {
		return
	}
	fmt.Fprintf(w, "(allow file-write* (regex #\"%s\"))\n", mktempPaths)
	// The project or the home folder may itself be in a folder that mktemp made. Renaming that would escape every rule.
	pattern := regexp.MustCompile(mktempPaths)
	for _, path := range r.paths() {
		if made := pattern.FindString(path); made != "" {
			w.rule("(deny file-write* (subpath %s))", filepath.Clean(made))
		}
	}
}

// writeFiles denies only the data of hidden files, because resolving a path reads the metadata of each folder above it.
func (r *resolvedPolicy) writeFiles(w *profileWriter) {
	guarded := r.protectedSettings()
	for _, path := range r.paths()[1:] {
		access, above := r.byPath[path], r.accessAt(filepath.Dir(path))
		switch {
		case access == hidden && above != hidden:
			w.rule("(deny file-read-data file-write* (subpath %s))", path)
		case access == readable:
			w.rule("(allow file-read-data (subpath %[1]s))\n(deny file-write* (subpath %[1]s))", path)
		case access == writable:
			w.rule("(allow file-read-data file-write* (subpath %s))", path)
		}
		if access != writable && above == writable {
			guarded = append(guarded, path)
		}
	}
	for _, path := range r.protectedSettings() {
		w.rule("(deny file-write* (subpath %s))", path)
	}
	for _, path := range guarded {
		for dir := filepath.Dir(path); dir != "/" && r.accessAt(dir) == writable; dir = filepath.Dir(dir) {
			w.rule("(deny file-write-unlink (literal %s))", dir) // otherwise the whole folder could be renamed or replaced
		}
	}
	// Bun, which some CLIs are built with, stops if it cannot open each folder above the one in which it starts.
	if r.Dir != "" {
		for dir := filepath.Dir(RealPath(r.Dir)); dir != "/"; dir = filepath.Dir(dir) {
			if r.accessAt(dir) == hidden && !tree.IsBeneath(dir, RealPath(r.Project)) {
				w.rule("(allow file-read-data (literal %s))", dir)
			}
		}
	}
}

func (r *resolvedPolicy) writeNetwork(w *profileWriter) {
	if r.NoNetwork {
		w.WriteString("(deny network-outbound network-inbound)\n")
		if _, port, err := net.SplitHostPort(r.Forward); err == nil {
			w.rule("(allow network-outbound (remote tcp %s))", "localhost:"+port)
		}
	} else {
		w.WriteString("(deny network-outbound (remote unix-socket))\n")
		w.rule("(allow network-outbound (remote unix-socket (path-literal %s)))", "/private/var/run/mDNSResponder")
	}
	if r.NoNetwork && r.HostLoopback {
		// The last rule must name the remote end. Every connection has a local end, so that would open the whole network.
		w.rule("(allow network-bind (local ip %s))", "*:*")
		w.rule("(allow network-inbound (local ip %s))", "localhost:*")
		w.rule("(allow network-outbound (remote ip %s))", "localhost:*")
	}
	if r.Scratch != "" {
		w.rule("(allow network-outbound network-inbound (subpath %s))", RealPath(r.Scratch))
	}
}

var (
	socketRefused = regexp.MustCompile(`(?i)\b(listen|bind|connect|socket|dial).*(EPERM|operation not permitted)|` +
		`(?s:\.(bind|connect)\(.{0,200}operation not permitted)`)
	mktempRefused = regexp.MustCompile(`mktemp: .*Operation not permitted`)
)

// SeatbeltLimitIn returns the limit of Seatbelt that the output of a failed process shows, or "" if it shows none.
func (p Policy) SeatbeltLimitIn(output string) string {
	switch {
	case p.Level != Seatbelt || !p.sharesNothing():
		return ""
	case socketRefused.MatchString(output):
		return "macOS has no private loopback, so in a local-only run a test cannot start or reach a server; on Linux it can"
	case mktempRefused.MatchString(output):
		return `on macOS mktemp uses a folder that other runs can read, so a local-only run closes it; use mktemp "$TMPDIR/name.XXXXXX"`
	}
	return ""
}
