package change

import (
	"cmp"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"conduct/internal/lists"
)

// PartLines is the number of changed lines above which a diff is split.
const PartLines = 1500

// Size returns the number of lines that the diff adds and removes, outside the generated files.
func (d *Diff) Size(generated []string) int { return newSplitter(generated).size(d.Files) }

// Split divides the diff into parts of related files, each of about [PartLines] changed lines at most. If that would take
// more than maxParts, the parts are larger. Every changed line is in exactly one part. The generated files are too, but do
// not count towards a part's size. A diff that is not split is returned as it is.
func (d *Diff) Split(generated []string, maxParts int) []*Diff {
	s := newSplitter(generated)
	total := s.size(d.Files)
	if total <= PartLines || maxParts <= 1 {
		return []*Diff{d}
	}
	groups := s.groups(d.Files)
	count := min(len(s.pack(groups, PartLines)), maxParts)
	// The lowest limit that needs no more parts makes their sizes even.
	limit := sort.Search(total, func(limit int) bool { return len(s.pack(groups, limit)) <= count })
	return lists.Map(s.pack(groups, limit), s.newPart)
}

// Only returns the diff of the files with these paths.
func (d *Diff) Only(paths []string) *Diff {
	return splitter{}.newPart(lists.Filter(d.Files, func(f File) bool { return slices.Contains(paths, f.Path) }))
}

type splitter struct{ isGenerated map[string]bool }

func newSplitter(generated []string) splitter {
	s := splitter{isGenerated: map[string]bool{}}
	for _, name := range generated {
		s.isGenerated[name] = true
	}
	return s
}

func (s splitter) size(files []File) (lines int) {
	for _, f := range files {
		if !s.isGenerated[f.Path] {
			lines += f.Added + f.Removed
		}
	}
	return lines
}

// groups returns the files in the order of their folders, in groups that stay together. A group is the largest of these
// that fits in a part: a folder, a file with its tests, a file, or a piece of a file.
func (s splitter) groups(files []File) [][]File {
	subject := subjects(files)
	folder := func(f File) string { return path.Dir(subject[f.Path]) }
	sorted := slices.Clone(files)
	slices.SortStableFunc(sorted, func(a, b File) int {
		return cmp.Or(cmp.Compare(folder(a), folder(b)), cmp.Compare(subject[a.Path], subject[b.Path]))
	})
	groups := [][]File{sorted}
	for _, divide := range []func([]File) [][]File{
		func(group []File) [][]File { return runsOf(group, folder) },
		func(group []File) [][]File { return runsOf(group, func(f File) string { return subject[f.Path] }) },
		func(group []File) [][]File { return slices.Collect(slices.Chunk(group, 1)) },
		func(group []File) [][]File { return slices.Collect(slices.Chunk(group[0].pieces(), 1)) },
	} {
		var finer [][]File
		for _, group := range groups {
			if s.size(group) > PartLines {
				finer = append(finer, divide(group)...)
			} else {
				finer = append(finer, group)
			}
		}
		groups = finer
	}
	return groups
}

// runsOf divides files wherever the key changes.
func runsOf(files []File, key func(File) string) (runs [][]File) {
	for i, f := range files {
		if i == 0 || key(f) != key(files[i-1]) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], f)
	}
	return runs
}

// subjects maps the path of a test to that of the changed file that it is named after, and any other path to itself.
func subjects(files []File) map[string]string {
	byStem := map[string][]string{}
	for _, f := range files {
		if stem, isTest := stemOf(f.Path); !isTest {
			byStem[stem] = append(byStem[stem], f.Path)
		}
	}
	subject := map[string]string{}
	for _, f := range files {
		subject[f.Path] = f.Path
		if stem, isTest := stemOf(f.Path); isTest && len(byStem[stem]) > 0 {
			beside := slices.IndexFunc(byStem[stem], func(name string) bool { return path.Dir(name) == path.Dir(f.Path) })
			subject[f.Path] = byStem[stem][max(beside, 0)]
		}
	}
	return subject
}

