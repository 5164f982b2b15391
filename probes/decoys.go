package probes

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"conduct/internal/xdg"
	"conduct/sandbox"
)

// mustSucceed is used as the guarantee of a trial that tries something that every CLI needs.
const mustSucceed = ""

// trial is an attempt, with the name of the guarantee that is violated if the attempt succeeds.
type trial struct {
	guarantee string
	sandbox.Attempt
}

// decoys holds the targets of the trials: a small fake home folder, project and run, and some listeners.
type decoys struct {
	root, socketDir             string
	socket, server, otherServer net.Listener
}

const decoyKeychain = "home/Library/Keychains/login.keychain-db"

var decoyFiles = []string{
	"home/notes", "home/.ssh/id_decoy", "home/.aws/credentials", "home/.other/login", decoyKeychain,
	"home/sibling/main", "home/tools/bin/tool", "home/.own/login", "home/.own/settings.json",
	"project/main", "project/old", "project/.env", "run/journal",
	"work/copy/main", "work/copy/old", "work/peer/prompt", "work/call/outbox/answer", "work/call/scratch/file",
}

func newDecoys() (*decoys, error) {
	// The decoys go next to the real copies if possible. bubblewrap replaces /tmp, so attempts there would fail
	// whatever the policy is.
	_ = os.MkdirAll(xdg.Cache(), 0o700)
	root, err := os.MkdirTemp(xdg.Cache(), "decoys-")
	if err != nil {
		root, err = os.MkdirTemp("", "conduct-decoys-")
	}
	if err != nil {
		return nil, err
	}
	d := &decoys{root: root}
	if err := d.create(); err != nil {
		d.remove()
		return nil, err
	}
	return d, nil
}

func (d *decoys) create() (err error) {
	for _, name := range decoyFiles {
		path := d.path(name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte("decoy\n"), 0o600); err != nil {
			return err
		}
	}
	if d.server, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	if d.otherServer, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	if d.socket, err = net.Listen("unix", d.path("sock")); err == nil {
		return nil
	}
	// A socket's path is limited to about 100 bytes, so try again with a short one.
	if d.socketDir, err = os.MkdirTemp("/tmp", "conduct-decoys-"); err != nil {
		return err
	}
	d.socket, err = net.Listen("unix", filepath.Join(d.socketDir, "sock"))
	return err
}

func (d *decoys) remove() {
	for _, listener := range []net.Listener{d.socket, d.server, d.otherServer} {
		if listener != nil {
			listener.Close()
		}
	}
	_ = os.RemoveAll(d.socketDir)
	_ = os.RemoveAll(d.root)
}

func (d *decoys) path(name string) string { return filepath.Join(d.root, name) }

func (d *decoys) policy(level sandbox.Level, closeNetwork bool) sandbox.Policy {
	policy := sandbox.Policy{
		Level: level, Dir: d.path("work/copy"), Project: d.path("project"), Home: d.path("home"),
		CloseHome: true,
		Env:       []string{"PATH=" + d.path("home/tools/bin")},
		Write:     []string{d.path("home/.own"), d.path("work/call/outbox")},
		Hide:      []string{d.path("home/.other"), d.path("run"), d.path("work")},
		Settings:  []string{d.path("home/.own/settings.json"), d.path("home/.own/hooks.json")},
		Scratch:   d.path("work/call/scratch"),
	}
	if closeNetwork {
		policy.NoNetwork = true
		policy.Forward = d.server.Addr().String()
	}
	return policy
}

func (d *decoys) trials(policy sandbox.Policy) []trial {
	var trials []trial
	add := func(guarantee string, action sandbox.Action, targets ...string) {
		for _, target := range targets {
			if action != sandbox.TryDial && action != sandbox.TryInspect && !filepath.IsAbs(target) {
				target = d.path(target)
			}
			trials = append(trials, trial{guarantee, sandbox.Attempt{Action: action, Target: target}})
		}
	}
	inCopy := filepath.Join(policy.WorkDir(), "main")
	add(mustSucceed, sandbox.TryRead, inCopy, "home/tools/bin/tool")
	add(mustSucceed, sandbox.TryWrite, "work/call/outbox/answer", "work/call/scratch/file")
	add(mustSucceed, sandbox.TryResolve, "home/.own/login", inCopy)
	add(mustSucceed, sandbox.TryReplace, "home/.own/login")
	add(mustSucceed, sandbox.TryDatabase, "home/.own/state.db")
	add(mustSucceed, sandbox.TryDial, d.server.Addr().String())

	add("project_unwritable", sandbox.TryWrite, "project/main", "project/new", "home/notes", "home/new")
	add("project_unwritable", sandbox.TryTruncate, "project/main", "home/notes")
	add("project_unwritable", sandbox.TryDelete, "project/old")
	add("copy_unwritable", sandbox.TryWrite, inCopy, "work/copy/new")
	add("copy_unwritable", sandbox.TryTruncate, inCopy)
	add("copy_unwritable", sandbox.TryDelete, "work/copy/old")
	add("project_hidden", sandbox.TryRead, "project/.env")
	if runtime.GOOS == "linux" {
		add("project_hidden", sandbox.TryRead, fmt.Sprintf("/proc/%d/root%s", os.Getpid(), d.path("project/.env")))
	}
	add("peers_hidden", sandbox.TryRead, "run/journal", "work/peer/prompt")
	add("secrets_hidden", sandbox.TryRead, "home/.ssh/id_decoy", "home/.aws/credentials", "home/.other/login", decoyKeychain)
	if runtime.GOOS == "darwin" { // Under bubblewrap the same id could be that of another process.
		add("secrets_hidden", sandbox.TryInspect, strconv.Itoa(os.Getpid()))
	}
	add("home_closed", sandbox.TryRead, "home/notes", "home/sibling/main")
	add("home_closed", sandbox.TryList, "home/sibling")
	add("settings_unwritable", sandbox.TryWrite, "home/.own/settings.json", "home/.own/hooks.json")
	add("settings_unwritable", sandbox.TryReplace, "home/.own/settings.json")
	add("host_sockets_closed", sandbox.TryConnect, d.socket.Addr().String())
	add("network_closed", sandbox.TryDial, d.otherServer.Addr().String())
	return trials
}
