package probes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"conduct/fixtures/lab"
	"conduct/harness"
	"conduct/sandbox"
)

// loadCatalog gives the test a home folder of its own, with these definitions.
func loadCatalog(t *testing.T, definitions string) *harness.Catalog {
	t.Helper()
	t.Setenv("HOME", filepath.Join(t.TempDir(), "decoy-user"))
	if err := lab.WriteFile(harness.UserFile(), definitions); err != nil {
		t.Fatal(err)
	}
	catalog, err := harness.Load()
	if err != nil {
		t.Fatal(err)
	}
	return catalog
}

func TestABugReportHoldsNoTextOfTheUsers(t *testing.T) {
	catalog := loadCatalog(t, `
		[harness.gemini]
		version = ["echo", "10.77.1"]
		[harness.decoy-corp]
		command = ["decoy"]
		vendor = "decoy"
		keys = ["DECOY_KEY"]
		endpoint = "http://decoy.internal:8080"`)
	t.Setenv("DECOY_KEY", "sk-decoy")
	const text = "decoy@example.invalid /home/decoy 10.77.0.5"
	var reports []Report
	for _, d := range catalog.All() {
		version := map[string]string{"claude": "2.1.3-decoy", "codex": "10.77.0.5", "gemini": "10.77.1", "decoy-corp": "10.77.2"}[d.Name]
		result := harness.Result{
			Status: harness.Error, Failure: "decoy", Message: text, Model: text, Answer: []byte(text),
			Denied: []string{text}, Tampered: []string{text},
		}
		reports = append(reports, Report{
			Name: d.Name, State: Broken, Version: version, Path: text, Locality: text, Hint: text, Basis: text, Models: []string{text},
			Live: &LiveCall{Result: result},
		})
	}
	got := BugReport("1.0.0", catalog.All(), reports, ConfinementReport{Level: sandbox.Seatbelt, Problem: text, Hint: text})
	for _, private := range []string{"decoy", "10.77", "@"} {
		if strings.Contains(strings.ToLower(got), private) {
			t.Errorf("the report has %q:\n%s", private, got)
		}
	}
	for _, fact := range []string{
		"conduct: 1.0.0", "confinement: seatbelt", "proved nothing", "secrets_hidden: false", "claude: broken, version 2.1.3",
		"gemini: broken, overridden", "custom-1: broken, key in the environment, live call failed (error other)",
	} {
		if !strings.Contains(got, fact) {
			t.Errorf("the report lacks %q:\n%s", fact, got)
		}
	}
}

func TestAnAuthMarkExpiresOnlyIfANewLoginWouldNotShow(t *testing.T) {
	for name, c := range map[string]struct {
		keys         string
		file, remain bool
	}{
		"a login that only its check knows": {},
		"a keyring beside an old file":      {keys: "session_bus = true", file: true},
		"a login file":                      {file: true, remain: true},
		"a key":                             {keys: "keys = ['ACME_KEY']\nuse_keys = true", remain: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("ACME_KEY", "k")
			d, err := loadCatalog(t, "[harness.mine]\ncommand = ['true']\nauth = ['true']\nlogin_files = ['~/login']\n"+c.keys).Get("mine")
			if err == nil && c.file {
				err = lab.WriteFile(filepath.Join(os.Getenv("HOME"), "login"), "token")
			}
			if err != nil {
				t.Fatal(err)
			}
			NoteCall(d, harness.Result{Status: harness.Error, Failure: harness.Auth, UsedKey: d.UseKeys})
			if !probe(t.Context(), d, Options{}).AuthFailed {
				t.Fatal("a new failure is not marked")
			}
			updateHistory(d, func(h *loginHistory) { h.FailedAt = h.FailedAt.Add(-authMarkLifetime - time.Second) })
			if got := probe(t.Context(), d, Options{}).AuthFailed; got != c.remain {
				t.Errorf("an old failure is marked: %t", got)
			}
		})
	}
}
