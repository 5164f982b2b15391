package conductor_test

import (
	"path/filepath"
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

func TestOnlyAModelsCodeFindsTheHomeFolderClosed(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: starts sandboxes")
	}
	level, _ := sandbox.Choose(t.Context(), "auto")
	if level == sandbox.CopyOnly {
		lab.Unavailable(t, "no confinement works here")
	}
	home := repo.Plain(t, repo.Files{"sibling/data": "DECOY", "project/main": ""})
	t.Setenv("HOME", home.Dir)
	project := filepath.Join(home.Dir, "project")
	listing, err := snapshot.List(t.Context(), snapshot.CopyOptions{Project: project})
	if err != nil {
		t.Fatal(err)
	}
	shared, err := listing.CopyTo(t.Context(), filepath.Join(t.TempDir(), "copy"))
	if err != nil {
		t.Fatal(err)
	}
	output := func(byModel bool) string {
		throwaway, err := shared.NewThrowaway(t.Context(), t.TempDir(), snapshot.ThrowawayOptions{Level: level, OwnCode: !byModel})
		if err != nil {
			t.Fatal(err)
		}
		command := conductor.Command{Line: "cat ~/sibling/data", ByModel: byModel}
		runs, err := command.RunIn(t.Context(), throwaway, sandbox.Policy{Level: level, Project: project}, runfolder.CheckOptions{})
		if err != nil {
			t.Fatal(err)
		}
		return runs[0].Output
	}
	if got := output(false); got != "DECOY" {
		t.Errorf("the user's code printed %q", got)
	}
	if got := output(true); strings.Contains(got, "DECOY") || !strings.Contains(got, "add it to readable") {
		t.Errorf("a model's code printed %q", got)
	}
	home.Write(repo.Files{".config/conduct/config.toml": `readable = ["~/sibling"]`})
	if got := output(true); got != "DECOY" {
		t.Errorf("with readable, a model's code printed %q", got)
	}
}
