package view_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"conduct/fixtures/contract"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
)

// screen is a shell in tmux, 60 columns wide, in a project with the scripted harnesses. tmux gives it a
// pseudo-terminal, and tells what a user would see there.
type screen struct {
	*testing.T
	lab             *lab.Lab
	socket, project string
}

// newScreen starts a shell. A rule's shell command may be HOLD, which waits until the test calls release.
func newScreen(t *testing.T, shell, rules string) screen {
	t.Parallel()
	lab.Need(t, "tmux", "apt-get install tmux")
	l := lab.New(t)
	short, err := os.MkdirTemp("/tmp", "tmux") // A socket's path must be short.
	if err != nil {
		t.Fatal(err)
	}
	s := screen{t, l, filepath.Join(short, "s"), filepath.Join(l.Root, "project")}
	script := filepath.Join(l.Root, "agent.yaml")
	s.write(script, "rules:\n"+strings.ReplaceAll(rules, "HOLD", `"until [ -e `+l.Root+`/go ]; do sleep 0.1; done"`))
	s.write(filepath.Join(s.project, "bug.md"), "The export drops a row.\n")
	if err := contract.ScriptedHarnesses(l, script); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.release()
		_ = l.Command("", "tmux", "-S", s.socket, "kill-server").Run()
		_ = os.RemoveAll(short)
	})
	l.Setenv("PS1", "$ ")
	l.Unsetenv("CI")
	s.tmux("-u", "-f", os.DevNull, "new-session", "-d", "-x", "60", "-y", "40", shell)
	return s
}

func (s screen) write(path, text string) {
	if err := lab.WriteFile(path, text); err != nil {
		s.Fatal(err)
	}
}

// release lets the calls that wait at HOLD continue.
func (s screen) release() { s.write(filepath.Join(s.lab.Root, "go"), "") }

func (s screen) tmux(args ...string) string {
	s.Helper()
	out, err := s.lab.Command(s.project, "tmux", append([]string{"-S", s.socket}, args...)...).CombinedOutput()
	if err != nil {
		s.Fatalf("tmux %v: %v: %s", args, err, out)
	}
	return string(out)
}

func (s screen) enter(line string) { s.tmux("send-keys", line, "Enter") }

func (s screen) conduct(args string) { s.enter("conduct " + args + "; echo exit=$?") }

// await returns all that the terminal has shown, once a pattern is in it.
func (s screen) await(pattern string) string {
	s.Helper()
	want := regexp.MustCompile("(?m)" + pattern)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		shown := s.tmux("capture-pane", "-p", "-J", "-S", "-")
		shown = regexp.MustCompile("(?m) +$").ReplaceAllString(shown, "")
		if want.MatchString(shown) {
			return shown
		}
		if time.Now().After(deadline) {
			s.Fatalf("never saw %q in:\n%s", pattern, shown)
		}
	}
}

func (s screen) started() bool { return repo.Exists(filepath.Join(s.project, ".conduct")) }
