package probes

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"conduct/fixtures/lab"
	"conduct/harness"
)

// installCLI puts a script on PATH that prints an old version, and runs body for any other command but the login check.
func installCLI(t *testing.T, name, body string) string {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	bin := t.TempDir()
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	script := "#!/bin/sh\ncase $1 in --version) echo 1.0.0; exit;; auth) exit;; esac\n" + body + "\n"
	path := filepath.Join(bin, name)
	if err := os.WriteFile(path, []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

// refusing returns a script that refuses flag as claude does, and otherwise fails for want of a prompt.
func refusing(flag string) string {
	return `for arg; do [ "$arg" = ` + flag + ` ] && echo "error: unknown option '$arg'" >&2; done; echo Input must be provided >&2; exit 1`
}

func probeWith(t *testing.T, name, tables string) Report {
	t.Helper()
	if err := lab.WriteFile(harness.UserFile(), tables); err != nil {
		t.Fatal(err)
	}
	catalog, err := harness.Load()
	if err != nil {
		t.Fatal(err)
	}
	d, err := catalog.Get(name)
	if err != nil {
		t.Fatal(err)
	}
	return Harnesses(t.Context(), []*harness.Definition{d}, Options{Cached: true})[0]
}

func TestCLIThatLacksAFlagIsBroken(t *testing.T) {
	for _, flag := range []string{"--safe-mode", "--model", "--json-schema", "acceptEdits", "--mcp-config", "--effort", "--input-format"} {
		installCLI(t, "claude", refusing(flag))
		r := probeWith(t, "claude", "")
		if r.State != Broken || !strings.Contains(r.Hint, flag) || !strings.HasSuffix(r.Hint, "to update it: claude update") {
			t.Errorf("without %s: %+v", flag, r)
		}
	}
}

func TestHelpInPlaceOfAnErrorShowsTheMissingFlag(t *testing.T) {
	installCLI(t, "opencode", `printf 'opencode run [message..]\n--format --title --print-logs --log-level --model\n' >&2; exit 1`)
	if r := probeWith(t, "opencode", ""); r.State != Broken || !strings.Contains(r.Hint, "(its help lacks --pure)") {
		t.Errorf("got %+v", r)
	}
}

func TestUsersOwnArgumentsAreCheckedOnlyOnRequest(t *testing.T) {
	const like = "[harness.mine]\nlike = 'claude'\n"
	for tables, want := range map[string]State{
		like + "model = 'small'":                              Broken,
		like + "flag_check.errors = []":                       Ready,
		like + "command = ['claude', '--safe-mode']":          Ready,
		like + "last_args = ['a prompt']":                     Ready,
		like + "[harness.claude]\ntool.args = ['a prompt']":   Ready,
		"[harness.mine]\ncommand = ['claude', '--safe-mode']": Ready,

		like + "last_args = []\nflag_check.errors = ['unknown option']": Broken,
	} {
		installCLI(t, "claude", refusing("--safe-mode"))
		if r := probeWith(t, "mine", tables); r.State != want {
			t.Errorf("%s\ngot %+v, want %s", tables, r, want)
		}
	}
}

func TestFlagCheckGetsNoPromptLoginOrKey(t *testing.T) {
	installCLI(t, "claude", `echo "error: unknown option [$(cat; cat ~/.claude/.credentials.json 2>/dev/null)`+
		`$ANTHROPIC_API_KEY$CLAUDE_CODE_OAUTH_TOKEN$CLAUDE_CONFIG_DIR]" >&2; exit 1`)
	folder := filepath.Join(os.Getenv("HOME"), ".claude")
	if err := lab.WriteFile(filepath.Join(folder, ".credentials.json"), "login"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("ANTHROPIC_API_KEY", "key")
	t.Setenv("CLAUDE_CODE_OAUTH_TOKEN", "token")
	t.Setenv("CLAUDE_CONFIG_DIR", folder)
	if r := probeWith(t, "claude", ""); !strings.Contains(r.Hint, "option []") {
		t.Errorf("got %+v", r)
	}
}

func TestCachedProbeDoesNotCheckFlags(t *testing.T) {
	path := installCLI(t, "claude", refusing("--safe-modx"))
	if r := probeWith(t, "claude", ""); r.State != Ready {
		t.Fatalf("got %+v", r)
	}
	// The program now refuses a flag, but its size and time say that it is the same.
	info, _ := os.Stat(path)
	script, _ := os.ReadFile(path)
	if err := os.WriteFile(path, []byte(strings.Replace(string(script), "modx", "mode", 1)), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		age  time.Duration
		want State
	}{{0, Ready}, {time.Second, Broken}} {
		if err := os.Chtimes(path, time.Time{}, info.ModTime().Add(c.age)); err != nil {
			t.Fatal(err)
		}
		if r := probeWith(t, "claude", ""); r.State != c.want {
			t.Errorf("got %+v, want %s", r, c.want)
		}
	}
}

// A tested version is not checked, so it must be the one that the contract tests run.
func TestTestedVersionsAreThePinnedOnes(t *testing.T) {
	var pinned struct{ Dependencies map[string]string }
	text, _ := os.ReadFile("../fixtures/clis/package.json")
	if err := json.Unmarshal(text, &pinned); err != nil {
		t.Fatal(err)
	}
	catalog, err := harness.Load()
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range catalog.All() {
		if want := pinned.Dependencies[strings.TrimPrefix(d.InstallHint, "npm install -g ")]; d.FlagCheck.Tested != want {
			t.Errorf("%s has flag_check.tested = %q, and package.json has %q", d.Name, d.FlagCheck.Tested, want)
		}
	}
}
