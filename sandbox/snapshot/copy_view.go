package snapshot

import (
	"context"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/tree"
)

// Before returns the listing as it was before edits, to read that side's Instructions and [Listing.FS].
// It is not for copying, and edits must have been screened.
func (l *Listing) Before(ctx context.Context, edits []git.Edit) (*Listing, error) {
	before := &Listing{Project: l.Project, options: l.options, rules: l.rules}
	for _, e := range edits {
		before.Files = append(before.Files, File{Path: e.Path, Mode: e.Old.Mode, Size: int64(len(e.Old.Data)), origin: &origin{data: e.Old.Data}})
	}
	before.Files = slices.Concat(before.Files, l.Files, l.instructionFiles)
	before.order()
	before.drop(func(f *File) bool { return f.Mode == "" })
	return before, before.takeInstructions(ctx)
}

// order sorts Files by path. Of two with one path, the first stays.
func (l *Listing) order() {
	slices.SortStableFunc(l.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	l.Files = slices.CompactFunc(l.Files, func(a, b File) bool { return a.Path == b.Path })
}

// HoldsWithheld reports whether options, and the restricted bugs of the project as it is now, would withhold a file
// of the copy. A project that is gone withholds nothing more.
func (c *Copy) HoldsWithheld(options CopyOptions) bool {
	l, err := newListing(options)
	if err != nil {
		return tree.IsDir(options.Project)
	}
	for _, name := range c.Paths() {
		l.Files = append(l.Files, File{Path: name})
	}
	l.withholdByName()
	return len(l.Withheld) > 0 || slices.ContainsFunc(l.Files, func(f File) bool { return l.rules.restrictedOnDisk(f.Path) })
}

// Candidates names the project's files on disk, in the copy or not, in order.
func (l *Listing) Candidates(ctx context.Context) ([]string, error) {
	names, err := projectFiles(ctx, l.Project)
	names = slices.AppendSeq(names, l.paths)
	slices.Sort(names)
	return slices.Compact(names), err
}

// Withhold takes one more file out of the listing.
func (l *Listing) Withhold(name, reason string) {
	if f, ok := l.find(name); ok {
		l.Bytes -= f.Size
		l.drop(func(f *File) bool { return f.Path == name })
		l.Withheld = append(l.Withheld, Omitted{name, reason})
		slices.SortFunc(l.Withheld, byPath)
	}
}
