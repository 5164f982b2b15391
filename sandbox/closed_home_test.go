package sandbox

import (
	"strings"
	"testing"
)

func TestAClosedHomeHoldsOnlyWhatIsNeeded(t *testing.T) {
	atLevels(t, kernelLevels, func(t *testing.T, s *scenario) {
		linked := s.link(s.root+"/linked-home", s.home)
		t.Setenv("HOME", linked)
		t.Setenv("XDG_DATA_HOME", s.root+"/data")
		closed := []string{s.home + "/notes", linked + "/notes"}
		closed = append(closed, s.write(s.home+"/src/sibling/main", "x"), s.write(s.root+"/data/app/db", "x"))
		s.can(TryRead, closed...)

		s.CloseHome = true
		s.write(s.home+"/.local/share/tool/lib/greeting", "hello")
		s.write(s.home+"/.local/share/tool/bin/tool", "#!/bin/sh\ncat ~/.local/share/tool/lib/greeting")
		s.link(s.home+"/.local/bin/tool", "../share/tool/bin/tool")
		s.write(s.home+"/.local/lib/a", "")
		s.Env = []string{"HOME=" + linked, "PATH=" + linked + "/.local/bin:/usr/bin:/bin", "KEY=" + s.home + "/.ssh/id"}
		s.Private = []string{s.write(s.home+"/.own.json", "{}")}
		s.wantOutput("hello", "tool")
		s.wantOutput("hello", "sh", "-c", "tool")
		s.can(TryRead, "main", linked+"/.own/login", linked+"/.own.json")
		s.cannot(TryRead, append(closed, s.home+"/.ssh/id", s.write(s.home+"/.local/share/app/db", "x"))...)
		s.cannot(TryList, s.home+"/src/sibling")
	})
}

func TestOpenRevealsNothingOfTheRun(t *testing.T) {
	atLevels(t, kernelLevels, func(_ *testing.T, s *scenario) {
		s.CloseHome = true
		s.Open = []string{s.home + "/src", s.home + "/.ssh", s.Project, s.Project + "/.env", s.work + "/peer", s.home + "/.other"}
		s.can(TryRead, s.write(s.home+"/src/sibling/main", "x"), s.home+"/.ssh/id")
		s.cannot(TryRead, s.home+"/notes", s.Project+"/.env", s.work+"/peer/prompt", s.home+"/.other/login")
	})
}

func TestAValueFromTheProjectOpensNothing(t *testing.T) {
	atLevels(t, kernelLevels, func(t *testing.T, s *scenario) {
		s.CloseHome = true
		script := s.write(s.home+"/src/sibling/main.py", "decoy")
		s.Env = []string{"MODEL=" + script}
		s.wantOutput("decoy", "cat", script)
		s.Untrusted = []string{script}
		if out, _ := s.run("cat", script); strings.Contains(out, "decoy") {
			t.Errorf("printed %q", out)
		}
	})
}

func TestToolsDoNotStopAtClosedSettings(t *testing.T) {
	atLevels(t, kernelLevels, func(_ *testing.T, s *scenario) {
		s.CloseHome = true
		s.write(s.home+"/.gitconfig", "[user]\nname = decoy\n")
		s.write(s.home+"/.m2/repository/jar", "jar")
		s.wantOutput("none", "git", "config", "--default", "none", "user.name")
		s.MoveHome = true
		s.wantOutput("jar", "sh", "-c", "test ! -e ~/.gitconfig && cat ~/.m2/repository/jar")
	})
}

func TestAnOpenHomeStillHidesWellKnownSecrets(t *testing.T) {
	atLevels(t, kernelLevels, func(_ *testing.T, s *scenario) {
		var secrets []string
		for name := range strings.FieldsSeq(`.config/fish/config.fish .local/share/fish/fish_history .m2/settings.xml .s3cfg
			.config/BraveSoftware/Brave-Browser/Default/Cookies .gradle/gradle.properties .yarnrc.yml`) {
			secrets = append(secrets, s.write(s.home+"/"+name, "npmAuthToken: decoy"))
		}
		s.cannot(TryRead, secrets...)
		s.can(TryRead, s.write(s.home+"/.config/pip/pip.conf", "[global]\nindex-url = https://mirror.example/simple\n"))
	})
}

func TestClosedPathInNamesOnlyWhatCanBeOpened(t *testing.T) {
	s := &scenario{TB: t, home: RealPath(t.TempDir())}
	policy := Policy{Level: Landlock, Home: s.home, Project: s.home + "/src/project", Hide: []string{s.home + "/run"}, CloseHome: true}
	for _, name := range []string{"notes", ".aws/config", "run/journal", "src/project/.env", ".m2/repository/jar"} {
		s.write(s.home+"/"+name, "")
	}
	for text, want := range map[string]string{
		"cat: ~/notes: Permission denied":                                               s.home + "/notes",
		"open '" + s.home + "/.aws/config'.":                                            s.home + "/.aws/config",
		"~/run/journal ~/src/project/.env ~/src ~/missing /bin/sh ~/.m2/repository/jar": "",
	} {
		if got := policy.ClosedPathIn(text, nil); got != want {
			t.Errorf("in %q found %q, want %q", text, got, want)
		}
	}
}
