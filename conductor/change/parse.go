package change

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// parseFiles reads a diff that [NewDiff] wrote.
func parseFiles(diff string) ([]File, error) {
	// gitdiff v0.9.0 cannot read a quoted name that ends with a backslash, such as "a\\": it takes the closing quote for
	// an escaped one. A NUL after each escaped backslash prevents that, and withoutNUL removes it again. The diff has no
	// NUL of its own, because a path cannot contain one and displayText replaces those in a file.
	diff = strings.ReplaceAll(diff, `\\`, `\\`+"\x00")
	parsed, _, err := gitdiff.Parse(strings.NewReader(diff))
	if err != nil {
		return nil, err
	}
	// No line of a hunk can start in this way, because each starts with a sign.
	const fileStart = "\ndiff --git "
	sections := strings.Split("\n"+withoutNUL(diff), fileStart)[1:]
	if len(sections) != len(parsed) {
		return nil, fmt.Errorf("it has %d files, and %d were read", len(sections), len(parsed))
	}
	var files []File
	for i, p := range parsed {
		f := newFile(p)
		header, _, _ := strings.Cut(sections[i], "\n@@ ")
		f.header = fileStart[1:] + strings.TrimSuffix(header, "\n") + "\n"
		files = append(files, f)
	}
	return files, nil
}

func withoutNUL(s string) string { return strings.ReplaceAll(s, "\x00", "") }

func newFile(parsed *gitdiff.File) File {
	f := File{Path: withoutNUL(cmp.Or(parsed.NewName, parsed.OldName)), Status: "modified", Binary: parsed.IsBinary}
	switch {
	case parsed.IsNew:
		f.Status = "added"
	case parsed.IsDelete:
		f.Status = "deleted"
	case parsed.IsRename:
		f.Status = "renamed"
		f.From = withoutNUL(parsed.OldName)
	}
	for _, hunk := range parsed.TextFragments {
		f.addHunk(hunk)
	}
	return f
}

func (f *File) addHunk(hunk *gitdiff.TextFragment) {
	f.Added += int(hunk.LinesAdded)
	f.Removed += int(hunk.LinesDeleted)
	f.hunks = append(f.hunks, hunk)
	number := int(firstLine(hunk.NewPosition, hunk.NewLines))
	for _, l := range hunk.Lines {
		text := withoutNUL(strings.TrimSuffix(l.Line, "\n"))
		f.lines = append(f.lines, line{sign: l.Op.String()[0], number: number, text: text})
		if l.New() {
			number++
		}
	}
}

// firstLine returns the number at which one side of a hunk starts. The position of an empty range is the line before it.
func firstLine(position, lines int64) int64 {
	if lines == 0 {
		return position + 1
	}
	return position
}
