package main

import (
	"os"
	"path/filepath"
	"testing"

	"conduct/fixtures/repo"
)

// testApp is an app in the test's own process, whose output goes to files.
type testApp struct {
	*app
	t   *testing.T
	dir string
}

func newTestApp(t *testing.T) testApp {
	t.Helper()
	dir := t.TempDir()
	create := func(name string) *os.File {
		file, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { file.Close() })
		return file
	}
	return testApp{app: newApp(create("stdin"), create("stdout"), create("stderr")), t: t, dir: dir}
}

// output returns what was written to stdout, followed by what was written to stderr.
func (a testApp) output() string {
	return repo.Text(a.t, a.dir, "stdout") + repo.Text(a.t, a.dir, "stderr")
}

// runInProcess runs a command as main does, checks its exit code, and returns its output.
func runInProcess(t *testing.T, wantExit int, args ...string) string {
	t.Helper()
	a := newTestApp(t)
	err := a.run(t.Context(), args)
	if code := a.exitCode(t.Context(), err); code != wantExit {
		t.Fatalf("%q: exit %d, want %d\n%s", args, code, wantExit, a.output())
	}
	return a.output()
}

// useScratchProject gives the test a home folder of its own, and makes a project with these files the current folder.
func useScratchProject(t *testing.T, files repo.Files) {
	t.Setenv("HOME", t.TempDir())
	t.Chdir(repo.Plain(t, files).Dir)
}

// addProtocol adds an entry to the list of protocols, until the test ends. The test must not be parallel.
func addProtocol(t *testing.T, entry protocolEntry) {
	before := protocols
	protocols = append(protocols, entry)
	t.Cleanup(func() { protocols = before })
}
