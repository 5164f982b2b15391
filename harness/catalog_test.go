package harness_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"conduct"
	"conduct/harness"
	"conduct/internal/fault"
)

// The built-in file is not checked at start, so it is checked here as if it were a user's.
func TestBuiltInFileIsValid(t *testing.T) {
	if _, err := load(t, conduct.Harnesses); err != nil {
		t.Fatal(err)
	}
}

func TestOverridesApplyKeyByKey(t *testing.T) {
	config := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", config)
	write(t, filepath.Join(config, "conduct", "harnesses.toml"), `
[harness.mine]
command = ["mine", "--old", "--flags"]
env = { A = "1", B = "2" }
auto = true
errors.auth = ["who are you"]
[harness.twin]
like = "mine"
env.C = "twin"
[harness.claude]
max_parallel = 2`)
	catalog, err := load(t, "[harness.mine]\ncommand = ['mine']\nenv.B = '3'\nerrors.quota = ['broke']")
	if err != nil {
		t.Fatal(err)
	}
	mine, _ := catalog.Get("mine")
	twin, _ := catalog.Get("twin")
	claude, _ := catalog.Get("claude")
	for i, c := range [][2]any{
		{mine.Command, []string{"mine"}},
		{mine.Env, map[string]string{"A": "1", "B": "3"}},
		{mine.Errors, harness.Errors{Auth: []string{"who are you"}, Quota: []string{"broke"}}},
		{twin.Env, map[string]string{"A": "1", "B": "3", "C": "twin"}},
		{[]any{mine.Vendor, mine.Locality, mine.Auto}, []any{"mine", "cloud", true}},
		{[]any{twin.Vendor, twin.Auto}, []any{"mine", false}},
		{[]any{claude.MaxParallel, claude.Dialect}, []any{2, "claude"}},
	} {
		if !reflect.DeepEqual(c[0], c[1]) {
			t.Errorf("%d: got %v, want %v", i, c[0], c[1])
		}
	}
}

func TestBadDefinitionsAreRefusedWithALineNumber(t *testing.T) {
	for text, want := range map[string]string{
		"comand = ['x']":                               `my.toml:2: unknown key "harness.mine.comand"; the nearest known key is "command"`,
		"command = 'x --y'":                            "my.toml:2",
		"vendor = 'acme'":                              `my.toml:1: harness "mine": command is required`,
		"command = ['x']\nlocality = 'Local'":          `my.toml:3: harness "mine": locality is`,
		"command = ['x']\nanswer = 'pipe'":             `my.toml:3: harness "mine": answer is`,
		"command = ['x']\ndialect = 'nope'":            `dialect "nope" is not one of`,
		"command = ['x']\nerrors.auth = ['(']":         "my.toml:3: error parsing regexp",
		"command = ['x']\nwritable = ['state']":        `writable: "state" is not a path`,
		"command = ['x']\ncannot_nest = ['copy']":      `cannot_nest: "copy"`,
		"command = ['x']\nfiles.'../x' = ''":           "a relative path without ..",
		"command = ['x']\nlinger = 5":                  "linger is a duration",
		"command = ['x']\nmax_parallel = -1":           "cannot be negative",
		"like = 'nope'":                                "must name another harness",
		"like = 'b'\n[harness.b]\nlike = 'mine'":       "must name another harness",
		"command = ['x']\n[harness.'../a']\ntty=false": "a name holds only",
	} {
		_, err := load(t, "[harness.mine]\n"+text)
		if !fault.Is(err, fault.BadInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestARelativeProgramIsResolvedAgainstItsDefinitionFile(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "my.toml"), "[harness.mine]\ncommand = ['./agent']")
	if err := os.WriteFile(filepath.Join(dir, "agent"), []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	catalog, err := harness.Load(filepath.Join(dir, "my.toml"))
	if err != nil {
		t.Fatal(err)
	}
	mine, _ := catalog.Get("mine")
	if path, err := mine.Path(); path != filepath.Join(dir, "agent") {
		t.Errorf("got %q, %v", path, err)
	}
}

func TestStateOfOthersFollowsVariables(t *testing.T) {
	t.Setenv("ACME_HOME", "/srv/acme")
	catalog, _ := load(t, `
[harness.mine]
command = ['x']
writable = ['${ACME_HOME:-~/.acme}', '$UNSET/etc']
[harness.twin]
like = 'mine'
vendor = 'other'`)
	mine, _ := catalog.Get("mine")
	if all := catalog.StateOfOthers(nil); !slices.Contains(all, "/srv/acme") || slices.Contains(all, "/etc") {
		t.Errorf("everyone's state: %v", all)
	}
	if others := catalog.StateOfOthers(mine); slices.Contains(others, "/srv/acme") || len(others) == 0 {
		t.Errorf("others' state: %v", others)
	}
}

func TestEveryKeyIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../docs/harnesses.md")
	if err != nil {
		t.Fatal(err)
	}
	tables := map[string]reflect.Type{
		"": reflect.TypeFor[harness.Definition](), "errors.": reflect.TypeFor[harness.Errors](), "tool.": reflect.TypeFor[harness.ToolSettings](),
		"flag_check.": reflect.TypeFor[harness.FlagCheck](),
	}
	for prefix, table := range tables {
		for field := range table.Fields() {
			if key := field.Tag.Get("toml"); key != "" && key != "-" && !strings.Contains(string(manual), "`"+prefix+key+"`") {
				t.Errorf("docs/harnesses.md does not describe %s%s", prefix, key)
			}
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		if _, err := harness.Load(); err != nil {
			b.Fatal(err)
		}
	}
}
