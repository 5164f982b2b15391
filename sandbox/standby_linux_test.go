package sandbox

import (
	"os"
	"strings"
	"testing"
	"time"
)

// standBy returns a standby whose mounts have been made, and a function that counts the starts of bwrap.
func (s *scene) standBy() (*Standby, func() int) {
	s.wrapBwrap(`echo $$ >>` + s.root + "/launches")
	standby := StandBy(s.Policy, Process{Argv: []string{"sh"}, Env: s.env})
	if standby == nil {
		s.Fatal("no standby")
	}
	s.Cleanup(standby.Dismiss)
	launches := func() []string {
		log, _ := os.ReadFile(s.root + "/launches")
		return strings.Fields(string(log))
	}
	keeperRuns := func(bwrap string) bool {
		child, _ := os.ReadFile("/proc/" + bwrap + "/task/" + bwrap + "/children")
		argv, _ := os.ReadFile("/proc/" + strings.TrimSpace(string(child)) + "/cmdline")
		return strings.Count(string(argv), "\x00") == 2
	}
	for limit := time.Now().Add(time.Minute); len(launches()) == 0 || !keeperRuns(launches()[0]); time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			s.Fatal("the standby's keeper never started")
		}
	}
	return standby, func() int { return len(launches()) }
}

func TestAStandbyIsUsedOnlyIfNothingHasChanged(t *testing.T) {
	hostNetwork, _ := os.Readlink("/proc/self/ns/net")
	replace := func(s *scene, path string) { _ = os.Rename(s.put(path+".draft", "new"), path) }
	for name, c := range map[string]struct {
		meanwhile  func(*scene, *Standby)
		line, want string
		launches   int
	}{
		"the CLI's state was written": {func(s *scene, _ *Standby) { replace(s, s.home+"/.own/login") }, "cat ~/.own/login", "new", 1},
		"a secret appeared in home":   {func(s *scene, _ *Standby) { s.put(s.home+"/.aws/key", "new") }, "cat ~/.aws/key", "", 1},
		"a secret appeared elsewhere": {func(s *scene, _ *Standby) { s.put(s.root+"/late/key", "new") }, "cat ~/../late/key", "", 2},
		"a hidden file was replaced":  {func(s *scene, _ *Standby) { replace(s, s.root+"/key") }, "cat ~/../key", "", 2},
		"a hidden folder was made again": {func(s *scene, _ *Standby) {
			_ = os.RemoveAll(s.root + "/keys")
			s.put(s.root+"/keys/key", "new")
		}, "cat ~/../keys/key", "", 2},
		"a setting was replaced":     {func(s *scene, _ *Standby) { replace(s, s.Settings[0]) }, "cd ~/.own; echo hook >settings.json; cat settings.json", "new", 2},
		"a private file was written": {func(s *scene, _ *Standby) { s.put(s.Private[0], "new") }, "cat ~/.own.json", "new", 2},
		"a socket appeared":          {func(s *scene, _ *Standby) { listen(s.TB.(*testing.T), "unix", s.root+"/agent") }, "test -S ~/../agent && echo open", "", 2},
		"the network must be closed": {func(s *scene, _ *Standby) { s.NoNetwork = true }, "test $(readlink /proc/self/ns/net) = '" + hostNetwork + "' && echo open", "", 2},
		"its keeper has ended":       {func(_ *scene, b *Standby) { b.keeper.end() }, "cat main", "decoy\n", 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, Bubblewrap, usualLayout)
			s.put(s.root+"/keys/key", "old")
			s.Hide = append(s.Hide, s.root+"/late", s.root+"/keys", s.put(s.root+"/key", "old"))
			s.Settings, s.Private = []string{s.put(s.home+"/.own/settings.json", "old")}, []string{s.put(s.home+"/.own.json", "old")}
			standby, launches := s.standBy()
			c.meanwhile(s, standby)
			var out strings.Builder
			_, err := Run(t.Context(), s.Policy, Process{Argv: []string{"sh", "-c", c.line}, Env: s.env, Stdout: &out, Standby: standby})
			if err != nil || out.String() != c.want || launches() != c.launches {
				t.Errorf("printed %q after %d launches (%v), want %q after %d", &out, launches(), err, c.want, c.launches)
			}
		})
	}
}
