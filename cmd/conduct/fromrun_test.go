package main

import (
	"os"
	"path/filepath"
	"testing"

	"conduct/conductor"
	"conduct/conductor/protocols/ask"
	"conduct/conductor/protocols/debate"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
)

func runDebate(t *testing.T, e *inprocess.Env, options func(*runfolder.Options)) *runfolder.Record {
	req := e.Request(debate.Protocol, "Why?")
	options(&req.Options)
	return e.Run(req, func(plan *conductor.Plan) error { return debate.Plan(t.Context(), plan, debate.Options{}) })
}

func TestAStrangersCodeStaysConfinedInTheNextRun(t *testing.T) {
	e := inprocess.New(t, repo.Files{"a.txt": "hello"})
	run := runDebate(t, e, func(o *runfolder.Options) { o.Checks.NotOwnCode, o.Checks.NoNetwork = true, true })
	req := e.Request(debate.Protocol, "")
	if err := newTestApp(t).addEarlierRun(&req, run.ID); err != nil || !req.Options.Checks.NotOwnCode || !req.Options.Checks.NoNetwork {
		t.Errorf("the checks are %+v: %v", req.Options.Checks, err)
	}
}

func TestAQuestionUsesTheHarnessesOfOnlyTheUsersOwnRun(t *testing.T) {
	e := inprocess.New(t, repo.Files{"more.toml": "[harness.delta]\ncommand = ['true']\n"})
	config := filepath.Join(e.Project.Dir, "more.toml")
	run := runDebate(t, e, func(o *runfolder.Options) { o.Config = config })
	for _, want := range []string{config, ""} {
		req := e.Request(ask.Protocol, "Are you sure?")
		if err := new(askCommand).adapt(newTestApp(t).app, &req, run); err != nil || req.Options.Config != want {
			t.Errorf("--config is %q, want %q: %v", req.Options.Config, want, err)
		}
		// Without the index, the run is somebody else's.
		if err := os.RemoveAll(filepath.Join(e.Home.Dir, ".local/state")); err != nil {
			t.Fatal(err)
		}
	}
}
