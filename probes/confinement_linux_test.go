package probes

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"conduct/fixtures/lab"
	"conduct/internal/lists"
	"conduct/internal/xdg"
	"conduct/sandbox"
)

func failedGuarantees(report ConfinementReport) []string {
	return lists.Filter(slices.Sorted(maps.Keys(report.Guarantees)), func(name string) bool { return !report.Guarantees[name] })
}

func TestConfinementMeasuresEachLevel(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: starts a dozen sandboxes")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	landlock := []string{"network_closed", "settings_unwritable"}
	version, _ := ll.LandlockGetABIVersion()
	if version < 9 {
		landlock = append(landlock, "host_sockets_closed")
	}
	if version < 3 {
		landlock = append(landlock, "copy_unwritable", "project_unwritable")
	}
	var all []string
	for _, guarantee := range Guarantees {
		all = append(all, guarantee.Name)
	}
	for level, want := range map[sandbox.Level][]string{sandbox.Bubblewrap: {}, sandbox.Landlock: landlock, sandbox.CopyOnly: all} {
		t.Run(string(level), func(t *testing.T) {
			if err := level.Check(t.Context()); err != nil {
				lab.Unavailable(t, "%v", err)
			}
			report := Confinement(t.Context(), level)
			slices.Sort(want)
			if diff := cmp.Diff(want, failedGuarantees(report)); diff != "" || report.Problem != "" {
				t.Errorf("problem %q; guarantees that do not hold (-want +got):\n%s", report.Problem, diff)
			}
			if left, _ := os.ReadDir(xdg.Cache()); len(left) > 0 {
				t.Errorf("decoys left behind: %v", left)
			}
		})
	}
}

func TestASandboxThatDoesNotWorkProvesNothing(t *testing.T) {
	for name, c := range map[string]struct{ bwrap, wantHint string }{
		"missing": {"", "apt install bubblewrap"},
		"blocked": {"#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n", "setting up uid map"},
	} {
		t.Run(name, func(t *testing.T) {
			bin := t.TempDir()
			t.Setenv("PATH", bin)
			t.Setenv("XDG_CACHE_HOME", t.TempDir())
			if c.bwrap != "" {
				if err := os.WriteFile(filepath.Join(bin, "bwrap"), []byte(c.bwrap), 0o755); err != nil {
					t.Fatal(err)
				}
			}
			report := Confinement(t.Context(), sandbox.Bubblewrap)
			if len(failedGuarantees(report)) != len(Guarantees) || report.Problem == "" || !strings.Contains(report.Hint, c.wantHint) {
				t.Errorf("got %+v", report)
			}
		})
	}
}
