// Package textfile reads all the text that users write: a problem, an attachment, a rubric, a bug
// file, a TOML file. Whatever editor or shell saved it, the rest of conduct sees UTF-8 with line feeds.
//
// [Read] takes a path and [Decode] takes bytes. Their errors are usage faults that name the file.
package textfile

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"conduct/internal/fault"
)

// ErrBinary is wrapped by the error for data that is not text in any known encoding.
var ErrBinary = errors.New("not a text file")

// Decode turns UTF-8 or UTF-16 (each with or without a byte order mark), marked UTF-32 or Windows-1252
// into UTF-8 whose lines end in a line feed. The name is for the error.
func Decode(name string, data []byte) (string, error) {
	if wide := wideEncoding(data); wide != nil {
		decoded, err := wide.NewDecoder().Bytes(data)
		if err != nil {
			return "", binary(name)
		}
		data = decoded
	}
	if isBinary(data) {
		return "", binary(name)
	}
	// A file that two tools have converted may have two byte order marks.
	text := strings.TrimLeft(toUTF8(data), "\uFEFF")
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), nil
}

func binary(name string) error {
	return fault.Usage("%s is %w", name, ErrBinary).Hint("save it as UTF-8 text")
}

// wideEncoding returns the encoding of data if it has more than one byte to a character, or else nil.
func wideEncoding(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xFF\xFE\x00\x00")), bytes.HasPrefix(data, []byte("\x00\x00\xFE\xFF")):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case bytes.HasPrefix(data, []byte("\xFF\xFE")), bytes.HasPrefix(data, []byte("\xFE\xFF")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case len(data)%2 != 0 || bytes.IndexByte(data, 0) < 0:
		return nil
	}
	// Without a mark, UTF-16 is recognised by the zero bytes of ASCII characters, which are all at even or all at odd offsets.
	var zeros [2]int
	for i, b := range data {
		if b == 0 {
			zeros[i%2]++
		}
	}
	most, least := max(zeros[0], zeros[1]), min(zeros[0], zeros[1])
	switch {
	case most*4 < len(data) || least*8 > most:
		return nil
	case zeros[1] == most:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
}

// isBinary accepts as text the control characters of a terminal log, and a small number of others.
func isBinary(data []byte) bool {
	if bytes.IndexByte(data, 0) >= 0 || bytes.HasPrefix(data, []byte("%PDF-")) {
		return true
	}
	strays := 0
	for _, b := range data {
		if b < ' ' && (b < '\a' || b > '\r') && b != '\x1b' {
			strays++
		}
	}
	return strays > 1 && strays*32 > len(data)
}

// toUTF8 reads each byte that is not UTF-8 as Windows-1252. Going byte by byte keeps the accents of a UTF-8
// file into which a line in another encoding was pasted.
func toUTF8(data []byte) string {
	if utf8.Valid(data) {
		return string(data)
	}
	var text strings.Builder
	text.Grow(len(data))
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		text.WriteRune(r)
		data = data[size:]
	}
	return text.String()
}
