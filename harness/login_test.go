package harness_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhoPays(t *testing.T) {
	const keys = "keys = ['ACME_KEY']\npass_env = ['ACME_*']\nlogin_files = ['~/.acme/login']\n"
	for name, c := range map[string]struct {
		keys          string
		file, useKeys bool
		want          string
	}{
		"only a key":                            {want: "k"},
		"logged out, and a key":                 {keys: "auth = ['false']", want: "k"},
		"a check that the key alone would pass": {keys: `auth = ['sh', '-c', 'test -n "$ACME_KEY"']`, want: "k"},
		"a login file":                          {file: true},
		"a login in a keychain":                 {keys: "auth = ['true']"},
		"a check that cannot run":               {keys: "auth = ['no-such-program']"},
		"--use-keys":                            {file: true, useKeys: true, want: "k"},
		"use_keys":                              {keys: "use_keys = true", file: true, want: "k"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("ACME_KEY", "k")
			f := newFixture(t, keys+c.keys, printNote("$ACME_KEY"))
			if c.file {
				write(t, filepath.Join(f.home, ".acme", "login"), "token")
			}
			f.call.UseKeys = c.useKeys
			f.wantNote(c.want)
		})
	}
}

func TestALoginThatIsBeingRewrittenDoesNotSwitchToTheKey(t *testing.T) {
	t.Setenv("ACME_KEY", "k")
	f := newFixture(t, "keys = ['ACME_KEY']\nlogin_files = ['~/login']", ": > ~/login; "+printNote("$ACME_KEY"))
	write(t, filepath.Join(f.home, "login"), "token")
	f.wantNote("")
	f.wantNote("")
}

func TestTheEnvironmentIsTheBaseListAndWhatIsNamed(t *testing.T) {
	for _, name := range []string{"LOGNAME", "XDG_DATA_HOME", "ACME_REGION", "ANTHROPIC_API_KEY", "CLAUDECODE", "DATABASE_URL"} {
		t.Setenv(name, "set")
	}
	f := newFixture(t, "pass_env = ['A*', 'CLAUDE*']",
		printNote("$LOGNAME $XDG_DATA_HOME $ACME_REGION,$ANTHROPIC_API_KEY$CLAUDECODE$DATABASE_URL"))
	f.wantNote("set set set,")
	if !f.catalog.InAgentSession() {
		t.Error("CLAUDECODE marks an agent's session")
	}
	newFixture(t, "pass_env = ['ANTHROPIC_API_KEY']", printNote("$ANTHROPIC_API_KEY")).wantNote("set")
}

func TestAKeyInAnErrorMessageIsRedacted(t *testing.T) {
	t.Setenv("ACME_KEY", "sk-0123456789")
	r := newFixture(t, "keys = ['ACME_KEY']", `echo "invalid api key $ACME_KEY" >&2; exit 1`).run()
	if r.Message != "invalid api key $ACME_KEY" {
		t.Errorf("got %q", r.Message)
	}
}

func TestAKeyAcrossTheCutOfAMessageOrInAnAnswerIsRedacted(t *testing.T) {
	t.Setenv("ACME_KEY", "Zq7Xw2Lm9Vb4Rt6Kp1Hy8Nd3")
	for padding := 770; padding < 778; padding++ {
		script := `echo "` + strings.Repeat("x", padding) + ` $ACME_KEY and more" >&2; exit 1`
		if r := newFixture(t, "keys = ['ACME_KEY']", script).run(); strings.Contains(r.Message, "Z") {
			t.Errorf("got %q", r.Message)
		}
	}
	newFixture(t, "keys = ['ACME_KEY']", `printf '{"note": "%s"}' "$ACME_KEY"`).wantNote("$ACME_KEY")
}

func TestALoginRenewedByRenameReplacesTheRealFile(t *testing.T) {
	f := newFixture(t, "writable = ['~/.acme']\nlogin_files = ['~/.acme/login']\n[harness.other]\ncommand = ['x']\nwritable = ['~/.other']",
		`cd ~/.acme && echo new > login.tmp && mv login.tmp login; `+printNote("$(cat ~/.other/login)"))
	f.confine()
	write(t, filepath.Join(f.home, ".acme", "login"), "old")
	write(t, filepath.Join(f.home, ".other", "login"), "another vendor's")
	f.wantNote("")
	if login, _ := os.ReadFile(filepath.Join(f.home, ".acme", "login")); strings.TrimSpace(string(login)) != "new" {
		t.Errorf("the login is %q", login)
	}
}
