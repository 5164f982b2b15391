package missing

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"conduct/conductor/checks"
	"conduct/fixtures/repo"
)

func TestOnlyCodeCountsAsAWithheldTest(t *testing.T) {
	p := repo.Plain(t, repo.Files{
		"bug/repro_test.go": "", "billing/conduct.toml": "", "billing/a/a_test.go": "",
		"notes/conduct.toml": "", "notes/node_modules/a/a.test.js": "",
	})
	got := Tests(p.Dir, strings.Fields(".env .npmrc conftest.py src/keys.py tests/server.key tls_test.go tls_test.exs bug/ billing/ notes/"))
	if !slices.Equal(got, []string{"conftest.py", "tls_test.go", "tls_test.exs", "billing/"}) {
		t.Error(got)
	}
	if advice := BringBack(got); !strings.Contains(advice, "--local-only") || strings.Contains(advice, "billing") {
		t.Error(advice)
	}
}

func TestFindNamesWhatTheOutputMentions(t *testing.T) {
	p := repo.New(t, repo.Files{".gitignore": "_version.py\ndist/\nnode_modules/\n", "app/a.py": "", "package.json": `{"workspaces": []}`})
	p.Write(repo.Files{"app/_version.py": "", "dist/a.js": "", "node_modules/a.js": ""})
	for output, want := range map[string]string{
		"ModuleNotFoundError: No module named 'app._version'":        "--include app/_version.py",
		"Error: Cannot find module '../dist/a.js'":                   "--include 'dist/**'",
		"e.go:5:12: pattern dist: no matching files found":           "--include 'dist/**'",
		`keyfile="tests/server.key"`:                                 "--include tests/server.key --include tests/client.key`",
		"at dist/a.js:3: process.env is not my_server.key":           "",
		"Cannot find module 'x' from 'project/node_modules/jest.js'": "",
	} {
		got := Find(t.Context(), p.Dir, []string{".env", "tests/client.key", "tests/server.key"}, checks.Result{Output: output})
		if (got.String() == "") != (want == "") || !strings.Contains(got.String(), want) {
			t.Errorf("%s: got %q, want %q", output, got, want)
		}
	}
	if got := Find(t.Context(), filepath.Join(p.Dir, "app"), nil, checks.Result{}); got.Workspace != ".." {
		t.Errorf("in a member of a workspace: %+v", got)
	}
}

func TestAWorkspaceExplainsOnlyWhatCannotBeFoundOrWritten(t *testing.T) {
	for output, want := range map[string]bool{
		"": false, "expected 2, got 3": false, "../Cargo.lock: Read-only file system": true, "Project ':core' could not be found": true,
	} {
		if got := (Cause{Workspace: ".."}).Explains(output); got != want {
			t.Errorf("%q: got %v", output, got)
		}
	}
}

func TestWithheldDataCountsIfTestsDoNotRunWithoutIt(t *testing.T) {
	p := repo.Plain(t, repo.Files{"tests/test_tls.py": "skipif(not exists('tls.key'))", "tests/cases/plain.txt": "", "tests/x/y.txt": ""})
	withheld := strings.Fields("tests/tls.key tests/other.key tests/cases/private.txt tests/x/z.txt tls.key")
	tests := []checks.Test{{Name: "test_tls", Status: checks.Skipped, File: "tests/test_tls.py"}, {Name: "TestCases/plain"}}
	if got := Cases(p.Dir, withheld, tests); !slices.Equal(got, []string{"tests/tls.key", "tests/cases/private.txt"}) {
		t.Error(got)
	}
}
