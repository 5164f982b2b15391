package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"
	"time"

	"conduct/internal/awake"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// Command is a shell line to run in a throwaway copy.
type Command struct {
	Line string
	// Env is added to [sandbox.BaseEnv], as NAME=value.
	Env []string
	// Network leaves the network open, unless the base policy closes it.
	Network bool
	// Timeout limits the command's time, without the time for which conduct is stopped. Zero means no limit.
	Timeout time.Duration
	// Output gets stdout and stderr, in the order written.
	Output io.Writer
}

// CommandResult is how a command ended.
type CommandResult struct {
	// Exit is never 0 for a command that timed out.
	Exit     int     `json:"exit"`
	TimedOut bool    `json:"timed_out"`
	Seconds  float64 `json:"seconds"`
}

// Command runs a confined command at the top of the throwaway copy. A command that fails or times out is a result and
// not an error. The error is for a cancelled ctx, or a shell that could not be started.
func (t *Throwaway) Command(ctx context.Context, base sandbox.Policy, c Command) (CommandResult, error) {
	policy := t.Policy(base)
	removeScratch, err := t.addScratch(&policy)
	if err != nil {
		return CommandResult{}, fmt.Errorf("making the command's temporary folder: %w", err)
	}
	defer removeScratch()
	c.setNetwork(&policy)
	policy.MoveHome = true
	policy.Overlays = nil
	for _, l := range t.layers {
		if l.overlay != nil {
			policy.Overlays = append(policy.Overlays, *l.overlay)
		}
	}
	// With CI set, test runners do not watch for changes, and do not store a missing snapshot and then pass.
	policy.Env = append(policy.Env, "CI=true")
	policy.Env = append(policy.Env, t.confinedToolEnv(policy)...)
	policy.Env = append(policy.Env, t.mavenEnv(policy)...)
	policy.Env = append(policy.Env, c.Env...)
	limited := ctx
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithCancel(ctx)
		defer cancel()
		stopTimer := awake.AfterFunc(c.Timeout, cancel)
		defer stopTimer()
	}
	process := sandbox.Process{Argv: []string{"/bin/sh", "-c", c.Line}, Env: sandbox.BaseEnv(), Stdout: c.Output, Stderr: c.Output}
	started := time.Now()
	exit, err := sandbox.Run(limited, policy, process)
	result := CommandResult{Exit: exit.Code, Seconds: time.Since(started).Seconds()}
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		const timeoutExit = 124 // the code that timeout(1) uses
		return CommandResult{Exit: timeoutExit, TimedOut: true, Seconds: result.Seconds}, nil
	}
	return result, err
}

// setNetwork adapts the run's policy, in which NoNetwork means that the run is local-only.
func (c Command) setNetwork(p *sandbox.Policy) {
	p.HostLoopback = !p.NoNetwork
	p.NoNetwork = p.NoNetwork || !c.Network
}

// ShortTempRoot is the folder of the commands' temporary folders at the levels that cannot mount one at /tmp.
func ShortTempRoot() string { return "/tmp/conduct-" + strconv.Itoa(os.Getuid()) }

// addScratch gives a command a TMPDIR with a short path, because the path of a socket has only about 100 bytes.
func (t *Throwaway) addScratch(p *sandbox.Policy) (remove func(), err error) {
	p.ScratchAtTmp = true
	if t.lastingScratch != "" {
		p.Scratch = t.lastingScratch
		return func() {}, nil
	}
	parent := t.side("")
	// A local-only run keeps its files in its own folder, which is removed even if conduct is killed.
	if p.Level != sandbox.Bubblewrap && !p.NoNetwork && makePrivateFolder(ShortTempRoot()) {
		parent = sandbox.RealPath(ShortTempRoot())
	}
	scratch, err := os.MkdirTemp(parent, "")
	p.Scratch = scratch
	if t.options.Lasting {
		t.lastingScratch = scratch
		return func() {}, err
	}
	return func() { _ = tree.Remove(scratch) }, err
}

// makePrivateFolder reports whether dir, which it makes if needed, is a folder that only this user can open.
func makePrivateFolder(dir string) bool {
	_ = os.Mkdir(dir, 0o700) // the check below covers every failure
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() || info.Mode().Perm() != 0o700 {
		return false
	}
	owner, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(owner.Uid) == os.Getuid()
}
