package mine

import (
	"os"
	"path/filepath"
	"testing"

	"conduct/fixtures/repo"
	"conduct/internal/git"
)

func TestOnlyTheChangedTestsAreRun(t *testing.T) {
	project := t.TempDir()
	if err := os.WriteFile(filepath.Join(project, "a_test.go"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ path, text, want string }{
		{"p/b_test.go", "package p\nfunc TestMain() {}\nfunc TestB() {}\nfunc helper() {}", "go test -vet=off -run '^(TestB)$' ./p"},
		{"p/table_test.go", "package p\nvar table = []int{1}", "go test -vet=off ./p"},
		{"testdata/case.txt", "", "go test -vet=off ."},
		{"tests/test_$(x).py", "", "python3 -m pytest -q --tb=short './tests/test_$(x).py'"},
		{"a.test.mjs", "import test from 'node:test'", "node --test ./a.test.mjs"},
		{"a_spec.rb", "", ""},
	} {
		if got := new(miner).testCommand(project, []git.Edit{{Path: c.path, New: git.Content{Data: []byte(c.text)}}}); got != c.want {
			t.Errorf("%s: got %q", c.path, got)
		}
	}
}

func TestOtherTestsRunWithTheNearestSuite(t *testing.T) {
	project := repo.Plain(t, repo.Files{"go.mod": "", "api/Cargo.toml": "", "web/package.json": `{"scripts": {"test": "jest"}}`})
	if got := new(miner).testCommand(project.Dir, []git.Edit{{Path: "web/a.test.ts"}}); got != "cd web && npm test" {
		t.Error(got)
	}
}
