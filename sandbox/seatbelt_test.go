package sandbox

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// These tests read the text of profiles. Only seatbelt_darwin_test.go shows what macOS does with it.

const macHome, macWork = "/Users/decoy", "/Users/decoy/.cache/conduct/work"

// macPolicies returns the policy of each kind of process.
func macPolicies(t *testing.T) map[string]Policy {
	for name := range strings.FieldsSeq(secretVariables + " XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR") {
		t.Setenv(name, "")
	}
	base := Policy{
		Level: Seatbelt, Home: macHome, Dir: macWork + "/copy", Project: macHome + `/my "odd\ project`,
		Scratch: macWork + "/call/tmp", Hide: []string{macWork},
	}
	cloud, local, check := base, base, base
	cloud.Write = []string{macHome + "/.own"}
	cloud.Hide = []string{macWork, macHome + "/.other"}
	cloud.Settings = []string{macHome + "/.own/user/settings.json"}
	cloud.TrustSettings = true
	closed := cloud
	closed.CloseHome = true
	closed.Keychain = true
	local.NoNetwork = true
	local.Forward = "127.0.0.1:11434"
	local.Keychain = true // This must have no effect.
	local.TrustSettings = true
	check.DirWritable = true
	check.HostLoopback = true
	check.Read = []string{base.Project + "/.venv"}
	command := check
	command.NoNetwork = true
	return map[string]Policy{"cloud": cloud, "closed": closed, "local": local, "check": check, "command": command}
}

// profileOf leaves out all but two of the well-known secrets.
func profileOf(p Policy) string {
	r := p.resolve()
	r.closeHome(nil)
	for _, secret := range WellKnownSecrets(p.Home) {
		if secret != macHome+"/.ssh" && secret != macHome+"/Library/Keychains" {
			delete(r.byPath, RealPath(secret))
		}
	}
	return r.seatbeltProfile()
}

// Run with CONDUCT_LAB_UPDATE=1 to accept a changed profile.
func TestSeatbeltProfiles(t *testing.T) {
	for name, policy := range macPolicies(t) {
		got := profileOf(policy)
		golden := "testdata/seatbelt/" + name + ".sb"
		if os.Getenv("CONDUCT_LAB_UPDATE") != "" {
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

func TestSeatbeltOpensEachThingOnlyToThoseThatNeedIt(t *testing.T) {
	policies := macPolicies(t)
	for text, owners := range map[string]string{
		`(allow file-read-data file-write* (subpath "/Users/decoy/Library/Keychains"))`: "closed",
		`(deny file-read-data file-write* (subpath "/Users/decoy/Library/Keychains"))`:  "cloud local check command",
		"com.apple.securityd.xpc":                            "closed",
		"com.apple.SecurityServer":                           "closed cloud",
		"com.apple.trustd.agent":                             "closed cloud check",
		"com.apple.dnssd.service":                            "closed cloud check",
		`(allow network-inbound (local ip "localhost:*"))`:   "command",
		`(allow network-outbound (remote ip "localhost:*"))`: "command",
		"(allow network-outbound (local":                     "",
		"launchservicesd":                                    "",
		mktempPaths:                                          "closed cloud check command",
	} {
		for name, policy := range policies {
			if got := strings.Contains(profileOf(policy), text); got != strings.Contains(owners, name) {
				t.Errorf("the profile %s has %s: %t", name, text, got)
			}
		}
	}
}

func TestSeatbeltOpensOnlyWhatMktempMakes(t *testing.T) {
	for name, want := range map[string]bool{
		"T/tmp.Ab3dEf6hIj": true, "T/tmp.Ab3dEf6h/inner/file": true, "T/my-test.Ab3dEf6hIj": true, "T/build.XXXXXX.Ab3dEf6h": true,
		"T": false, "T/xcrun_db": false, "T/xcrun_db-Ab3dEf6h": false, "T/com.acme.Editor.ShipIt.Ab3dEf6h": false,
		"T/com.microsoft.teams": false, "T/script.sh": false, "C/tmp.Ab3dEf6hIj": false, "T/cache/tmp.Ab3dEf6hIj": false,
	} {
		if got := regexp.MustCompile(mktempPaths).MatchString("/private/var/folders/ab/c_d0000gn/" + name); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestSeatbeltLetsNoHiddenPathBeMovedAway(t *testing.T) {
	const made = "/private/var/folders/ab/cd/T/tmp.Ab3dEf6hIj"
	policy := macPolicies(t)["cloud"]
	policy.Project = made + "/src/project"
	policy.Hide = append(policy.Hide, macHome+"/.own/notes/today.md")
	profile := profileOf(policy)
	for _, rule := range []string{
		`(deny file-write* (subpath "` + made + `"))`, `(deny file-write-unlink (literal "/Users/decoy/.own/notes"))`,
	} {
		if strings.Index(profile, rule) < strings.Index(profile, mktempPaths) {
			t.Errorf("%s is missing, or comes too early:\n%s", rule, profile)
		}
	}
}

func TestSeatbeltNeverLetsTheProjectBeListed(t *testing.T) {
	policy := macPolicies(t)["cloud"]
	policy.Project = macHome
	if profile := profileOf(policy); strings.Contains(profile, "(allow file-read-data (literal") {
		t.Error(profile)
	}
}

func TestALimitOfSeatbeltIsNamedOnlyWhereItApplies(t *testing.T) {
	policies := macPolicies(t)
	onLinux := policies["local"]
	onLinux.Level = Bubblewrap
	for output, want := range map[string]string{
		"Error: listen EPERM: operation not permitted 127.0.0.1":                                                "loopback",
		"httptest: failed to listen on a port: listen tcp6 [::1]:0: bind: operation not permitted":              "loopback",
		"    self.socket.bind(self.server_address)\nPermissionError: [Errno 1] Operation not permitted":         "loopback",
		"java.net.SocketException: Operation not permitted":                                                     "loopback",
		"mktemp: mkdtemp failed on /var/folders/ab/cd/T/tmp.Ab3dEf6hIj: Operation not permitted":                "$TMPDIR",
		"listen EADDRINUSE: address already in use\n\ntouch: /etc/hosts: Operation not permitted\nwant 2 got 3": "",
	} {
		if got := policies["local"].SeatbeltLimitIn(output); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q: got %q", output, got)
		}
		if got := policies["command"].SeatbeltLimitIn(output) + onLinux.SeatbeltLimitIn(output); got != "" {
			t.Errorf("%q, where the limit does not apply: got %q", output, got)
		}
	}
}
