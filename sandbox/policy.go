package sandbox

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"conduct/internal/tree"
)

// Policy says what a process may read, write and reach. Except for the paths named here, the disk is readable and not
// writable. Where paths nest, the deepest rule wins, so Read and Write can allow a path inside a hidden folder. Paths
// are absolute, may pass through links, and need not exist.
type Policy struct {
	Level Level

	// Dir is the copy or a throwaway copy. The process starts there.
	Dir         string
	DirWritable bool
	// Project is the real project, which is hidden. Under bubblewrap Dir is mounted in its place.
	Project string

	// Home is the folder whose well-known secrets are hidden. By default it is the user's.
	Home string
	// CloseHome hides the rest of Home too, except the programs, toolchains and downloaded packages that the process needs.
	// Set it for every command or code that a model wrote.
	CloseHome bool
	// MoveHome lets the levels that cannot empty a closed home folder set HOME to a new one in Scratch, with links to what is open.
	// No other process may be using Scratch.
	MoveHome bool
	// Needs stay readable in a closed home folder, unless another rule hides them. So do the files in Helpers, with the
	// installations that they belong to.
	Needs, Helpers []string
	// Open is what the user has made readable, even a well-known secret. It opens nothing in Project or Hide.
	Open []string
	// Untrusted are values that a project may have chosen. An argument or a variable with such a value opens no file.
	Untrusted []string
	// Write and Read are allowed even inside a hidden folder. A path that is both in Hide and in one of them is
	// allowed.
	Write, Read []string
	// Hide adds to the user's well-known secrets, such as ~/.ssh, which are always hidden.
	Hide []string
	// Settings are inside Write but must not change. If the level cannot prevent a change, it is reported in
	// [Exit.Tampered].
	Settings []string
	// Under bubblewrap, each Private path is replaced by a copy of the file or by an empty folder, which is discarded
	// after the call. At other levels the rules above apply to them. A missing path here or in Settings is treated as a
	// file if its name has an extension.
	Private []string
	// Scratch is the call's own writable temporary folder, and its TMPDIR.
	Scratch string
	// ScratchAtTmp mounts Scratch at /tmp, which gives the process a short TMPDIR. It needs bubblewrap.
	ScratchAtTmp bool
	// Overlays need a level that [Level.CanMount] them.
	Overlays []Overlay
	// Env is added to the environment of the process, for example to tell a throwaway copy's tools where their caches
	// are.
	Env []string

	// NoNetwork leaves the process only its own loopback interface, at a level that [Level.ClosesNetwork].
	NoNetwork bool
	// Forward is a loopback host:port that stays reachable despite NoNetwork.
	Forward string
	// HostLoopback is for Seatbelt, which has no private loopback interface. It opens the host's in spite of NoNetwork, and
	// with it the folder of mktemp. Other runs share both, so a local-only run must not set it.
	HostLoopback bool
	// Keychain opens the user's keychain on macOS, and TrustSettings only the service that some programs ask about
	// certificates. NoNetwork closes both.
	Keychain, TrustSettings bool
	// Keyring opens the user's keyring on Linux, through [BusFilter]. NoNetwork closes it.
	Keyring bool
	// SessionBus allows the desktop's whole session bus, through which the process can leave the sandbox.
	SessionBus bool

	// keyringSocket is where the filter of a running process listens.
	keyringSocket string
}

// WorkDir is where the process sees Dir.
func (p Policy) WorkDir() string {
	if p.mountsAtProject() {
		return p.Project
	}
	return p.Dir
}

// mountsAtProject reports whether Dir is mounted at the project's path. It is not if the project contains the home
// folder, because the copy cannot replace that.
func (p Policy) mountsAtProject() bool {
	if p.Level != Bubblewrap || p.Dir == "" || p.Project == "" {
		return false
	}
	return !tree.IsBeneath(RealPath(p.home()), RealPath(p.Project))
}

// tmpDir is where the process sees Scratch.
func (p Policy) tmpDir() string {
	if p.ScratchAtTmp && p.Level == Bubblewrap && RealPath(p.Project) != RealPath("/tmp") {
		return "/tmp"
	}
	return p.Scratch
}

func (p Policy) home() string { return cmp.Or(p.Home, os.Getenv("HOME")) }

const busVariable = "DBUS_SESSION_BUS_ADDRESS"

// nameServices are the sockets that look up host and user names. A process that has the network may use them.
var nameServices = []string{"/run/systemd/resolve", "/run/systemd/userdb", "/run/nscd", "/var/lib/sss/pipes"}

// allowedSockets returns the host's sockets, and folders of them, that the policy allows.
func (p Policy) allowedSockets() []string {
	var paths []string
	if !p.NoNetwork {
		paths = append(paths, nameServices...)
	}
	if p.keyringSocket != "" {
		paths = append(paths, p.keyringSocket)
	}
	if !p.SessionBus {
		return paths
	}
	for part := range strings.FieldsFuncSeq(BusAddress(os.Getenv), func(c rune) bool { return c == ',' || c == ';' }) {
		if escaped, ok := strings.CutPrefix(strings.TrimPrefix(part, "unix:"), "path="); ok {
			if path, err := url.PathUnescape(escaped); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
