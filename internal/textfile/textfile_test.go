package textfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"conduct/internal/fault"
	"conduct/internal/textfile"
)

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	const want = "A exportação perde a “última” linha\n\n\tcusta €3\n"
	for name, enc := range map[string]encoding.Encoding{
		"UTF-8":        unicode.UTF8,
		"UTF-8 BOM":    unicode.UTF8BOM,
		"UTF-16LE BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16LE":     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE":     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-32LE BOM": utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"UTF-32BE BOM": utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
		"Windows-1252": charmap.Windows1252,
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			data, err := enc.NewEncoder().Bytes([]byte(strings.ReplaceAll(want, "\n", ending)))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := textfile.Decode("f", data); got != want || err != nil {
				t.Errorf("%s with %q: got %q, %v", name, ending, got, err)
			}
		}
	}
}

func TestOneForeignByteLeavesTheRestAlone(t *testing.T) {
	if got, _ := textfile.Decode("f", []byte("ação caf\xe9 \x1b[31mred")); got != "ação café \x1b[31mred" {
		t.Errorf("got %q", got)
	}
}

func TestBinaryIsRefusedByName(t *testing.T) {
	for _, data := range []string{
		"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "%PDF-1.7\n", "\x00\x00\x00\x00", "\x01\x00\x02\x00\x03\x00", "\x1f\x8b\x08\x01\x02",
	} {
		_, err := textfile.Decode("shot.png", []byte(data))
		if !errors.Is(err, textfile.ErrBinary) || !fault.Is(err, fault.BadInput) || !strings.Contains(err.Error(), "shot.png") {
			t.Errorf("%q: got %v", data, err)
		}
	}
}

func TestReadNamesTheCause(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "log")
	if err := os.WriteFile(path, []byte(strings.Repeat("x", 1025)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := textfile.Read(path, 1025); err != nil {
		t.Errorf("a file at its limit: %v", err)
	}
	if _, err := textfile.Read(path, 1024); !errors.Is(err, textfile.ErrTooLarge) || !strings.HasSuffix(err.Error(), "limit of 1 KiB") {
		t.Errorf("a file past its limit: %v", err)
	}
	if _, err := textfile.Read("/dev/zero", 1024); !errors.Is(err, textfile.ErrTooLarge) {
		t.Errorf("an endless file: %v", err)
	}
	if _, err := textfile.Read(path+"s", 1024); !errors.Is(err, fs.ErrNotExist) || !fault.Is(err, fault.BadInput) {
		t.Errorf("a missing file: %v", err)
	}
	if _, err := textfile.Read(dir, 1<<20); err == nil || !strings.Contains(err.Error(), "is a folder") {
		t.Errorf("a folder: %v", err)
	}
}
