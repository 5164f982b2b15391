package cases

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"conduct/fixtures/repo"
	"conduct/sandbox/snapshot"
)

func TestACopyHasNoBackupOfABugThatWasRestrictedLater(t *testing.T) {
	const restricted = "---\nvisibility: restricted\n---\nSECRET\n"
	old := repo.Files{projectDir + "/notes.md~": "Notes.\n"}
	current := repo.Files{"notes.md~": "Notes.\n"}
	for _, name := range []string{"hole.md", "hole.md~", "#hole.md#", "hole.md.orig"} {
		old[projectDir+"/"+name] = "SECRET\n"
		current[name] = restricted
	}
	old[projectDir+"/hole.md.bak"] = "SECRET\n" // The repository has only the bug itself by now.
	old[projectDir+"/billing/pay.go"] = "SECRET\n"
	current["billing/conduct.toml"] = "local_only = true"
	old[projectDir+"/.gone.md.swp"] = "SECRET\n"
	current["gone.md"] = restricted
	c := &Case{Dir: repo.Plain(t, old).Dir, Facts: Facts{Repository: repo.New(t, current).Dir}}

	listing, err := c.List(t.Context(), snapshot.CopyOptions{})
	if err != nil {
		t.Fatal(err)
	}
	copied, err := listing.CopyTo(t.Context(), filepath.Join(t.TempDir(), "copy"))
	if err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(maps.Keys(repo.Read(t, copied.Dir))); !slices.Equal(got, []string{"notes.md~"}) {
		t.Errorf("the copy has %q", got)
	}
}
