package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"conduct/internal/fault"
)

func TestRunReportsHowAProcessEnded(t *testing.T) {
	atLevels(t, Levels(), func(t *testing.T, s *scenario) {
		for line, want := range map[string]int{"exit 0": 0, "exit 7": 7, "kill -KILL $$": 137} {
			if _, exit := s.run("sh", "-c", line); exit.Code != want {
				t.Errorf("%s: code %d, want %d", line, exit.Code, want)
			}
		}
		if s.Level == Seatbelt {
			return // at this level the program that Run starts is sandbox-exec
		}
		for _, program := range []string{"no-such-program", s.write(s.home+"/broken", "#!/no/such/interpreter\n")} {
			if _, err := Run(t.Context(), s.Policy, Process{Argv: []string{program}}); !errors.Is(err, ErrStart) {
				t.Errorf("%s: %v", program, err)
			}
		}
	})
}

func TestRunConnectsTheStreams(t *testing.T) {
	atLevels(t, Levels(), func(t *testing.T, s *scenario) {
		input := strings.Repeat("line\n", 100_000)
		for line, tty := range map[string]bool{"test -t 1 && cat": true, "test ! -t 1 && cat >/dev/stdout": false} {
			var out bytes.Buffer
			process := Process{Argv: []string{"sh", "-c", line}, Stdin: strings.NewReader(input), Stdout: &out, TTY: tty}
			if _, err := Run(t.Context(), s.Policy, process); err != nil || out.String() != input {
				t.Errorf("%s: %v, %d of %d bytes", line, err, out.Len(), len(input))
			}
		}
		unread := Process{Argv: []string{"true"}, Stdin: strings.NewReader(input)}
		if _, err := Run(t.Context(), s.Policy, unread); err != nil {
			t.Errorf("unread input: %v", err)
		}
		_, closed := io.Pipe()
		closed.Close()
		if _, err := Run(t.Context(), s.Policy, Process{Argv: []string{"yes"}, Stdout: closed}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("a failing writer: %v", err)
		}
	})
}

func TestCancellingSendsTermFirst(t *testing.T) {
	atLevels(t, Levels(), func(t *testing.T, s *scenario) {
		ctx, cancel := context.WithCancel(t.Context())
		line := `trap 'exit 9' TERM; echo; while :; do sleep 1 & wait; done`
		exit, err := Run(ctx, s.Policy, Process{Argv: []string{"sh", "-c", line}, Stdout: &onFirstWrite{do: cancel}})
		if !errors.Is(err, context.Canceled) || exit.Code != 9 {
			t.Errorf("got %+v, %v", exit, err)
		}
	})
}

func TestTheEnvironmentHoldsOnlyWhatWasAsked(t *testing.T) {
	atLevels(t, kernelLevels, func(t *testing.T, s *scenario) {
		for _, name := range []string{"ACME_API_KEY", "CARGO_REGISTRY_TOKEN", "SSH_AUTH_SOCK", "https_proxy", busVariable, "LC_TIME"} {
			t.Setenv(name, "canary")
		}
		s.env = BaseEnv()
		s.wantOutput("LC_TIME=canary\nhttps_proxy=canary", "sh", "-c", "env | grep canary | LC_ALL=C sort")
		s.NoNetwork = true
		s.wantOutput("LC_TIME=canary", "sh", "-c", "env | grep canary")
		s.wantOutput(s.Scratch, "printenv", "TMPDIR")
	})
}

func listen(t testing.TB, network, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func TestOnlyTheForwardCrossesAClosedNetwork(t *testing.T) {
	atLevels(t, []Level{Bubblewrap, Seatbelt}, func(t *testing.T, s *scenario) {
		server := listen(t, "tcp", "127.0.0.1:0")
		otherServer := listen(t, "tcp", "127.0.0.1:0").Addr().String()
		go func() {
			if conn, err := server.Accept(); err == nil {
				request := make([]byte, 4)
				_, _ = io.ReadFull(conn, request)
				fmt.Fprintf(conn, "got %s", request)
				conn.Close()
			}
		}()
		s.can(TryDial, otherServer)
		_, port, _ := net.SplitHostPort(server.Addr().String())
		s.NoNetwork = true
		s.Forward = "localhost:" + port
		s.wantOutput("got ping", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/"+port+"; printf ping >&3; cat <&3")
		s.cannot(TryDial, otherServer)
	})
}

func TestAForwardMustBeLoopback(t *testing.T) {
	for address, ok := range map[string]bool{
		"127.0.0.1:80": true, "[::1]:80": true, "localhost:80": true,
		"192.0.2.1:80": false, "localhost.example:80": false, "0.0.0.0:80": false, ":80": false, "127.0.0.1": false,
	} {
		if err := checkForward(address); (err == nil) != ok {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestSignalGroupRefusesSpecialIDsAndItsOwnGroup(t *testing.T) {
	for _, group := range []int{-1, 0, 1, syscall.Getpgrp()} {
		if err := signalGroup(group, 0); err == nil || !strings.Contains(err.Error(), "refusing") {
			t.Errorf("group %d: %v", group, err)
		}
	}
}

func TestChoose(t *testing.T) {
	if _, err := Choose(t.Context(), "chroot"); !fault.Is(err, fault.BadInput) {
		t.Errorf("an unknown level: %v", err)
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := Choose(t.Context(), "bubblewrap"); !fault.Is(err, fault.Refusal) {
		t.Errorf("a level that does not work: %v", err)
	}
	if level, err := Choose(t.Context(), "auto"); err != nil || level == Bubblewrap || !slices.Contains(Levels(), level) {
		t.Errorf("auto without bwrap: %q, %v", level, err)
	}
	if got := Weaker(Weaker(Weaker("", Bubblewrap), Landlock), Bubblewrap); got != Landlock {
		t.Errorf("weakest: %q", got)
	}
}

func TestEachCauseOfABlockedBubblewrapHasItsHint(t *testing.T) {
	for setting, want := range map[string]string{
		"kernel/apparmor_restrict_unprivileged_userns=1": "apparmor_parser",
		"kernel/unprivileged_userns_clone=0":             "sysctl kernel.unprivileged_userns_clone=1",
		"user/max_user_namespaces=0":                     "sysctl user.max_user_namespaces",
		"":                                               "container",
	} {
		err := diagnoseBubblewrap(os.ErrPermission, func(name string) string { return strings.TrimPrefix(setting, name+"=") })
		if refusal, ok := errors.AsType[*fault.Error](err); !ok || !strings.Contains(refusal.Next, want) {
			t.Errorf("%s: %#v", setting, err)
		}
	}
}

// BenchmarkRun times a call that does nothing. What confinement adds is the difference from "bare". It
// grows with the entries in the home folder, each of which is a mount or a rule.
func BenchmarkRun(b *testing.B) {
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			if err := exec.Command("true").Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
	for _, level := range Levels() {
		for _, entries := range []int{10, 40, 100} {
			b.Run(fmt.Sprintf("%s/home=%d", level, entries), func(b *testing.B) {
				s := newScenario(b, level, defaultLayout)
				s.Settings = []string{s.write(s.home+"/.own/settings.json", "{}"), s.home + "/.own/hooks"}
				s.Private = []string{s.write(s.home+"/.own.json", "{}")}
				have, _ := os.ReadDir(s.home)
				for i := len(have); i < entries; i++ {
					s.write(fmt.Sprintf("%s/entry%d/file", s.home, i), "")
				}
				for b.Loop() {
					s.run("true")
				}
			})
		}
	}
}
