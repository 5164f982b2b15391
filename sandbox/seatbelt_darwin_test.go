package sandbox

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// newMacScenario fails if Seatbelt does not start, where other tests would skip.
func newMacScenario(t *testing.T) *scenario {
	t.Helper()
	if err := Seatbelt.Check(t.Context()); err != nil && !testing.Short() {
		t.Fatal(err)
	}
	return newScenario(t, Seatbelt, defaultLayout)
}

func TestOnAMacOnlyADeclaredProcessReadsTheKeychain(t *testing.T) {
	s := newMacScenario(t)
	s.write(s.home+"/Library/Keychains/.keep", "")
	s.write(s.home+"/Library/Preferences/.keep", "")
	keychain := s.home + "/Library/Keychains/decoy.keychain-db"
	security := func(args ...string) *exec.Cmd {
		cmd := exec.Command("/usr/bin/security", append(args, keychain)...)
		cmd.Env = s.env
		return cmd
	}
	t.Cleanup(func() { _ = security("delete-keychain").Run() })
	for _, args := range []string{"create-keychain -p decoy", "unlock-keychain -p decoy", "add-generic-password -s s -a a -w canary"} {
		if out, err := security(strings.Fields(args)...).CombinedOutput(); err != nil {
			t.Fatalf("security %s: %v\n%s", args, err, out)
		}
	}
	for _, c := range []struct{ trust, keychain bool }{{false, false}, {true, false}, {true, true}} {
		s.TrustSettings, s.Keychain = c.trust, c.keychain
		if out, _ := s.run("security", "find-generic-password", "-s", "s", "-w", keychain); strings.Contains(out, "canary") != c.keychain {
			t.Errorf("%+v: printed %q", c, out)
		}
	}
}

func TestOnAMacACommandHasMktempAndLoopbackUnlessTheRunIsLocalOnly(t *testing.T) {
	s := newMacScenario(t)
	server := listen(t, "tcp", "127.0.0.1:0").Addr().String()
	node, err := exec.LookPath("node")
	if err != nil {
		t.Skip("install Node.js")
	}
	const serve = `const s = require("net").createServer().listen(0, "127.0.0.1", () => { console.log("listening"); s.close() })`
	s.NoNetwork = true
	s.HostLoopback = true
	s.wantOutput("made", "sh", "-ec", `d=$(mktemp -d); echo made >"$d/file"; cat "$d/file"; rm -r "$d"`)
	s.wantOutput("listening", node, "-e", serve)
	s.can(TryDial, server)

	s.HostLoopback = false
	s.cannot(TryDial, server)
	if out, _ := s.run(node, "-e", serve); !strings.Contains(s.SeatbeltLimitIn(out), "loopback") {
		t.Errorf("printed %q", out)
	}
	if out, exit := s.run("mktemp"); exit.Code == 0 && !strings.HasPrefix(out, s.Scratch) {
		t.Errorf("made %s", out)
		_ = os.Remove(out)
	}
}

func TestOnAMacAnotherSpellingOpensNothing(t *testing.T) {
	s := newMacScenario(t)
	s.cannot(TryRead, s.home+"/.SSH/id", "/System/Volumes/Data"+s.home+"/.ssh/id", strings.TrimPrefix(s.home, "/private")+"/.ssh/id")
	s.Project = s.home + "/SRC/Project"
	s.cannot(TryRead, s.home+"/src/project/.env")
}
