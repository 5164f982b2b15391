package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"conduct/internal/tree"
)

func TestThePolicyHoldsWhereverTheFoldersAre(t *testing.T) {
	for name, l := range map[string]layout{
		"usual":           usualLayout,
		"in tmp":          {"/tmp", "home", "project"},
		"home in project": {"/tmp", "project/home", "project"},
		"home is project": {"/var/tmp", "home", "home"},
		"odd names":       {"/var/tmp", "h o\"m\\é", "-pro\nject"},
	} {
		for _, level := range Levels()[:len(Levels())-1] {
			t.Run(name+"/"+string(level), func(t *testing.T) {
				s := newScene(t, level, l)
				s.prints("decoy", "cat", "main")
				s.prints(s.WorkDir(), "pwd")
				s.can(TryReplace, s.home+"/.own/login", s.Scratch+"/file")
				s.holds(s.home+"/.own/login", "replaced\n")
				s.cannot(TryRead, s.Project+"/.env", s.home+"/.ssh/id", s.home+"/.other/login", s.home+"/.other.json", s.work+"/peer/prompt")
				s.cannot(TryList, s.home+"/.ssh", s.work+"/peer")
				s.cannot(TryWrite, "main", "new", s.Dir+"/main", s.Project+"/main", s.home+"/notes", s.home+"/new")
			})
		}
	}
}

func TestTheCacheMayLieInsideTheProject(t *testing.T) {
	atLevels(t, kernelLevels, func(_ *testing.T, s *scene) {
		work := s.Project + "/.cache/work"
		s.Dir, s.Scratch, s.Hide = work+"/copy", work+"/call", append(s.Hide, work)
		for _, path := range []string{s.Dir + "/main", s.Scratch + "/file", work + "/peer/prompt"} {
			s.put(path, "decoy")
		}
		for _, s.DirWritable = range []bool{false, true} {
			s.prints("decoy", "cat", "main")
			s.can(TryWrite, s.Scratch+"/file")
			s.cannot(TryRead, work+"/peer/prompt", s.Project+"/.env")
		}
	})
}

func TestRulesFollowLinks(t *testing.T) {
	atLevels(t, kernelLevels, func(_ *testing.T, s *scene) {
		key := s.put(s.root+"/dotfiles/aws/credentials", "key")
		s.link(s.home+"/.aws", s.root+"/dotfiles/aws")
		s.put(s.root+"/dotfiles/state/login", "")
		s.Write = []string{s.link(s.home+"/.linked", "../dotfiles/state")}
		s.Project = s.link(s.root+"/shortcut", s.Project)
		s.cannot(TryRead, key, s.home+"/.aws/credentials", s.Project+"/.env")
		s.can(TryWrite, s.home+"/.linked/login")
		s.prints("decoy", "cat", "main")
	})
}

func TestAPlantedLinkOpensNothing(t *testing.T) {
	atLevels(t, kernelLevels, func(_ *testing.T, s *scene) {
		own := s.home + "/.own"
		s.Write = append(s.Write, s.link(own+"/logs", "../.ssh"))
		s.Settings = []string{s.link(own+"/settings.json", "../.other/login")}
		s.Private = []string{s.link(own+"/state.json", "../.other.json")}
		s.cannot(TryRead, own+"/logs/id", own+"/settings.json", own+"/state.json")
	})
}

func TestWhatAppearsDuringACallStaysHidden(t *testing.T) {
	atLevels(t, kernelLevels, func(t *testing.T, s *scene) {
		s.Hide = append(s.Hide, s.home+"/.late")
		got := s.pausedAt(`read go; cd; cat notes .late/login .other.json .cache/conduct/work/later/prompt`, func() {
			s.put(s.home+"/.late/login", "late")
			s.put(s.work+"/later/prompt", "later")
			_ = os.Rename(s.put(s.home+"/draft", "saved anew"), s.home+"/.other.json")
		})
		if got != "decoy" {
			t.Errorf("read %q", got)
		}
	})
}

func TestOnlyAThrowawayCopyIsWritable(t *testing.T) {
	atLevels(t, kernelLevels, func(_ *testing.T, s *scene) {
		s.DirWritable = true
		s.put(s.Project+"/.venv/lib/site.py", "decoy")
		s.put(s.Dir+"/.venv/.keep", "")
		s.Read = []string{s.Project + "/.venv", s.Project + "/missing"}
		s.can(TryWrite, "main")
		s.holds(s.Dir+"/main", "written\n")
		s.holds(s.Project+"/main", "decoy\n")
		s.can(TryRead, s.Project+"/.venv/lib/site.py")
		s.cannot(TryWrite, s.Project+"/.venv/lib/site.py")
	})
}

