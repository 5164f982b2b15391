package runfolder

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"conduct/conductor/brief"
	"conduct/conductor/journal"
	"conduct/fixtures/repo"
)

// newProject also gives the test an empty index.
func newProject(t *testing.T, files repo.Files) string {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	return repo.Plain(t, files).Dir
}

func manifest(project, id string) Manifest {
	return Manifest{Format: journal.Format, ID: id, Protocol: "debate", Created: time.Now(), Project: project, Brief: &brief.Brief{}}
}

func create(t *testing.T, place Place, m Manifest) *Writer {
	t.Helper()
	w, err := Create(place, m, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func TestFind(t *testing.T) {
	project := newProject(t, nil)
	first, second := DefaultDir(project, "run-a"), filepath.Join(t.TempDir(), "out")
	create(t, Place{Dir: first}, manifest(project, "run-a"))
	create(t, Place{Dir: second, NamedByUser: true}, manifest(project, "run-bb"))
	for name, want := range map[string]string{
		"last": second, "run-a": first, "run-b": second, first: first, "run": "is the start of 2 runs", "other": "no run is called",
	} {
		if dir, err := Find(project, name); dir != want && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %q and %v, want %s", name, dir, err, want)
		}
	}
	if _, err := Find(t.TempDir(), "last"); !strings.Contains(fmt.Sprint(err), "has no run yet") {
		t.Errorf("another project's last run: %v", err)
	}
}

func TestARestrictedRunIsPrivateAndItsTitleStaysOutOfTheIndex(t *testing.T) {
	project := newProject(t, repo.Files{"bugs/BUG-7-secret-title/bug.md": ""})
	m := manifest(project, "run-a")
	m.Reversa = true
	m.Brief = &brief.Brief{Restricted: true, Bug: &brief.Bug{ID: "BUG-7", Dir: project + "/bugs/BUG-7-secret-title"}}
	place, err := PlaceBesideBug(m.Brief.Bug, m.Protocol, m.ID)
	if err != nil {
		t.Fatal(err)
	}
	w := create(t, place, m)
	if info, err := os.Stat(place.Dir); err != nil || info.Mode().Perm() != 0o700 || repo.Text(t, place.Dir, ".gitignore") != "*\n" {
		t.Errorf("the folder is not private: %v, %v", info.Mode(), err)
	}
	if index := fmt.Sprint(repo.Read(t, indexDir())); strings.Contains(index, "secret-title") {
		t.Errorf("the index has the title: %s", index)
	}
	if dir, _ := Find(project, "last"); dir != place.Dir || !slices.Contains(RestrictedPaths(), place.Dir) {
		t.Errorf("the run is found at %q, and the restricted paths are %q", dir, RestrictedPaths())
	}
	if got := w.Record().Path("round-1/solver-2.md"); got != place.Dir+"/rodada-1/agente-2.md" {
		t.Errorf("Reversa's name for an answer is %s", got)
	}
}

func TestALinkInTheProjectCannotRedirectTheRunFolder(t *testing.T) {
	outside := t.TempDir()
	project := newProject(t, repo.Files{".conduct": "-> " + outside})
	_, err := Create(Place{Dir: DefaultDir(project, "run-a")}, manifest(project, "run-a"), nil)
	if written, _ := os.ReadDir(outside); err == nil || len(written) > 0 {
		t.Errorf("got %v, and wrote %v", err, written)
	}
}

func TestAFolderHoldsOneRunAndHasOneWriter(t *testing.T) {
	project := newProject(t, nil)
	place := Place{Dir: DefaultDir(project, "run-a")}
	w := create(t, place, manifest(project, "run-a"))
	if _, err := Create(place, manifest(project, "run-b"), nil); err == nil {
		t.Error("a second run was created in the folder")
	}
	if _, err := Open(w.Record()); !IsRunning(place.Dir) || !strings.Contains(fmt.Sprint(err), "is in use") {
		t.Errorf("a second writer got %v", err)
	}
}

func TestLaterEventsDoNotChangeARecord(t *testing.T) {
	project := newProject(t, nil)
	m := manifest(project, "run-a")
	m.Seats = []Seat{{Name: "judge", Harness: "old"}}
	w := create(t, Place{Dir: DefaultDir(project, "run-a")}, m)
	add := func(kind, key string, data any) {
		if err := w.Append(kind, key, data); err != nil {
			t.Fatal(err)
		}
	}
	attempt := Attempt{Step: "judge", Seat: "judge", Number: 1}
	add(EventStart, "judge/0/judge", attempt)
	add(EventCommand, "test", "make")
	before := w.Record()
	add(EventAttempt, "judge/0/judge", attempt)
	add(EventSeat, "", Seat{Name: "judge", Harness: "new"})
	add(EventStep, "test", Runs{{}})
	add(EventFewer, "judge", 1)

	changes := func(r *Record) []bool {
		return []bool{
			r.Calls[0].Open == nil, r.Seat("judge").Harness == "new", r.Step("test") != nil, r.Commands[0].Runs != nil, r.LowerQuorum("judge") == 1,
		}
	}
	if slices.Contains(changes(before), true) || slices.Contains(changes(w.Record()), false) {
		t.Errorf("changes in the earlier record: %v; in the later one: %v", changes(before), changes(w.Record()))
	}
}
