package checks_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"conduct/conductor/checks"
)

func TestFind(t *testing.T) {
	for name, tc := range map[string]struct {
		project    files
		configured map[string]string
		want       string
	}{
		"nothing": {files{"README.md": ""}, nil, ""},
		"go before make": {files{"go.mod": "", "Makefile": "test:\n\tx\nsmoke:\n\ty\n"}, nil,
			"unit: go test ./...; lint: go vet ./...; smoke: make smoke"},
		"configured": {files{"go.mod": ""}, map[string]string{"unit": "make all", "lint": ""}, "unit: make all"},
		"two languages": {files{"Cargo.toml": "", "package.json": `{"scripts": {"test": "jest", "test:e2e": "x"}}`}, nil,
			"unit: npm test; unit: cargo test --no-fail-fast; e2e: npm run test:e2e"},
		"npm init":        {files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, nil, ""},
		"playwright":      {files{"playwright.config.ts": ""}, nil, "e2e: npx --no-install playwright test"},
		"cypress":         {files{"cypress.config.js": ""}, nil, "e2e: npx --no-install cypress run"},
		"python":          {files{"pyproject.toml": "[tool.ruff]\n", "tests/test_a.py": ""}, nil, "unit: pytest; lint: ruff check ."},
		"python, no test": {files{"pyproject.toml": "[tool.black]\n"}, nil, ""},
	} {
		var got []string
		for _, check := range checks.Find(tc.project.fs(), tc.configured) {
			got = append(got, string(check.Kind)+": "+check.Line)
		}
		if diff := cmp.Diff(tc.want, strings.Join(got, "; ")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

const (
	jestScript = `{"scripts": {"test": "jest"}}`
	workspace  = `{"workspaces": ["p/*"]}`
	maven      = " test --batch-mode --offline --fail-at-end"
	gradle     = " test --offline --continue --no-daemon"
)

func unitLines(project files, changed ...string) string {
	var lines []string
	for _, check := range checks.Find(project.fs(), nil, changed...) {
		if check.Kind == checks.Unit {
			lines = append(lines, check.Line)
		}
	}
	return strings.Join(lines, "; ")
}

func TestFindUsesTheNearestManifestsAndWholeWorkspaces(t *testing.T) {
	parts := files{"backend/go.mod": "", "web/package.json": jestScript, "examples/a/go.mod": "", "backend/testdata/go.mod": ""}
	both := "cd backend && go test ./...; cd web && npm test"
	for _, tc := range []struct {
		project       files
		changed, want string
	}{
		{parts, "", both},
		{parts, "README.md", both},
		{parts, "backend/testdata/a.go", "cd backend && go test ./..."},
		{parts, "examples/a/a.go", "cd examples/a && go test ./..."},
		{files{"go.mod": "", "it's/go.mod": ""}, "it's/a.go", `go test ./...; cd 'it'\''s' && go test ./...`},
		{files{"Makefile": "test:\n\tx\n", "backend/go.mod": ""}, "", "make test"},
		{files{"go.mod": "", "lib/Makefile": "test:\n\tx\n"}, "lib/a.go", "go test ./..."},
		{files{"go.work": "use .\r\nuse ./a // one\r\n", "go.mod": "", "a/go.mod": ""}, "a/a.go", "go test ./... ./a/..."},
		{files{"Cargo.toml": "[workspace]\nmembers = ['c/*']", "c/a/Cargo.toml": ""}, "c/a/a.rs", "cargo test --no-fail-fast --workspace"},
		{files{"Cargo.toml": "[workspace]", "a/Cargo.toml": ""}, "a/a.rs",
			"cargo test --no-fail-fast --workspace; cd a && cargo test --no-fail-fast"},
		{files{"package.json": workspace, "p/a/package.json": jestScript}, "p/a/a.js", "npm test --workspaces --if-present"},
		{files{"package.json": `{"workspaces": ["p/*"], "scripts": {"test": "jest"}}`, "p/a/package.json": jestScript}, "p/a/a.js",
			"npm test; npm test --workspaces --if-present"},
		{files{"package.json": `{"scripts": {"test": "pnpm -r test"}}`, "pnpm-workspace.yaml": "packages: [p/*]",
			"p/a/package.json": jestScript}, "p/a/a.js", "pnpm test"},
		{files{"package.json": `{"workspaces": {"packages": ["p/*", "!p/b"]}}`, "bun.lock": "", "p/a/package.json": jestScript,
			"p/b/package.json": jestScript}, "p/a/a.js", "(cd p/a && bun run test)"},
		{files{"package.json": "\uFEFF" + `{"packageManager": "yarn@4.1.0", "scripts": {"test": "x"}}`}, "", "yarn test"},
		{files{"package.json": `{"devEngines": {"packageManager": {"name": "pnpm"}}, "scripts": {"test": "x"}}`}, "", "pnpm test"},
		{files{"package.json": `{"devEngines": {"packageManager": [{"name": "pnpm"}]}, "scripts": {"test": "x"}}`}, "", "pnpm test"},
		{files{"package.json": `{"packageManager": "rm -r x@1", "scripts": {"test": "x"}}`}, "", "npm test"},
		{files{"pom.xml": "<project><modules><module>a</module></modules></project>", "mvnw": "", "a/pom.xml": ""}, "a/A.java", "./mvnw" + maven},
		{files{"settings.gradle.kts": "", "app/build.gradle.kts": "", "gradlew": ""}, "app/A.kt", "./gradlew" + gradle},
		{files{"A.sln": `"t\A.Tests.csproj"`, "t/A.Tests.csproj": ""}, "t/A.cs", "dotnet test ./A.sln"},
		{files{"src/A/A.csproj": "", "tests/T/T.csproj": "Microsoft.NET.Test.Sdk"}, "src/A/A.cs", "cd tests/T && dotnet test ./T.csproj"},
		{files{"backend/pyproject.toml": "", "backend/tests/test_a.py": "", "backend/tests/conftest.py": ""}, "backend/tests/test_a.py",
			"cd backend && pytest"},
		{files{"pyproject.toml": "[tool.black]", "a/pyproject.toml": "", "a/tests/test_a.py": ""}, "a/a.py", "cd a && pytest"},
		{files{"pyproject.toml": "", "src/a/b/c/tests/test_a.py": ""}, "src/a/a.py", "pytest"},
		{files{"a/go.mod": "", "b/go.mod": "replace a => ../a", "c/d/go.mod": "replace b => ../../b/", "e/go.mod": "replace f => ../f"}, "a/a.go",
			"cd a && go test ./...; cd b && go test ./...; cd c/d && go test ./..."},
	} {
		if got := unitLines(tc.project, strings.Fields(tc.changed)...); got != tc.want {
			t.Errorf("%v with %q changed:\ngot  %s\nwant %s", tc.project, tc.changed, got, tc.want)
		}
	}
}

func TestAPythonManagerIsUsedIfItIsInstalled(t *testing.T) {
	for tool, want := range map[string]string{"uv": "uv run --no-sync pytest", "poetry": "poetry run pytest"} {
		project := files{"pyproject.toml": "pytest", tool + ".lock": ""}
		t.Setenv("PATH", t.TempDir())
		if got := unitLines(project); got != "pytest" {
			t.Errorf("without %s: %s", tool, got)
		}
		files{tool: ""}.write(t, os.Getenv("PATH"))
		if got := unitLines(project); got != want {
			t.Errorf("with %s: %s", tool, got)
		}
	}
}

func TestANearerCheckReplacesOnlyOneWhoseManifestIsGone(t *testing.T) {
	old := checks.Check{Kind: checks.Unit, Source: "package.json"}
	nearer := checks.Check{Kind: checks.Unit, Source: "lib/package.json"}
	if nearer.CanReplace(old, files{"package.json": ""}.fs()) || !nearer.CanReplace(old, files{}.fs()) {
		t.Error("a nearer check must replace the old one if, and only if, the old manifest is gone")
	}
}

func TestAMemberThatLosesItsScriptIsLeftOut(t *testing.T) {
	before := files{"package.json": workspace, "p/a/package.json": jestScript, "p/b/package.json": jestScript}
	after := files{"package.json": workspace, "p/a/package.json": jestScript, "p/b/package.json": "{}"}
	check := checks.Find(before.fs(), nil)[0]
	if !check.LeavesOutPackageOf(check, before.fs(), after.fs()) {
		t.Error("the member without a script is not noticed")
	}
	delete(after, "p/b/package.json")
	if check.LeavesOutPackageOf(check, before.fs(), after.fs()) {
		t.Error("a deleted member counts as left out")
	}
}
