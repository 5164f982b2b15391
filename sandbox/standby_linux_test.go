package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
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
	s.waitUntil("the standby's keeper started", func() bool { return s.firstKeeper() != 0 })
	return standby, func() int { return len(s.launches()) }
}

func (s *scene) launches() []string {
	log, _ := os.ReadFile(s.root + "/launches")
	return strings.Fields(string(log))
}

// firstKeeper is the id of the first bwrap's keeper while that runs, and otherwise 0.
func (s *scene) firstKeeper() (pid int) {
	if bwraps := s.launches(); len(bwraps) > 0 {
		child, _ := os.ReadFile("/proc/" + bwraps[0] + "/task/" + bwraps[0] + "/children")
		pid, _ = strconv.Atoi(strings.TrimSpace(string(child)))
	}
	if argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Count(string(argv), "\x00") != 2 {
		return 0
	}
	return pid
}

func (s *scene) terminateKeeper() {
	time.Sleep(100 * time.Millisecond) // for it to come to wait for its order
	s.waitUntil("SIGTERM ended the keeper", func() bool {
		pid := s.firstKeeper()
		return pid == 0 || syscall.Kill(pid, syscall.SIGTERM) != nil
	})
}

func (s *scene) waitUntil(what string, happened func() bool) {
	for limit := time.Now().Add(time.Minute); !happened(); time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			s.Fatalf("a minute passed before %s", what)
		}
	}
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
		"its keeper has ended":       {func(_ *scene, b *Standby) { _ = b.keeper.line.CloseWrite() }, "cat main", "decoy\n", 2},
		"its keeper was told to end": {func(s *scene, _ *Standby) { s.terminateKeeper() }, "sleep 0.1; cat main", "decoy\n", 2},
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
