package harness_test

import (
	"os"
	"strings"
	"testing"

	"conduct/harness"
)

func TestWhichHarnessesCloseTheHomeFolder(t *testing.T) {
	catalog, err := load(t, `
		harness.codex.command = ["my-codex"]
		harness.gemini.home = "open"
		harness.opus = {like = "claude", model = "opus"}
		harness.own = {like = "claude", command = ["mine"]}
		harness.opted = {command = ["mine"], home = "closed"}`)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		"claude": true, "claude-local": true, "opus": true, "opted": true,
		"codex": false, "codex-local": false, "gemini": false, "own": false,
	} {
		if d, _ := catalog.Get(name); d.ClosesHome() != want {
			t.Errorf("%s closes it: %v", name, !want)
		}
	}
	if _, err := load(t, `harness.claude.home = "shut"`); err == nil {
		t.Error("an unknown value was accepted")
	}
}

func TestAFailureOnAClosedPathSaysHowToOpenIt(t *testing.T) {
	f := newFixture(t, `home = "closed"`, "note=$(cat ~/data/note) || exit 1\n"+printNote("$note"))
	f.confine()
	write(t, f.home+"/data/note", "opened")
	f.call.Model = f.home + "/data/note" // A project can choose this.
	if r := f.run(); r.Status != harness.Error || !strings.Contains(r.Message, f.home+"/data/note; to open it, add it to readable") {
		t.Errorf("got %+v", r)
	}
	d, _ := f.catalog.Get("mine")
	if check, err := d.Check(t.Context(), d.Command); err != nil || check.Passed || !strings.Contains(check.Hint, "readable") {
		t.Errorf("a check gave %+v, %v", check, err)
	}

	write(t, f.home+"/.config/conduct/config.toml", "\ufeffreadable = ['~/data']\r\n")
	f.wantNote("opened")
	if check, err := d.Check(t.Context(), d.Command); err != nil || !check.Passed {
		t.Errorf("a check gave %+v, %v", check, err)
	}
}

func TestOnlyTheSettingsFromBeforeTheFirstCallOpenAFile(t *testing.T) {
	const keys = `home = "closed"
		writable = ["~/.mine"]
		settings = ["~/.mine/linked.json", "~/.mine/other-type.json", "~/.mine/planted.json"]`
	f := newFixture(t, keys, printNote("$(cat ~/.mine/*.json ~/notes ~/keys.json 2>/dev/null)"))
	f.confine()
	write(t, f.home+"/.mine/login", "")
	link := func(name, target, text string) {
		write(t, f.home+"/"+target, text)
		if err := os.RemoveAll(f.home + "/.mine/" + name); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink("../"+target, f.home+"/.mine/"+name); err != nil {
			t.Fatal(err)
		}
	}
	write(t, f.home+"/.mine/planted.json", "")
	link("linked.json", "dotfiles/mine.json", "settings")
	link("other-type.json", "notes", "private")
	f.wantNote("settings")
	link("planted.json", "keys.json", "private")
	f.wantNote("settings")
}
