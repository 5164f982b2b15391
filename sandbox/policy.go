package sandbox

import (
	"cmp"
	"os"

	"conduct/internal/tree"
)

// Policy says what a process may read, write and reach. The disk is readable and unwritable but for the
// paths named here. Where paths nest, the deepest rule wins, so Read and Write open things inside a hidden
// folder. Paths are absolute, may pass through links, and need not exist.
type Policy struct {
	Level Level

	// Dir is the copy or a throwaway copy. The process starts there.
	Dir         string
	DirWritable bool
	// Project is the real project, which is hidden. Under bubblewrap Dir is mounted in its place.
	Project string

	// Home is the folder whose well-known secrets are hidden. By default it is the user's.
	Home string
	// Write and Read are opened even inside a hidden folder. A path in both Hide and one of them is open.
	Write, Read []string
	// Hide adds to the user's well-known secrets, such as ~/.ssh, which are always hidden.
	Hide []string
	// Settings lie inside Write yet must not change. Where the level cannot stop a change, it is reported
	// in [Exit.Tampered].
	Settings []string
	// Private paths are replaced, under bubblewrap, by a version that ends with the call: a copy of a
	// file, or an empty folder. Other levels leave them to the rules above. A missing path here or in
	// Settings is taken for a file if its name has an extension.
	Private []string
	// Scratch is the call's own writable temporary folder, and its TMPDIR.
	Scratch string
	// Env is set on top of the process's environment: where a throwaway copy's tools keep their caches.
	Env []string

	// NoNetwork leaves the process only a loopback of its own, where [Level.ClosesNetwork].
	NoNetwork bool
	// Forward is a loopback host:port that stays reachable despite NoNetwork.
	Forward string
	// SessionBus leaves the desktop's bus open, for a CLI that keeps its login in the keyring.
	SessionBus bool
}

// WorkDir is where the process sees Dir.
func (p Policy) WorkDir() string {
	if p.mountsAtProject() {
		return p.Project
	}
	return p.Dir
}

// mountsAtProject is false for a project that holds the home folder, which the copy cannot stand in for.
func (p Policy) mountsAtProject() bool {
	if p.Level != Bubblewrap || p.Dir == "" || p.Project == "" {
		return false
	}
	return !tree.IsBeneath(RealPath(p.home()), RealPath(p.Project))
}

func (p Policy) home() string { return cmp.Or(p.Home, os.Getenv("HOME")) }
