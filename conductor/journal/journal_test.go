package journal

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func sampleJournal(t testing.TB) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	j, _, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"one", "two\nlines", `"crc":"é"}`} {
		if _, err := j.Append("note", "k", text); err != nil {
			t.Fatal(err)
		}
	}
	if err := j.Close(); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func writeTemp(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCutAtAnyByteKeepsEveryWholeEvent(t *testing.T) {
	data := sampleJournal(t)
	for cut := range data {
		path := writeTemp(t, data[:cut])
		want := bytes.Count(data[:cut+1], []byte{'\n'})
		j, events, err := Open(path)
		if err != nil || len(events) != want {
			t.Fatalf("cut at %d: %d events, %v; want %d", cut, len(events), err, want)
		}
		if _, err := j.Append("note", "", "after"); err != nil {
			t.Fatal(err)
		}
		if err := j.Close(); err != nil {
			t.Fatal(err)
		}
		if events, err = Read(path); err != nil || len(events) != want+1 {
			t.Fatalf("cut at %d, then appended: %d events, %v; want %d", cut, len(events), err, want+1)
		}
	}
}

func TestDamagedJournalIsRefusedAndNotChanged(t *testing.T) {
	data := sampleJournal(t)
	lines := bytes.SplitAfter(data, []byte{'\n'})
	for want, damaged := range map[string][]byte{
		"line 2: its checksum":       bytes.Replace(data, []byte("two"), []byte("tw0"), 1),
		"line 2: it holds event 3":   bytes.Join([][]byte{lines[0], lines[2]}, nil),
		"line 2: it is not an event": bytes.Join([][]byte{lines[0], []byte("\x00\x00\n"), lines[1]}, nil),
		"has format 2":               bytes.Replace(data, []byte(`"format":1`), []byte(`"format":2`), 1),
	} {
		path := writeTemp(t, damaged)
		if _, _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q and the path", err, want)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(after, damaged) {
			t.Errorf("%s: the file was changed", want)
		}
	}
}

func FuzzParse(f *testing.F) {
	data := sampleJournal(f)
	f.Add(data)
	f.Add(data[:len(data)/2])
	f.Add([]byte("{}\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		events, kept, err := parse("journal", data)
		if err != nil {
			return
		}
		if bytes.Contains(data[kept:], []byte{'\n'}) {
			t.Fatal("a whole line was dropped silently")
		}
		again, size, err := parse("journal", data[:kept])
		if err != nil || size != kept || len(again) != len(events) {
			t.Fatalf("what was kept reads as %d events in %d bytes, %v; want %d in %d", len(again), size, err, len(events), kept)
		}
	})
}
