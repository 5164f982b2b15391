package settings_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"conduct/conductor/settings"
	"conduct/internal/fault"
)

func TestMain(m *testing.M) {
	settings.AllowRole("solvers", false)
	settings.AllowRole("arbiter", true)
	// A flag that is a single seat in only one of two protocols takes several harnesses.
	settings.AllowRole("judge", false)
	settings.AllowRole("judge", true)
	os.Exit(m.Run())
}

func TestProject(t *testing.T) {
	got, err := settings.ParseProject("conduct.toml", []byte("\ufeff"+strings.ReplaceAll(`
local_only = true
withhold = ["secrets/**"]
e2e_from = "high"
[seats]
solvers = "claude, ollama:qwen3:8b"
judge = ["gemini", "codex"]
[[criteria]]
name = "migrations"
description = "can be undone"
[checks]
unit = "go test ./..."
`, "\n", "\r\n")))
	want := settings.Project{
		LocalOnly: true, Withhold: []string{"secrets/**"}, E2EFrom: "high",
		Seats:    settings.Seats{"solvers": {"claude", "ollama:qwen3:8b"}, "judge": {"gemini", "codex"}},
		Criteria: []settings.Criterion{{Name: "migrations", Description: "can be undone"}},
		Checks:   map[string]string{"unit": "go test ./..."},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v %s", err, diff)
	}
}

func TestProjectErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"\n[harness.mine]\ncommand = ['sh']": `:2: unknown key "harness": a project cannot`,
		"confine = 'copy'":                   `:1: unknown key "confine": a project cannot`,
		"[consent]\nvendors = ['x']":         `:1: unknown key "consent": a project cannot`,
		"[seats]\nsolver = 'claude'":         `:2: unknown key "seats.solver"; the nearest known key is "solvers"`,
		"[seats]\narbiter = 'a,b'":           ":2: seats.arbiter is one seat",
		"[seats]\nsolvers = 3":               "seats.solvers must name harnesses",
		"[seats]\nlocal_only = true":         `:2: unknown key "seats.local_only"`,
		"[checks]\nunits = 'make'":           `:2: unknown key "checks.units"; the nearest known key is "unit"`,
		"withhold = ['[a']":                  ":1: withhold has the bad pattern",
		"e2e_from = 'hihg'":                  `:1: e2e_from is "hihg"`,
		"[[criteria]]\ndescription = 'x'":    ":1: criterion 1 has no name",
	} {
		_, err := settings.ParseProject("conduct.toml", []byte(text))
		if !fault.Is(err, fault.BadInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAnUnreadableProjectFileDoesNotCountAsMissing(t *testing.T) {
	dir := t.TempDir()
	if _, err := settings.LoadProject(dir); err != nil {
		t.Errorf("no file: %v", err)
	}
	if err := os.Symlink("gone", filepath.Join(dir, settings.ProjectFile)); err != nil {
		t.Fatal(err)
	}
	if _, err := settings.LoadProject(dir); !fault.Is(err, fault.BadInput) {
		t.Errorf("a broken link: %v", err)
	}
}

func TestStandingConsentNeedsVendorsAndANumber(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	if err := os.MkdirAll(filepath.Dir(settings.UserFile()), 0o755); err != nil {
		t.Fatal(err)
	}
	for text, valid := range map[string]bool{
		"max_cost = 5\n[consent]\nvendors = ['openai']\nmax_calls = 20": true,
		"[consent]\nvendors = ['openai']":                               false,
		"[consent]\nmax_calls = 20":                                     false,
		"max_cost = nan":                                                false,
		"max_calls = -1":                                                false,
	} {
		if err := os.WriteFile(settings.UserFile(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if u, err := settings.LoadUser(); (err == nil) != valid || valid && (u.MaxCost != 5 || u.Consent.MaxCalls != 20) {
			t.Errorf("%q: got %+v, %v", text, u, err)
		}
	}
}
