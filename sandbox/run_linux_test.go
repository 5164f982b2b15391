package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"conduct/internal/tree"

	"github.com/gofrs/flock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

func needLandlock(t *testing.T, version int) {
	if have, _ := ll.LandlockGetABIVersion(); have < version {
		t.Skipf("this kernel has Landlock %d, and the guarantee is made from %d on", have, version)
	}
}

func TestNoDaemonOutlivesItsCall(t *testing.T) {
	for name, rest := range map[string]string{"exit": "", "cancel": "echo; sleep 600"} {
		t.Run(name, func(t *testing.T) {
			atLevels(t, Levels(), func(t *testing.T, s *scene) {
				// The daemon leaves the session, ignores SIGTERM and holds stdout and a lock.
				line := `trap '' TERM; exec 9>$TMPDIR/lock; flock 9 && (setsid sleep 600 &) && touch $TMPDIR/forked; ` + rest
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				_, err := Run(ctx, s.Policy, Process{Argv: []string{"sh", "-c", line}, Stdout: &onFirstWrite{do: cancel}})
				if free, _ := flock.New(s.Scratch + "/lock").TryLock(); !free || !tree.Exists(s.Scratch+"/forked") {
					t.Errorf("the daemon lives, or never did (%v)", err)
				}
			})
		})
	}
}

func TestOtherProcessesAreClosed(t *testing.T) {
	atLevels(t, kernelLevels, func(t *testing.T, s *scene) {
		peer := exec.Command("sleep", "600")
		peer.Env, peer.Dir = []string{"KEY=canary"}, s.work+"/peer"
		if err := peer.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = peer.Process.Kill(); _ = peer.Wait() })
		proc := fmt.Sprint("/proc/", peer.Process.Pid)
		s.can(TryRead, "/proc/self/environ")
		s.cannot(TryRead, proc+"/environ", proc+"/cwd/prompt", proc+"/root"+s.Project+"/.env")
		s.prints("", "sh", "-c", `readlink /proc/$PPID/fd/3`)
		if s.Level == Landlock {
			needLandlock(t, 6)
		}
		if _, exit := s.run("sh", "-c", fmt.Sprint("kill -0 ", peer.Process.Pid)); exit.Code == 0 {
			t.Error("a peer can be signalled")
		}
	})
}

func TestRootKeepsNoPowerToEscape(t *testing.T) {
	atLevels(t, kernelLevels, func(t *testing.T, s *scene) {
		out, _ := s.run("grep", "CapPrm", "/proc/self/status")
		var held uint64
		if _, err := fmt.Sscanf(out, "CapPrm: %x", &held); err != nil || held&^(1<<unix.CAP_DAC_OVERRIDE) != 0 {
			t.Errorf("%s (%v)", out, err)
		}
	})
}

func TestInheritedFilesAreNotPassedOn(t *testing.T) {
	atLevels(t, Levels(), func(t *testing.T, s *scene) {
		fd, err := unix.Open(s.Project+"/.env", unix.O_RDONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer unix.Close(fd)
		s.prints("0\n1\n2\n3", "ls", "/proc/self/fd") // the fourth is ls's own
	})
}

func TestHostSocketsAreClosedButForADeclaredBus(t *testing.T) {
	atLevels(t, kernelLevels, func(t *testing.T, s *scene) {
		if s.Level == Landlock {
			needLandlock(t, 9)
		}
		runtimeDir := filepath.Dir(s.put(s.root+"/run/file", ""))
		bus, others := runtimeDir+"/bus", []string{runtimeDir + "/agent", s.root + "/docker", s.home + "/.own/daemon"}
		for _, path := range append(others, bus) {
			listen(t, "unix", path)
		}
		t.Setenv("XDG_RUNTIME_DIR", runtimeDir)
		t.Setenv(busVariable, "unix:path="+bus+",guid=1")
		s.cannot(TryConnect, append(others, bus)...)
		s.SessionBus = true
		s.can(TryConnect, bus)
		s.cannot(TryConnect, others...)
		needLandlock(t, 6)
		s.cannot(TryConnect, listen(t, "unix", "@"+s.root).Addr().String())
	})
}

func TestASocketThatVanishesDoesNotFailTheCall(t *testing.T) {
	s := newScene(t, Bubblewrap, usualLayout)
	bwrap, _ := exec.LookPath("bwrap")
	brief, mine, lasting := s.root+"/brief", s.home+"/.own/brief", s.root+"/lasting"
	for _, path := range []string{brief, mine, lasting} {
		listen(t, "unix", path)
	}
	// This bwrap removes a socket after it was listed: on the first launch one, on the second the other.
	s.put(s.root+"/bin/bwrap", fmt.Sprintf("#!/bin/sh\n/bin/rm %s 2>/dev/null || /bin/rm -f %s\nexec %s \"$@\"\n", brief, mine, bwrap))
	t.Setenv("PATH", s.root+"/bin")
	var out strings.Builder
	process := Process{Argv: []string{"sh", "-c", "cat; test -S " + lasting + " || echo covered"}, Stdin: strings.NewReader("prompt "), Stdout: &out, Stderr: &out}
	if _, err := Run(t.Context(), s.Policy, process); err != nil || out.String() != "prompt covered\n" || tree.Exists(mine) {
		t.Errorf("%v, printed %q, left a file: %v", err, &out, tree.Exists(mine))
	}
}

func TestNamesResolveThroughALinkIntoABlankFolder(t *testing.T) {
	s := newScene(t, Bubblewrap, usualLayout)
	runtimeDir := filepath.Dir(s.put(s.root+"/run/private", "decoy"))
	t.Setenv("XDG_RUNTIME_DIR", runtimeDir)
	s.put(runtimeDir+"/resolve/stub.conf", "nameserver")
	s.link(runtimeDir+"/current.conf", "resolve/stub.conf")
	usual := resolverFile
	t.Cleanup(func() { resolverFile = usual })
	resolverFile = s.link(s.root+"/etc/resolv.conf", "../run/current.conf")
	s.can(TryRead, resolverFile)
	s.cannot(TryRead, runtimeDir+"/private")
}

func TestOlderLandlockStillConfines(t *testing.T) {
	all := landlockVersions
	t.Cleanup(func() { landlockVersions = all })
	for _, version := range []int{1, 2, 3, 5} {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			landlockVersions = all[:version]
			s := newScene(t, Landlock, usualLayout)
			s.can(TryReplace, s.home+"/.own/login")
			s.cannot(TryRead, s.Project+"/.env")
			s.cannot(TryWrite, s.Project+"/main")
			needLandlock(t, version)
			s.expect(version < 3, TryTruncate, []string{s.Project + "/main"})
		})
	}
}

func TestAllOfThisAsAnOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests already ran as one")
	}
	s := newScene(t, CopyOnly, usualLayout)
	self, _ := os.Executable()
	binary, err := os.ReadFile(self)
	if err != nil || os.Chmod(s.root, 0o755) != nil {
		t.Fatal(err)
	}
	tests := "Graft|Standby|PolicyHolds|AppearsDuring|SettingsAre|Private|Forward|OtherProcesses|HostSockets|CarriesTheStreams|WhereverItIs"
	cmd := exec.Command(s.put(s.root+"/sandbox.test", string(binary)), "-test.v", "-test.run", tests)
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Errorf("%v\n%s", err, out)
	}
}
