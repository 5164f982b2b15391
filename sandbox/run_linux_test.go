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

	"github.com/gofrs/flock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"conduct/internal/tree"
)

func needLandlock(t *testing.T, version int) {
	if have, _ := ll.LandlockGetABIVersion(); have < version {
		t.Skipf("this kernel has Landlock %d, and the guarantee is made from %d on", have, version)
	}
}

// wrapBwrap sets PATH to a bwrap that runs a shell line and then the real bwrap.
func (s *scenario) wrapBwrap(line string) {
	bwrap, _ := exec.LookPath("bwrap")
	s.write(s.root+"/bin/bwrap", fmt.Sprintf("#!/bin/sh\n%s\nexec %s \"$@\"\n", line, bwrap))
	s.Setenv("PATH", s.root+"/bin")
}

func TestTheRebuiltHomeIsReadOnlyAndHidesSecrets(t *testing.T) {
	s := newScenario(t, Bubblewrap, defaultLayout)
	for i := range 150 {
		s.write(fmt.Sprintf("%s/entry%d/file", s.home, i), "there")
	}
	// A setuid bwrap refuses this capability, and the sandbox must not need it.
	s.wrapBwrap(`case "$*" in *CAP_SYS_ADMIN*) echo "bwrap: --cap-add is refused" >&2; exit 1; esac`)
	s.wantOutput("there", "cat", s.home+"/entry149/file")
	s.can(TryRead, s.home+"/notes", s.home+"/entry0/file")
	s.cannot(TryWrite, s.home+"/notes", s.home+"/entry0/file", s.home+"/entry0/new", s.home+"/new")
	s.wantOutput("", "sh", "-c", `for root in "" /proc/1/root /proc/1/task/*/root; do cat $root$HOME/.ssh/id; done 2>/dev/null`)
	// A CLI may create a mount namespace of its own, and cannot unmount the rebuilt home there either.
	s.wantOutput("", "sh", "-c", `unshare -Uc --keep-caps -m sh -c 'umount -l ~; cat ~/.ssh/id' 2>/dev/null`)
	s.wantOutput("", "sh", "-c", `grep -E '^Cap(Prm|Amb)' /proc/self/status | grep -v '[[:space:]]0*[02]$'`)
}

func TestTheMainThreadIsNeverConfined(t *testing.T) {
	for range 100 {
		_ = onDisposableThread(func() error {
			if isMainThread() {
				t.Error("called on the main thread")
			}
			return nil
		})
	}
}

func TestNoDaemonOutlivesItsCall(t *testing.T) {
	for name, rest := range map[string]string{"exit": "", "cancel": "echo; sleep 600"} {
		t.Run(name, func(t *testing.T) {
			atLevels(t, Levels(), func(t *testing.T, s *scenario) {
				// The daemon leaves the session, ignores SIGTERM and holds stdout and a lock.
				line := `trap '' TERM; exec 9>$TMPDIR/lock; flock 9 && (setsid sleep 600 &) && touch $TMPDIR/forked; ` + rest
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				_, err := Run(ctx, s.Policy, Process{Argv: []string{"sh", "-c", line}, Stdout: &onFirstWrite{do: cancel}})
				if free, _ := flock.New(s.Scratch + "/lock").TryLock(); !free || !tree.Exists(s.Scratch+"/forked") {
					t.Errorf("the daemon still runs, or never started (%v)", err)
				}
			})
		})
	}
}

func TestOtherProcessesAreOutOfReach(t *testing.T) {
	atLevels(t, kernelLevels, func(t *testing.T, s *scenario) {
		peer := exec.Command("sleep", "600")
		peer.Env = []string{"KEY=canary"}
		peer.Dir = s.work + "/peer"
		if err := peer.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_ = peer.Process.Kill()
			_ = peer.Wait()
		})
		proc := fmt.Sprint("/proc/", peer.Process.Pid)
		s.can(TryRead, "/proc/self/environ")
		s.cannot(TryRead, proc+"/environ", proc+"/cwd/prompt", proc+"/root"+s.Project+"/.env")
		s.wantOutput("", "sh", "-c", `readlink /proc/$PPID/fd/3`)
		if s.Level == Landlock {
			needLandlock(t, 6)
		}
		if _, exit := s.run("sh", "-c", fmt.Sprint("kill -0 ", peer.Process.Pid)); exit.Code == 0 {
			t.Error("a peer can be signalled")
		}
	})
}

