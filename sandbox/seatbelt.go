package sandbox

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"conduct/internal/tree"
)

// seatbelt runs the process, but not its supervisor, under sandbox-exec.
func (l *launch) seatbelt(r *resolvedPolicy) {
	const sandboxExec = "/usr/bin/sandbox-exec"
	if home := r.home(); home != "" && !r.NoNetwork {
		r.allow(filepath.Join(home, "Library/Keychains"), writable) // where a CLI refreshes its login
	}
	l.request.Argv = append([]string{sandboxExec, "-p", r.seatbeltProfile(), l.request.Path}, l.request.Argv[1:]...)
	l.request.Path = sandboxExec
}

// seatbeltPreamble allows everything by default, because a list of what CLIs need from macOS would soon be out of date.
// Of two rules for one operation, the later one wins. Only the data of hidden files is denied, because resolving a path
// reads the metadata of each folder above it.
const seatbeltPreamble = `(version 1)
(allow default)
(deny appleevent-send lsopen job-creation)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write*
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper")
  (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$") (regex #"^/private/var/folders/[^/]+/[^/]+/C/mds(/|$)"))
`

func (r *resolvedPolicy) seatbeltProfile() string {
	var profile strings.Builder
	profile.WriteString(seatbeltPreamble)
	rule := func(format, path string) {
		fmt.Fprintf(&profile, format+"\n", `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path)+`"`)
	}
	for _, path := range r.paths()[1:] {
		switch r.byPath[path] {
		case hidden:
			rule("(deny file-read-data file-write* (subpath %s))", path)
		case readable:
			rule("(allow file-read-data (subpath %[1]s))\n(deny file-write* (subpath %[1]s))", path)
		case writable:
			rule("(allow file-read-data file-write* (subpath %s))", path)
		}
	}
	for _, path := range r.protectedSettings() {
		rule("(deny file-write* (subpath %s))", path)
		for dir := filepath.Dir(path); tree.IsBeneath(dir, r.ruleFor(path)) && dir != "/"; dir = filepath.Dir(dir) {
			rule("(deny file-write-unlink (literal %s))", dir) // otherwise the whole folder could be replaced
		}
	}
	if r.NoNetwork {
		profile.WriteString("(deny network-outbound network-inbound)\n(deny mach-lookup (global-name \"com.apple.dnssd.service\"))\n")
		if _, port, err := net.SplitHostPort(r.Forward); err == nil {
			rule("(allow network-outbound (remote tcp %s))", "localhost:"+port)
		}
	} else {
		profile.WriteString("(deny network-outbound (remote unix-socket))\n")
		rule("(allow network-outbound (remote unix-socket (path-literal %s)))", "/private/var/run/mDNSResponder")
	}
	if r.Scratch != "" {
		rule("(allow network-outbound network-inbound (subpath %s))", RealPath(r.Scratch))
	}
	return profile.String()
}
