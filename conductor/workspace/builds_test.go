package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"conduct/fixtures/repo"
	"conduct/internal/tree"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// fakeGo stands for a compiler, whose cache holds the source that it has read.
const fakeGo = "#!/bin/sh\n[ $1 = test ] && mkdir -p $GOCACHE && cat *.go >>$GOCACHE/built\n"

// keptBy returns the build cache of a new run, and that run's workspace.
func keptBy(t *testing.T, options snapshot.CopyOptions, readOnly bool) (string, *Workspace) {
	t.Helper()
	w, request := newRun(t, options)
	request.ReadOnly = readOnly
	return w.KeptBuilds(t.Context(), request), w
}

func newRun(t *testing.T, options snapshot.CopyOptions) (*Workspace, BuildRequest) {
	t.Helper()
	w := New(filepath.Base(t.TempDir()), Privacy{})
	t.Cleanup(func() { _ = w.Remove() })
	listing, err := snapshot.List(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	shared, err := w.MakeCopy(t.Context(), listing)
	if err != nil {
		t.Fatal(err)
	}
	return w, BuildRequest{Shared: shared, Options: options, Policy: sandbox.Policy{Level: sandbox.CopyOnly}}
}

func newGoProject(t *testing.T) snapshot.CopyOptions {
	tools := repo.Plain(t, repo.Files{"go": fakeGo, "rustc": "#!/bin/sh\n"})
	t.Setenv("PATH", tools.Dir+":"+os.Getenv("PATH"))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("CONDUCT_BUILD_CACHE", "")
	p := repo.New(t, repo.Files{"go.mod": "", "a.go": "default ", "private.go": "withheld "})
	p.Git("branch", "-M", "main")
	p.Git("checkout", "-b", "change")
	p.Commit("Change", repo.Files{"a.go": "committed "})
	p.Write(repo.Files{"b.go": "uncommitted "})
	return snapshot.CopyOptions{Project: p.Dir, Withhold: []string{"private.go"}, UserInclude: []string{"private.go"}}
}

func TestOnlyTheScreenedDefaultBranchFillsTheBuildCache(t *testing.T) {
	options := newGoProject(t)
	if dir, _ := keptBy(t, options, true); dir != "" || tree.Exists(buildsRoot()) {
		t.Fatalf("a local-only run has filled %q", dir)
	}
	for _, readOnly := range []bool{false, false, true} {
		dir, _ := keptBy(t, options, readOnly)
		if built := repo.Text(t, dir, "gocache/built"); built != "default " {
			t.Errorf("the cache holds %q", built)
		}
	}
	options.Withhold = append(options.Withhold, "a.go")
	if dir, _ := keptBy(t, options, true); dir != "" {
		t.Error("the cache is still used after its source was withheld")
	}
}

func TestABuildCacheIsRemovedWhenOldOrCleanedButNotWhileInUse(t *testing.T) {
	options := newGoProject(t)
	dir, w := keptBy(t, options, false)
	if cleaned, err := Clean(false); err != nil || cleaned.BuildCaches != 0 || !tree.IsDir(dir) {
		t.Fatalf("while in use: %+v, %v", cleaned, err)
	}
	_ = w.Remove()
	if cleaned, err := Clean(false); err != nil || cleaned.BuildCaches != 1 || tree.Exists(dir) {
		t.Fatalf("after use: %+v, %v", cleaned, err)
	}
	dir, w = keptBy(t, options, false)
	_ = w.Remove()
	if err := os.Chtimes(dir, time.Time{}, time.Now().Add(-maxBuildAge)); err != nil {
		t.Fatal(err)
	}
	if again, _ := keptBy(t, options, true); again != "" || tree.Exists(dir) {
		t.Error("an old cache is kept")
	}
}

func TestACallThatEndsNeitherWaitsForTheBuildCacheNorStopsItsFilling(t *testing.T) {
	w, request := newRun(t, newGoProject(t))
	mayFinish := filepath.Join(t.TempDir(), "may-finish")
	slowGo := strings.Replace(fakeGo, "\n", "\nuntil [ -e '"+mayFinish+"' ]; do sleep 0.01; done\n", 1)
	t.Setenv("PATH", repo.Plain(t, repo.Files{"go": slowGo}).Dir+":"+os.Getenv("PATH"))
	ended, end := context.WithCancel(t.Context())
	end()
	if dir := w.KeptBuilds(ended, request); dir != "" {
		t.Fatalf("an unfinished cache was given out: %s", dir)
	}
	if err := os.WriteFile(mayFinish, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if built := repo.Text(t, w.KeptBuilds(t.Context(), request), "gocache/built"); built != "default " {
		t.Errorf("the cache holds %q", built)
	}
}

func TestAFileThatIsWithheldOnlyAsItIsNowStaysOutOfTheBuildCache(t *testing.T) {
	options := newGoProject(t)
	keptBy(t, options, false)
	key := "-----BEGIN PRIVATE " + "KEY-----\n" + strings.Repeat("MIIE", 16) + "\n"
	if err := os.WriteFile(filepath.Join(options.Project, "a.go"), []byte(key), 0o666); err != nil {
		t.Fatal(err)
	}
	dir, _ := keptBy(t, options, false)
	if dir != "" && strings.Contains(repo.Read(t, dir)["gocache/built"], "default") {
		t.Error("the cache holds the default branch's version of a withheld file")
	}
}
