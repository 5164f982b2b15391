package change

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"conduct/internal/git"
	"conduct/internal/textfile"
)

// Diff is a change as reviewers read it.
type Diff struct {
	// Text is a unified diff.
	Text  string
	Files []File
}

// Paths returns the paths of the diff's files, with the old path of a renamed one.
func (d *Diff) Paths() (paths []string) {
	for _, f := range d.Files {
		paths = append(paths, f.Path)
		if f.From != "" {
			paths = append(paths, f.From)
		}
	}
	return paths
}

// File is one file of a Diff.
type File struct {
	Path string `json:"path"`
	// From is the old path of a renamed file.
	From    string `json:"from,omitempty"`
	Status  string `json:"status"`
	Binary  bool   `json:"binary,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`

	lines []line
	// header and hunks are the file's text in the diff.
	header string
	hunks  []*gitdiff.TextFragment
}

// line is a line of a hunk.
type line struct {
	// sign is '+', '-' or ' '.
	sign byte
	// number is the line number on the new side. A removed line has the number of the line that follows it there.
	number int
	text   string
}

// String is the file's line in a list of changed files.
func (f File) String() string {
	status := f.Status
	if f.From != "" {
		status += " from " + strconv.Quote(f.From)
	}
	if f.Binary {
		return fmt.Sprintf("%s (%s, binary)", strconv.Quote(f.Path), status)
	}
	return fmt.Sprintf("%s (%s, +%d -%d)", strconv.Quote(f.Path), status, f.Added, f.Removed)
}

// NewDiff writes the diff of screened edits.
func NewDiff(ctx context.Context, edits []git.Edit) (*Diff, error) {
	shown := make([]git.Edit, len(edits))
	for i, e := range edits {
		shown[i] = git.Edit{Path: e.Path, Old: forDisplay(e.Old), New: forDisplay(e.New)}
		if shown[i].Old.Equal(shown[i].New) {
			// Only the encoding differs. Without this line the file would be missing from the diff.
			shown[i].New.Data = append(bytes.Clone(shown[i].New.Data), "[conduct: the file's encoding changed]\n"...)
		}
	}
	text, err := git.Diff(ctx, shown, "--histogram", "--unified=5")
	if err != nil {
		return nil, err
	}
	d := &Diff{Text: string(text)}
	if d.Files, err = parseFiles(d.Text); err != nil {
		return nil, fmt.Errorf("parsing the diff of the change: %w", err)
	}
	return d, nil
}

// forDisplay returns the content that stands for a file in the diff.
func forDisplay(c git.Content) git.Content {
	switch text := displayText(c.Data); {
	case c.Mode == git.Submodule:
		return git.Content{Mode: git.Regular, Data: fmt.Appendf(nil, "Subproject commit %s\n", c.Data)}
	case c.TooLarge || text == nil:
		// Git treats a file as binary if it has a NUL near its start.
		c.Data = append([]byte{0}, c.Data...)
	default:
		c.Data = text
	}
	return c
}

// displayText returns a file as UTF-8 with invisible characters spelled out, or nil if the file is binary. So a direction
// override cannot reorder what a reviewer sees. Unlike git, it does not treat a file with a few NULs as binary.
func displayText(data []byte) []byte {
	if !utf8.Valid(data) || bytes.Count(data, []byte{0}) > len(data)/10 {
		text, err := textfile.Decode("", data)
		if err != nil {
			return nil
		}
		data = []byte(text)
	}
	out := make([]byte, 0, len(data))
	text := string(data)
	for i, r := range text {
		switch {
		case r >= ' ' && r < 0x7f, r == '\n', r == '\t', r == '\r' && strings.HasPrefix(text[i:], "\r\n"):
			out = append(out, byte(r))
		case unicode.IsControl(r), unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp), r == '\u200b', r >= 0xe0000 && r <= 0xe007f:
			out = fmt.Appendf(out, "<U+%04X>", r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
