package sandbox

import (
	"io/fs"
	"os"
	"slices"
	"strings"
)

// needsAbstractSockets is true for a session bus that has no path, and so cannot be opened alone.
func (p Policy) needsAbstractSockets() bool {
	return p.SessionBus && strings.Contains(os.Getenv(busVariable), "abstract=")
}

// hostSockets returns the real paths of the sockets that are bound now. A read-only mount does not stop
// connect(2), so each must be covered.
func hostSockets() []string {
	table, _ := os.ReadFile("/proc/net/unix")
	paths := []string{os.Getenv("SSH_AUTH_SOCK"), strings.TrimPrefix(os.Getenv("DOCKER_HOST"), "unix://")}
	for line := range strings.Lines(string(table)) {
		if _, path, ok := strings.Cut(line, " /"); ok {
			paths = append(paths, "/"+strings.TrimSuffix(path, "\n"))
		}
	}
	slices.Sort(paths)
	var sockets []string
	for _, path := range slices.Compact(paths) {
		if info, err := os.Stat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
			sockets = append(sockets, RealPath(path))
		}
	}
	return sockets
}
