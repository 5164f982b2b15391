package checks_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"conduct/conductor/checks"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/fixtures/samples"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// install adds installed dependencies to a sample, as in a developer's checkout, and makes its tests need them.
func install(t *testing.T, l *lab.Lab, name, dir string) {
	t.Helper()
	switch name {
	case "checkout":
		files{
			"node_modules/cached/index.js": `require("fs").mkdirSync(__dirname + "/../.cache/cached", {recursive: true});`,
			"test/cached.test.js":          `import "cached"; import { test } from "node:test"; test("a dependency writes its cache", () => {});`,
		}.write(t, dir)
	case "invoices":
		// No pythonpath setting: only the editable install, which names the project itself, finds the package.
		files{"pyproject.toml": "[tool.pytest.ini_options]\n"}.write(t, dir)
		out, err := l.Command(dir, "sh", "-c", `python3 -m venv --without-pip --system-site-packages .venv &&
			cd .venv/lib/python*/site-packages && echo "$0/src" > __editable__.invoices.pth &&
			printf '#!%s/.venv/bin/python\nimport pytest\nraise SystemExit(pytest.main())\n' "$0" > "$0/.venv/bin/pytest" &&
			chmod +x "$0/.venv/bin/pytest"`, dir).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
}

func TestTheSamplesGoFromRedToGreenInAThrowawayCopy(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: it runs each sample's tests twice in every kind of sandbox")
	}
	for _, sample := range samples.All() {
		for _, level := range sandbox.Levels() {
			t.Run(sample.Name+"/"+string(level), func(t *testing.T) {
				t.Parallel()
				for _, tool := range sample.Tools {
					lab.Need(t, tool, "install it with your package manager")
				}
				if err := level.Check(t.Context()); err != nil {
					lab.Unavailable(t, "%v", err)
				}
				l := lab.New(t)
				project := filepath.Join(l.Home, sample.Name)
				must(t, samples.Write(sample.Name, project))
				must(t, samples.WritePart(sample.Name, samples.Test, project))
				install(t, l, sample.Name, project)
				before := repo.Read(t, project)

				listing, err := snapshot.List(t.Context(), snapshot.CopyOptions{Project: project})
				must(t, err)
				shared, err := listing.CopyTo(t.Context(), filepath.Join(l.Root, "copy"))
				must(t, err)
				throwaway, err := shared.Throwaway(t.Context(), filepath.Join(l.Root, "throwaway"))
				must(t, err)

				red := runSuite(t, throwaway, sandbox.Policy{Level: level, Project: project})
				must(t, samples.WritePart(sample.Name, samples.Fix, throwaway.Dir))
				green := runSuite(t, throwaway, sandbox.Policy{Level: level, Project: project})
				c := checks.Compare(red, green)
				if red.Status != checks.Failed || green.Status != checks.Passed || len(c.Fixed) != 1 || !c.NoWorse() {
					t.Errorf("before the fix it %s:\n%s\nafter it, it %s:\n%s", red.Summary(), red.Output, green.Summary(), green.Output)
				}
				if green.Line != sample.Suite || strings.Contains(green.Output, "(cached)") {
					t.Errorf("%q ran as:\n%s", green.Line, green.Output)
				}
				if diff := cmp.Diff(before, repo.Read(t, project)); diff != "" {
					t.Errorf("the project changed:\n%s", diff)
				}
			})
		}
	}
}

func runSuite(t *testing.T, throwaway *snapshot.Throwaway, policy sandbox.Policy) checks.Result {
	t.Helper()
	place := checks.Place{Dir: throwaway.Dir, SeenAs: throwaway.Policy(policy).WorkDir()}
	suite := checks.Find(os.DirFS(throwaway.Dir), nil)[0]
	result, err := checks.Run(place, suite.Line, func(line string, output io.Writer) (checks.Exit, error) {
		exit, err := throwaway.Command(t.Context(), policy, snapshot.Command{Line: line, Output: output})
		return checks.Exit{Code: exit.Exit}, err
	})
	must(t, err)
	return result
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
