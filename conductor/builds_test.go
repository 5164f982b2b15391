package conductor_test

import (
	"context"
	"errors"
	"os"
	"testing"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/fixtures/repo"
	"conduct/sandbox"
)

// newGoEnv has a project on its default branch, a user's build cache, and a compiler that writes "kept" into its cache.
func newGoEnv(t *testing.T) *testEnv {
	if !sandbox.Bubblewrap.CanMount(t.Context(), sandbox.Overlay{At: t.TempDir(), Sources: []string{t.TempDir()}}) {
		t.Skip("overlays need bubblewrap 0.11 and Linux 5.11")
	}
	e := newEnv(t)
	e.req.Options.Confine = string(sandbox.Bubblewrap)
	e.Project.Git("init", "-qb", "main")
	e.Project.Commit("Start", repo.Files{"go.mod": ""})
	const compiler = "#!/bin/sh\n[ $1 = test ] && mkdir $GOCACHE && echo kept >$GOCACHE/entry\n"
	e.Home.Write(repo.Files{"go-build/entry": "user's\n", "bin/go": compiler})
	t.Setenv("GOCACHE", e.Home.In("go-build").Dir)
	t.Setenv("PATH", e.Home.In("bin").Dir+":"+os.Getenv("PATH"))
	t.Setenv("CONDUCT_BUILD_CACHE", "")
	return e
}

const readAndPoison = "cat $GOCACHE/entry 2>/dev/null; mkdir -p $GOCACHE; echo poison >$GOCACHE/entry"

func TestAModelsCodeGetsOnlyTheKeptBuildCacheAndCannotChangeIt(t *testing.T) {
	e := newGoEnv(t)
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		for key, want := range map[string]string{"model": "kept\n", "user": "user's\n"} {
			runs, err := run.Check(ctx, key, conductor.Command{Line: readAndPoison, ByModel: key == "model"})
			must(t, err)
			wantEqual(t, "the cache of the "+key, runs[0].Output, want)
		}
		runs, err := run.Check(ctx, "paths", conductor.Command{Line: "cat ~/go-build/* ~/.cache/conduct/builds/*/*/* 2>&-", ByModel: true})
		wantEqual(t, "the caches at their real paths", runs[0].Output, "")
		return err
	})
	e.run(runfolder.Done)
	e.run(runfolder.Done)
}

func TestALocalOnlyRunFillsNoBuildCache(t *testing.T) {
	e := newGoEnv(t)
	e.req.LocalOnly = true
	checked := errors.New("checked")
	_, err := e.Plan(e.req, func(plan *conductor.Plan) error {
		runs, err := plan.Check(t.Context(), conductor.Command{Line: readAndPoison, ByModel: true})
		must(t, err)
		wantEqual(t, "the cache", runs[0].Output, "")
		return checked
	})
	wantEqual(t, "the plan ran the command", errors.Is(err, checked), true)
	wantEqual(t, "a cache is kept", repo.Exists(e.Home.In(".cache/conduct/builds").Dir), false)
}
