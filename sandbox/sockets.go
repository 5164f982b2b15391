package sandbox

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

const busVariable = "DBUS_SESSION_BUS_ADDRESS"

// nameServices answer for host and user names. They stay open to a process that has the network.
var nameServices = []string{"/run/systemd/resolve", "/run/systemd/userdb", "/run/nscd", "/var/lib/sss/pipes"}

// openSockets returns the host's sockets, and folders of them, that the policy leaves open.
func (p Policy) openSockets() []string {
	var paths []string
	if !p.NoNetwork {
		paths = append(paths, nameServices...)
	}
	if !p.SessionBus {
		return paths
	}
	address := os.Getenv(busVariable)
	if runtimeDir := os.Getenv("XDG_RUNTIME_DIR"); address == "" && runtimeDir != "" {
		return append(paths, filepath.Join(runtimeDir, "bus"))
	}
	for part := range strings.FieldsFuncSeq(address, func(c rune) bool { return c == ',' || c == ';' }) {
		if escaped, ok := strings.CutPrefix(strings.TrimPrefix(part, "unix:"), "path="); ok {
			if path, err := url.PathUnescape(escaped); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