func TestRootKeepsNoCapabilityToEscape(t *testing.T) {
	atLevels(t, kernelLevels, func(t *testing.T, s *scenario) {
		out, _ := s.run("grep", "CapPrm", "/proc/self/status")
		var held uint64
		if _, err := fmt.Sscanf(out, "CapPrm: %x", &held); err != nil || held&^(1<<unix.CAP_DAC_OVERRIDE) != 0 {
			t.Errorf("%s (%v)", out, err)
		}
	})
}

func TestInheritedFilesAreNotPassedOn(t *testing.T) {
	atLevels(t, Levels(), func(t *testing.T, s *scenario) {
		fd, err := unix.Open(s.Project+"/.env", unix.O_RDONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer unix.Close(fd)
		s.wantOutput("0\n1\n2\n3", "ls", "/proc/self/fd") // the fourth is ls's own
	})
}

func TestHostSocketsAreBlockedExceptAnAllowedBus(t *testing.T) {
	atLevels(t, kernelLevels, func(t *testing.T, s *scenario) {
		if s.Level == Landlock {
			needLandlock(t, 9)
		}
		runtimeDir := filepath.Dir(s.write(s.root+"/run/file", ""))
		bus := runtimeDir + "/bus"
		others := []string{runtimeDir + "/agent", s.root + "/docker", s.home + "/.own/daemon"}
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

func TestASocketThatDisappearsDoesNotFailTheCall(t *testing.T) {
	s := newScenario(t, Bubblewrap, defaultLayout)
	temporary := s.root + "/temporary"
	mine := s.home + "/.own/temporary"
	lasting := s.root + "/lasting"
	for _, path := range []string{temporary, mine, lasting} {
		listen(t, "unix", path)
	}
	// This bwrap removes a socket after it was listed: on the first launch one, on the second the other.
	s.wrapBwrap(fmt.Sprintf("/bin/rm %s 2>/dev/null || /bin/rm -f %s", temporary, mine))
	var out strings.Builder
	process := Process{
		Argv:  []string{"sh", "-c", "cat; test -S " + lasting + " || echo covered"},
		Stdin: strings.NewReader("prompt "), Stdout: &out, Stderr: &out,
	}
	if _, err := Run(t.Context(), s.Policy, process); err != nil || out.String() != "prompt covered\n" || tree.Exists(mine) {
		t.Errorf("%v, printed %q, left a file: %v", err, &out, tree.Exists(mine))
	}
}

func TestNamesResolveThroughALinkIntoAReplacedFolder(t *testing.T) {
	s := newScenario(t, Bubblewrap, defaultLayout)
	runtimeDir := filepath.Dir(s.write(s.root+"/run/private", "decoy"))
	t.Setenv("XDG_RUNTIME_DIR", runtimeDir)
	s.write(runtimeDir+"/resolve/stub.conf", "nameserver")
	s.link(runtimeDir+"/current.conf", "resolve/stub.conf")
	original := resolvConf
	t.Cleanup(func() { resolvConf = original })
	resolvConf = s.link(s.root+"/etc/resolv.conf", "../run/current.conf")
	s.can(TryRead, resolvConf)
	s.cannot(TryRead, runtimeDir+"/private")
}

func TestOlderLandlockStillConfines(t *testing.T) {
	all := landlockVersions
	t.Cleanup(func() { landlockVersions = all })
	for _, version := range []int{1, 2, 3, 5} {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			landlockVersions = all[:version]
			s := newScenario(t, Landlock, defaultLayout)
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
	s := newScenario(t, CopyOnly, defaultLayout)
	self, _ := os.Executable()
	binary, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(s.root, 0o755); err != nil {
		t.Fatal(err)
	}
	tests := "RebuiltHome|PolicyHolds|AppearsDuring|SettingsAre|Private|Forward|OtherProcesses|HostSockets|TheStreams|WhereverItIs"
	cmd := exec.Command(s.write(s.root+"/sandbox.test", string(binary)), "-test.v", "-test.run", tests)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Errorf("%v\n%s", err, out)
	}
}
