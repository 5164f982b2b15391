package harness_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// useFake puts a shell script on PATH in place of a built-in harness's CLI.
func (f *fixture) useFake(cli, script string) {
	f.Helper()
	bin := f.TempDir()
	if err := os.WriteFile(filepath.Join(bin, cli), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		f.Fatal(err)
	}
	f.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func TestCodexInsideAnotherSeatbeltSandboxIsNotCalled(t *testing.T) {
	f := newFixture(t, "", "")
	f.useFake("codex", `[ "$1" = sandbox ] || touch ~/called; echo 'sandbox-exec: sandbox_apply: Operation not permitted' >&2; exit 71`)
	if r := f.runAs("codex"); !strings.Contains(r.Message, "own sandbox does not start here (sandbox-exec: sandbox_apply") {
		t.Errorf("got %+v", r)
	}
	if _, err := os.Stat(filepath.Join(f.home, "called")); err == nil {
		t.Error("the call was made")
	}
}

func TestClaudeIsToldItsTemporaryFolder(t *testing.T) {
	f := newFixture(t, "", "")
	f.useFake("claude", `printf %s "$CLAUDE_CODE_TMPDIR" > ~/told`)
	f.runAs("claude")
	if told, _ := os.ReadFile(filepath.Join(f.home, "told")); string(told) != filepath.Join(f.call.Dir, "tmp") {
		t.Errorf("got %q", told)
	}
}

func TestWhichHarnessesGetTheKeyring(t *testing.T) {
	f := newFixture(t, "", "")
	check := func(name string, want bool) {
		t.Helper()
		if d, err := f.catalog.Get(name); err != nil || (d.UsesKeyring() || d.KeyringIsClosed()) != want {
			t.Errorf("%s: want %t (%v)", name, want, err)
		}
	}
	for name, want := range map[string]bool{"claude": runtime.GOOS == "darwin", "agy": true, "claude-local": false, "mine": false} {
		check(name, want)
	}
	for _, c := range []struct {
		store      string
		file, want bool
	}{{"file", false, false}, {"keyring", true, true}, {"auto", false, true}, {"auto", true, false}} {
		f = newFixture(t, "", "")
		write(t, filepath.Join(f.home, ".codex/config.toml"), "cli_auth_credentials_store = '"+c.store+"'")
		if c.file {
			write(t, filepath.Join(f.home, ".codex/auth.json"), "{}")
		}
		check("codex", c.want)
		check("codex-local", false)
	}
}
