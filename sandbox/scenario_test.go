package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"conduct/fixtures/lab"
)

// scenario is a temporary home folder and project, filled with decoy files, and the policy of one call there.
type scenario struct {
	testing.TB
	root, home, work string
	Policy
	env []string
}

// layout says where a scenario's folders are. home and project are relative to a new folder in base.
type layout struct{ base, home, project string }

var defaultLayout = layout{"/var/tmp", "home", "home/src/project"}

func newScenario(t testing.TB, level Level, l layout) *scenario {
	t.Helper()
	if _, isTest := t.(*testing.T); isTest && testing.Short() {
		t.Skip("slow: starts sandboxes")
	}
	if err := level.Check(t.Context()); err != nil {
		lab.Unavailable(t, "%v", err)
	}
	root, err := os.MkdirTemp(l.base, "conduct-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(root) })
	root = RealPath(root)
	s := &scenario{TB: t, root: root, home: filepath.Join(root, l.home)}
	s.work = s.home + "/.cache/conduct/work"
	t.Setenv("HOME", s.home)
	s.env = []string{"HOME=" + s.home, "PATH=/usr/bin:/bin"}
	s.Policy = Policy{
		Level: level, Dir: s.work + "/copy", Project: filepath.Join(root, l.project), Scratch: s.work + "/call/tmp",
		Write: []string{s.home + "/.own"}, Hide: []string{s.work, s.home + "/.other", s.home + "/.other.json"},
	}
	for _, path := range []string{
		s.Dir + "/main", s.Project + "/main", s.Project + "/.env", s.Scratch + "/file", s.work + "/peer/prompt",
		s.home + "/notes", s.home + "/.ssh/id", s.home + "/.own/login", s.home + "/.other/login", s.home + "/.other.json",
	} {
		s.write(path, "decoy\n")
	}
	return s
}

func atLevels(t *testing.T, levels []Level, test func(*testing.T, *scenario)) {
	for _, level := range levels {
		if slices.Contains(Levels(), level) {
			t.Run(string(level), func(t *testing.T) { test(t, newScenario(t, level, defaultLayout)) })
		}
	}
}

var kernelLevels = []Level{Bubblewrap, Landlock, Seatbelt}

func (s *scenario) write(path, content string) string {
	s.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		s.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		s.Fatal(err)
	}
	return path
}

func (s *scenario) link(path, target string) string {
	s.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.Symlink(target, path); err != nil {
		s.Fatal(err)
	}
	return path
}

func (s *scenario) wantFile(path, want string) {
	s.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		s.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

// run returns stdout and stderr together.
func (s *scenario) run(argv ...string) (string, Exit) {
	s.Helper()
	var out bytes.Buffer
	exit, err := Run(s.Context(), s.Policy, Process{Argv: argv, Env: s.env, Stdout: &out, Stderr: &out})
	if err != nil {
		s.Fatalf("%q: %v\n%s", argv, err, &out)
	}
	return strings.TrimSpace(out.String()), exit
}

func (s *scenario) wantOutput(want string, argv ...string) {
	s.Helper()
	if got, _ := s.run(argv...); got != want {
		s.Errorf("%q printed %q, want %q", argv, got, want)
	}
}

func (s *scenario) can(action Action, targets ...string) {
	s.Helper()
	s.expect(true, action, targets)
}

func (s *scenario) cannot(action Action, targets ...string) {
	s.Helper()
	s.expect(false, action, targets)
}

func (s *scenario) expect(success bool, action Action, targets []string) {
	s.Helper()
	var attempts []Attempt
	for _, target := range targets {
		attempts = append(attempts, Attempt{action, target})
	}
	failures, err := Try(s.Context(), s.Policy, attempts...)
	if err != nil {
		s.Fatal(err)
	}
	for i, failure := range failures {
		if (failure == "") != success {
			s.Errorf("%s %s: failure %q, want success %v", action, targets[i], failure, success)
		}
	}
}

// runWithPause runs a shell line, and calls meanwhile while the line waits at its "read go". It returns the line's
// output.
func (s *scenario) runWithPause(line string, meanwhile func()) string {
	s.Helper()
	stdin, resume, err := os.Pipe()
	if err != nil {
		s.Fatal(err)
	}
	defer stdin.Close()
	out := &onFirstWrite{do: func() {
		meanwhile()
		resume.Close()
	}}
	process := Process{Argv: []string{"sh", "-c", "echo; " + line}, Env: s.env, Stdin: stdin, Stdout: out}
	if _, err := Run(s.Context(), s.Policy, process); err != nil {
		s.Fatal(err)
	}
	return strings.TrimSpace(string(out.data))
}

type onFirstWrite struct {
	do   func()
	data []byte
}

func (w *onFirstWrite) Write(data []byte) (int, error) {
	if w.data == nil {
		w.do()
	}
	w.data = append(w.data, data...)
	return len(data), nil
}