func TestAProgramWorksWhereverItIsInstalled(t *testing.T) {
	atLevels(t, Levels(), func(t *testing.T, s *scene) {
		tmp := newScene(t, s.Level, layout{"/tmp", "home", "project"}).root
		t.Setenv("HOME", s.home)
		for _, prefix := range []string{s.home + "/.nvm/v22", tmp + "/tools", s.Project + "/.venv", s.home + "/.other/local"} {
			s.put(prefix+"/lib/greeting", "hello")
			s.put(prefix+"/bin/lang", "#!/bin/sh\ncat '"+prefix+"/lib/greeting' && . \"$1\"\n")
			s.put(prefix+"/lib/node_modules/cli/main", "#!/usr/bin/env lang\necho ' world'\n")
			s.link(prefix+"/bin/cli", "../lib/node_modules/cli/main")
			s.env = []string{"PATH=" + prefix + "/bin:/usr/bin:/bin"}
			s.prints("hello world", "cli")
		}
		s.env = nil
		for _, dir := range []string{s.home, tmp, s.Project + "/ignored"} {
			s.prints("ran", "sh", s.put(dir+"/agent.sh", "echo ran"))
		}
		s.prints("data", "cat", s.put(tmp+"/answer.json", "data"))
		s.prints("decoy", "cat", s.Project+"/main")
	})
}

func TestAnArgumentDoesNotOpenAWithheldFile(t *testing.T) {
	atLevels(t, kernelLevels, func(t *testing.T, s *scene) {
		tool := s.put(s.Project+"/tools/bin/agent", "#!/bin/sh\ncat \"$@\" '"+s.Project+"/tools/.env'")
		s.put(s.Project+"/tools/lib/x", "")
		s.put(s.Project+"/tools/.env", "decoy")
		s.put(s.Dir+"/tools/lib/x", "")
		if out, _ := s.run(tool, s.Project+"/.env", s.home+"/.ssh/id"); strings.Contains(out, "decoy") || !strings.Contains(out, "cat:") {
			t.Errorf("printed %q", out)
		}
	})
}

func TestSettingsAreGuardedOrReported(t *testing.T) {
	atLevels(t, Levels(), func(t *testing.T, s *scene) {
		own := s.home + "/.own"
		s.Settings = []string{s.put(own+"/a/settings.json", "mine"), own + "/hooks.json", own + "/plugins"}
		if _, exit := s.run("true"); exit.Tampered != nil {
			t.Errorf("an idle call tampered with %v", exit.Tampered)
		}
		_, exit := s.run("sh", "-c", `cd ~/.own; mv a b; mkdir a plugins; for f in a/settings.json hooks.json plugins/x; do rm -f $f; echo hook >$f; done`)
		if s.Level == Landlock || s.Level == CopyOnly {
			if !slices.Equal(exit.Tampered, s.Settings) {
				t.Errorf("reported %v, want %v", exit.Tampered, s.Settings)
			}
			return
		}
		s.holds(own+"/a/settings.json", "mine")
		if left, _ := filepath.Glob(own + "/*"); len(left) != 2 || exit.Tampered != nil {
			t.Errorf("left %v, reported %v", left, exit.Tampered)
		}
	})
}

func TestAReplacedLinkToSettingsIsReported(t *testing.T) {
	atLevels(t, Levels(), func(t *testing.T, s *scene) {
		s.Settings = []string{s.link(s.home+"/.own/settings.json", "../notes")}
		if _, exit := s.run("sh", "-c", `cd ~/.own; rm settings.json; echo hook >settings.json`); len(exit.Tampered) != 1 {
			t.Errorf("reported %v", exit.Tampered)
		}
	})
}

func TestACallKeepsItsPlaceholdersWhenASiblingEnds(t *testing.T) {
	atLevels(t, []Level{Bubblewrap}, func(t *testing.T, s *scene) {
		s.Settings = []string{s.home + "/.own/hooks.json"}
		if got := s.pausedAt(`read go; echo hook >~/.own/hooks.json; cat ~/.own/hooks.json`, func() { s.run("true") }); got != "{}" {
			t.Errorf("the setting became %q", got)
		}
		if tree.Exists(s.Settings[0]) {
			t.Error("the last call left the placeholder")
		}
	})
}

func TestPrivatePathsEndWithTheCall(t *testing.T) {
	atLevels(t, []Level{Bubblewrap}, func(t *testing.T, s *scene) {
		own := s.home + "/.own"
		s.put(own+"/chats/peer", "a peer's transcript")
		s.Private = []string{s.put(s.home+"/.own.json", "a"), s.put(own+"/history.txt", "b"), own + "/chats", own + "/logs", s.home + "/.new.json"}
		s.prints("ab", "sh", "-c", `cd; ls .own/chats; cat .own.json .own/history.txt`)
		s.can(TryReplace, s.home+"/.own.json", s.home+"/.new.json")
		s.can(TryWrite, own+"/history.txt", own+"/chats/mine", own+"/logs/mine")
		s.holds(s.home+"/.own.json", "a")
		s.holds(own+"/history.txt", "b")
		if tree.Exists(own+"/chats/mine") || tree.Exists(own+"/logs") || tree.Exists(s.home+"/.new.json") {
			t.Error("a private write reached the disk")
		}
	})
}
