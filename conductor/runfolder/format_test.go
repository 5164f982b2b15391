package runfolder

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"conduct/conductor/journal"
	"conduct/fixtures/repo"
)

// releasedFolders returns the finished and the paused run folders that releases wrote.
func releasedFolders(t *testing.T) []string {
	finished, _ := filepath.Glob("../../fixtures/runs/testdata/format-*/*")
	paused, _ := filepath.Glob("../../fixtures/runs/testdata/paused/format-*/*/run")
	if len(finished) == 0 || len(paused) == 0 {
		t.Fatal("the released run folders are missing")
	}
	return append(finished, paused...)
}

// wantSameJSON fails if value does not encode to the stored JSON.
func wantSameJSON(t *testing.T, what string, stored []byte, value any) {
	t.Helper()
	encoded, err := json.Marshal(value)
	var want, got any
	if err != nil || json.Unmarshal(stored, &want) != nil || json.Unmarshal(encoded, &got) != nil {
		t.Fatalf("%s cannot be compared: %v", what, err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-stored +now):\n%s", what, diff)
	}
}

func TestReleasedFilesAreWrittenAsTheyWereRead(t *testing.T) {
	for _, dir := range releasedFolders(t) {
		record, err := Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		wantSameJSON(t, dir+": run.json", []byte(repo.Text(t, dir, ManifestFile)), record.Manifest)
		events, _ := journal.Read(filepath.Join(dir, JournalFile))
		for _, event := range events {
			types := map[string]any{EventStart: &Attempt{}, EventAttempt: &Attempt{}, EventEnd: &End{}, EventSeat: &Seat{}, EventCaps: &Caps{}}
			if record.Command(event.Key) != nil {
				types[EventStep] = &Runs{}
			}
			if value := types[event.Kind]; value != nil {
				if err := json.Unmarshal(event.Data, value); err != nil {
					t.Fatal(err)
				}
				wantSameJSON(t, dir+": "+event.Kind+" "+event.Key, event.Data, value)
			}
		}
		stored := []byte(repo.Text(t, dir, ResultFile))
		var place struct{ Dir string }
		_ = json.Unmarshal(stored, &place)
		record.Dir = place.Dir
		wantSameJSON(t, dir+": result.json", stored, record.Result())
	}
}

// A field without a JSON name is stored under its Go name, so renaming it would change the format.
func TestEveryStoredFieldHasAJSONName(t *testing.T) {
	var check func(reflect.Type)
	check = func(typ reflect.Type) {
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			check(typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				tag := field.Tag.Get("json")
				if !field.IsExported() || tag == "-" {
					continue
				}
				if !field.Anonymous && (tag == "" || tag[0] == ',') {
					t.Errorf("%s.%s has no JSON name", typ, field.Name)
				}
				check(field.Type)
			}
		}
	}
	for _, value := range []any{Manifest{}, Attempt{}, End{}, Runs{}, Result{}, Entry{}} {
		check(reflect.TypeOf(value))
	}
}

func TestSuggestedCapsAreStoredAsFlags(t *testing.T) {
	for stored, want := range map[string]SuggestedCaps{
		`{"reason":"","raise":"--max-calls 10"}`:  {Calls: 10},
		`{"reason":"","raise":"--max-cost 1.80"}`: {Cost: 1.8},
		`{"reason":""}`: {},
	} {
		var pause Pause
		if err := json.Unmarshal([]byte(stored), &pause); err != nil || pause.Raise != want {
			t.Errorf("%s: got %v and %v", stored, pause.Raise, err)
		}
		wantSameJSON(t, stored, []byte(stored), pause)
	}
	for _, damaged := range []string{"--max-calls", "--max-calls many", "--yes 1"} {
		if new(SuggestedCaps).UnmarshalText([]byte(damaged)) == nil {
			t.Errorf("%q was accepted", damaged)
		}
	}
}
