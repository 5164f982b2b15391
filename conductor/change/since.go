package change

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"conduct/internal/digest"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/sandbox/snapshot"
)

// OldSide returns a digest that is equal for changes whose old sides have the same files. before is the listing of the
// old side, which is used if that is not a commit.
func (c *Change) OldSide(before *snapshot.Listing) string {
	if c.oldOnDisk {
		return before.Hash()
	}
	return digest.Of(lists.Map(c.oldFiles, func(e git.Entry) []byte { return []byte(string(e.Mode) + e.ID + e.Path) }))
}

// Digest is equal for equal edits. The bytes of [EncodeEdits] are not, since gob numbers its types anew in each process.
func Digest(edits []git.Edit) string {
	side := func(c git.Content) string { return fmt.Sprintf("%s %t %x", c.Mode, c.TooLarge, sha256.Sum256(c.Data)) }
	return digest.Of(lists.Map(edits, func(e git.Edit) []any { return []any{[]byte(e.Path), side(e.Old), side(e.New)} }))
}

// Since returns the edits that lead from the new side of earlier to the new side of now. Both start from the same old side,
// so a file that only earlier edits is back at its old content.
func Since(earlier, now []git.Edit) []git.Edit {
	byPath := map[string]git.Edit{}
	for _, e := range earlier {
		byPath[e.Path] = git.Edit{Path: e.Path, Old: e.New, New: e.Old}
	}
	for _, e := range now {
		if undone, ok := byPath[e.Path]; ok {
			e.Old = undone.Old
		}
		byPath[e.Path] = e
	}
	var edits []git.Edit
	for _, e := range byPath {
		if !e.Old.Equal(e.New) {
			edits = append(edits, e)
		}
	}
	slices.SortFunc(edits, func(a, b git.Edit) int { return strings.Compare(a.Path, b.Path) })
	return edits
}

// Follow returns where a line of the diff's old side is on its new side. For a line that the diff removes, it returns the
// place of the line that follows.
func (d *Diff) Follow(file string, number int) Place {
	i := slices.IndexFunc(d.Files, func(f File) bool { return f.From == file || f.From == "" && f.Path == file })
	if i < 0 {
		return Place{Path: file, Line: number}
	}
	f := d.Files[i]
	shift := 0 // This is the number on the new side minus the number on the old side.
	for _, l := range f.lines {
		if l.sign != '+' && l.number-shift == number {
			return Place{Path: f.Path, Line: l.number, Removed: l.sign == '-'}
		}
		if l.number-shift > number {
			break
		}
		switch l.sign {
		case '+':
			shift++
		case '-':
			shift--
		}
	}
	return Place{Path: f.Path, Line: number + shift}
}