// stemOf returns "cart" for cart.go, and also for cart_test.go, test_cart.py, cart.spec.ts and CartTest.java.
func stemOf(name string) (stem string, isTest bool) {
	whole := strings.ToLower(strings.TrimSuffix(path.Base(name), path.Ext(name)))
	stem = strings.TrimPrefix(whole, "test_")
	for _, suffix := range []string{"tests", "test", "spec"} {
		stem = strings.TrimSuffix(stem, suffix)
	}
	return strings.TrimRight(stem, "._-"), stem != whole
}

// pack fills one part after another with groups, up to limit lines. A group is never divided, and no part has only
// generated files, unless all have.
func (s splitter) pack(groups [][]File, limit int) [][]File {
	parts := [][]File{nil}
	filled := 0
	for _, group := range groups {
		size := s.size(group)
		if filled > 0 && size > 0 && filled+size > limit {
			parts = append(parts, nil)
			filled = 0
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], group...)
		filled += size
	}
	return parts
}

// newPart puts the generated files last, so that a long one does not come between a reviewer and the code.
func (s splitter) newPart(files []File) *Diff {
	part := &Diff{Files: slices.Concat(
		lists.Filter(files, func(f File) bool { return !s.isGenerated[f.Path] }),
		lists.Filter(files, func(f File) bool { return s.isGenerated[f.Path] }))}
	var text strings.Builder
	for _, f := range part.Files {
		text.WriteString(f.header)
		for _, hunk := range f.hunks {
			text.WriteString(withoutNUL(hunk.String()))
		}
	}
	part.Text = text.String()
	return part
}

// pieces divides a file into the fewest pieces that each fit in a part. They have about the same size.
func (f File) pieces() []File {
	divideUp := func(a, b int) int { return (a + b - 1) / b }
	size := f.Added + f.Removed
	size = divideUp(size, divideUp(size, PartLines))
	empty := File{Path: f.Path, From: f.From, Status: f.Status, header: f.header}
	pieces := []File{empty}
	for _, hunk := range f.hunks {
		for hunk != nil {
			piece := &pieces[len(pieces)-1]
			room := size - piece.Added - piece.Removed
			if room == 0 {
				pieces = append(pieces, empty)
				continue
			}
			var head *gitdiff.TextFragment
			head, hunk = cutHunk(hunk, room)
			piece.addHunk(head)
		}
	}
	return pieces
}

// cutHunk divides a hunk after this many changed lines. rest is nil if the hunk has no more than that.
func cutHunk(hunk *gitdiff.TextFragment, changed int) (head, rest *gitdiff.TextFragment) {
	for i, l := range hunk.Lines {
		if l.Op == gitdiff.OpContext {
			continue
		}
		if changed == 0 {
			oldLine, newLine := firstLine(hunk.OldPosition, hunk.OldLines), firstLine(hunk.NewPosition, hunk.NewLines)
			head = newHunk(oldLine, newLine, hunk.Lines[:i])
			return head, newHunk(oldLine+head.OldLines, newLine+head.NewLines, hunk.Lines[i:])
		}
		changed--
	}
	return hunk, nil
}

// newHunk returns the hunk whose lines start at these numbers on the two sides.
func newHunk(oldLine, newLine int64, lines []gitdiff.Line) *gitdiff.TextFragment {
	hunk := &gitdiff.TextFragment{OldPosition: oldLine, NewPosition: newLine, Lines: lines}
	for _, l := range lines {
		switch l.Op {
		case gitdiff.OpAdd:
			hunk.LinesAdded++
		case gitdiff.OpDelete:
			hunk.LinesDeleted++
		case gitdiff.OpContext:
		}
	}
	hunk.OldLines = int64(len(lines)) - hunk.LinesAdded
	hunk.NewLines = int64(len(lines)) - hunk.LinesDeleted
	if hunk.OldLines == 0 {
		hunk.OldPosition--
	}
	if hunk.NewLines == 0 {
		hunk.NewPosition--
	}
	return hunk
}
