package sandbox

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Run with UPDATE_GOLDEN=1 to accept a changed profile.
func TestSeatbeltProfiles(t *testing.T) {
	const home, work = "/Users/decoy", "/Users/decoy/.cache/conduct/work"
	for name := range strings.FieldsSeq(secretVariables + " XDG_CONFIG_HOME XDG_RUNTIME_DIR") {
		t.Setenv(name, "")
	}
	base := Policy{Home: home, Dir: work + "/copy", Project: home + `/my "odd\ project`, Scratch: work + "/call/tmp", Hide: []string{work}}
	cloud, local, command := base, base, base
	cloud.Write, cloud.Hide = []string{home + "/.own"}, []string{work, home + "/.other"}
	cloud.Settings = []string{home + "/.own/user/settings.json"}
	local.NoNetwork, local.Forward = true, "127.0.0.1:11434"
	command.NoNetwork, command.DirWritable, command.Read = true, true, []string{base.Project + "/.venv"}
	for name, policy := range map[string]Policy{"cloud": cloud, "local": local, "command": command} {
		r := policy.ruling()
		for _, secret := range WellKnownSecrets(home) {
			if secret != home+"/.ssh" { // one stands for all
				delete(r.byPath, RealPath(secret))
			}
		}
		got, golden := r.seatbeltProfile(), "testdata/seatbelt/"+name+".sb"
		if os.Getenv("UPDATE_GOLDEN") != "" {
			if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, _ := os.ReadFile(golden)
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", golden, diff)
		}
	}
}
