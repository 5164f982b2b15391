package snapshot

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/sandbox"
)

// atEachLevel runs a shell line in a patched throwaway copy of p, and expects that output.
func atEachLevel(t *testing.T, p repo.Project, patch, line, want string) {
	for _, level := range []sandbox.Level{sandbox.Bubblewrap, sandbox.Landlock, sandbox.CopyOnly} {
		t.Run(string(level), func(t *testing.T) {
			needLevel(t, level)
			before := repo.Read(t, p.Dir)
			options := ThrowawayOptions{Level: level, Patches: [][]byte{[]byte(patch)}}
			w := newThrowaway(t, copyOf(t, mustList(t, CopyOptions{Project: p.Dir})), options)
			var out strings.Builder
			command := Command{Line: line, Env: []string{"GIVEN=given"}, Output: &out}
			result, err := w.Command(t.Context(), sandbox.Policy{Level: level, Project: p.Dir}, command)
			if err != nil || result.Exit != 0 || out.String() != want {
				t.Errorf("%+v, %v, output:\n%s", result, err, &out)
			}
			if diff := cmp.Diff(before, repo.Read(t, p.Dir)); diff != "" {
				t.Errorf("the project changed:\n%s", diff)
			}
			if got := string(patchOf(t, w)); strings.Count(got, "diff --git") != 1 {
				t.Errorf("the patch has more than was given:\n%s", got)
			}
		})
	}
}

func TestThrowawayHasNodeModulesOfItsOwn(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: runs Node.js in sandboxes")
	}
	lab.Need(t, "node", "install Node.js")
	p := repo.New(t, repo.Files{".gitignore": "node_modules/", "package.json": "{}", "packages/own/index.js": "module.exports = 'old'\n"})
	p.Write(repo.Files{"node_modules/dep/index.js": "module.exports = require('own')", "node_modules/own": "-> ../packages/own"})
	const patch = "--- a/packages/own/index.js\n+++ b/packages/own/index.js\n" +
		"@@ -1 +1 @@\n-module.exports = 'old'\n+module.exports = 'patched'\n"
	const line = `mkdir node_modules/.cache && echo x > node_modules/.cache/x && node -p "require('dep')" &&
		git status --short && git rev-list --count HEAD && echo $GIVEN`
	atEachLevel(t, p, patch, line, "patched\n1\ngiven\n")
}

func TestAnEditableInstallImportsTheThrowaway(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: runs Python in sandboxes")
	}
	lab.Need(t, "python3", "install Python 3")
	p := repo.New(t, repo.Files{".gitignore": ".venv/", "lib/own.py": "side = 'old'\n"})
	const makeVenv = `cd "$0" && python3 -m venv --without-pip .venv && echo .venv/lib/python*/site-packages`
	out, err := exec.Command("sh", "-c", makeVenv, p.Dir).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	p.In(strings.TrimSpace(string(out))).Write(repo.Files{"__editable__.own.pth": p.Dir + "/lib\n", "dep.py": "from own import side"})
	atEachLevel(t, p, "--- a/lib/own.py\n+++ b/lib/own.py\n@@ -1 +1 @@\n-side = 'old'\n+side = 'patched'\n",
		`for python in python .venv/bin/python; do $python -c 'import dep; print(dep.side)'; done`, "patched\npatched\n")
}

func TestACommandThatTimesOutHasFailed(t *testing.T) {
	w, _ := throwawayOf(t, repo.New(t, repo.Files{"a": "a"}))
	command := Command{Line: "trap 'exit 0' TERM; sleep 600 & wait", Timeout: 100 * time.Millisecond}
	result, err := w.Command(t.Context(), sandbox.Policy{Level: sandbox.CopyOnly}, command)
	if err != nil || !result.TimedOut || result.Exit == 0 {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestADependencyFolderBringsNothingWithheld(t *testing.T) {
	kept := repo.Files{".gitignore": "node_modules/\n.venv/", "go.mod": ""}
	p := repo.New(t, kept)
	p.Write(repo.Files{
		"vendor/deploy.txt": fakeKey, ".venv/pyvenv.cfg": "",
		"node_modules/@ours/a.js": "", "node_modules/.npmrc": "", "node_modules/open/a.js": "",
		"venv": "-> " + repo.Plain(t, repo.Files{"pyvenv.cfg": ""}).Dir,
	})
	c, err := OpenCopy(copyOf(t, mustList(t, CopyOptions{Project: p.Dir, Withhold: []string{"@ours", ".venv"}})).Dir)
	if err != nil {
		t.Fatal(err)
	}
	w, err := c.Throwaway(t.Context(), t.TempDir()+"/work")
	if err != nil {
		t.Fatal(err)
	}
	kept["node_modules/open/a.js"] = ""
	wantSame(t, kept, repo.Read(t, w.Dir))
	wantSame(t, []string{w.Dir, c.gitDir()}, w.Policy(sandbox.Policy{}).Read)
}

func TestAnEditableInstallIsFoundBehindPyenvsShims(t *testing.T) {
	p := repo.New(t, repo.Files{"backend/pyproject.toml": "", "backend/src/own.py": ""})
	pyenv := repo.Plain(t, repo.Files{"versions/3.12.0/lib/python3.12/site-packages/own.pth": p.Dir + "/backend/src\n"})
	t.Setenv("PATH", os.Getenv("PATH")+":"+pyenv.Dir+"/shims")
	w, _ := throwawayOf(t, p)
	if env := strings.Join(w.pythonEnv("/copy"), " "); !strings.HasSuffix(env, "PYTHONPATH=/copy/backend/src") {
		t.Error(env)
	}
}

func TestSrcIsOnPythonsPathUnlessItIsAPackage(t *testing.T) {
	for want, files := range map[string]repo.Files{
		"src .": {"pyproject.toml": "", "src/own/a.py": "", "test_a.py": "import own.a, srcset\n"},
		".":     {"pyproject.toml": "", "src/logging.py": "", "test_a.py": "import os\nfrom src.logging import log\n"},
		"":      {"src/a.py": ""},
	} {
		w, _ := throwawayOf(t, repo.New(t, files))
		if got := strings.Join(w.usualRoots(), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
