package probes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduct/fixtures/lab"
	"conduct/harness"
	"conduct/sandbox"
)

func TestOnlyADefinitionCanOpenTheWholeSessionBus(t *testing.T) {
	for _, hasFilter := range []bool{false, true} {
		catalog := loadCatalog(t, `
			[harness.copilot]
			command = ["/bin/sh"]
			version = []
			[harness.mine]
			command = ["/bin/sh"]
			session_bus = true`)
		account := `{"loggedInUsers": [{"login": "lab"}]}` // Its token is not in this file, so it is in the keyring.
		if err := lab.WriteFile(filepath.Join(os.Getenv("HOME"), ".copilot/config.json"), account); err != nil {
			t.Fatal(err)
		}
		bin := t.TempDir()
		t.Setenv("PATH", bin)
		if hasFilter {
			if err := os.Symlink("/bin/sh", filepath.Join(bin, sandbox.BusFilter)); err != nil {
				t.Fatal(err)
			}
		}
		check := func(name string) Report {
			d, err := catalog.Get(name)
			if err != nil {
				t.Fatal(err)
			}
			return Harnesses(t.Context(), []*harness.Definition{d}, Options{})[0]
		}
		found := check("copilot")
		asksForFilter := found.State == LoggedOut && strings.Contains(found.Hint, "apt install "+sandbox.BusFilter)
		if found.WholeBus || found.Keyring != hasFilter || asksForFilter == hasFilter {
			t.Errorf("a login that conduct found, with the filter %t: %+v", hasFilter, found)
		}
		if declared := check("mine"); declared.State != Ready || !declared.Keyring || declared.WholeBus == hasFilter {
			t.Errorf("a declared login, with the filter %t: %+v", hasFilter, declared)
		}
	}
}
