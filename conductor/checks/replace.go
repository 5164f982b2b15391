package checks

import (
	"io/fs"
	"path"
	"slices"
)

// CanReplace reports whether c can take the place of an old check that a change has removed. after is the changed project.
// While the old manifest is still there, a check in a folder below or beside it tests less, so it is no replacement.
func (c Check) CanReplace(old Check, after fs.FS) bool {
	own, other := folder{after, path.Dir(c.Source)}, folder{after, path.Dir(old.Source)}
	_, err := fs.Stat(after, old.Source)
	return c.Kind == old.Kind && (err != nil || own.dir == other.dir || other.isBelow(own))
}

// LeavesOutPackageOf reports whether c runs the scripts of some packages, but not of one that old ran and that still exists.
func (c Check) LeavesOutPackageOf(old Check, before, after fs.FS) bool {
	kept := Inspect(after, c.Line).Packages
	return len(kept) > 0 && slices.ContainsFunc(Inspect(before, old.Line).Packages, func(dir string) bool {
		return !slices.Contains(kept, dir) && folder{after, dir}.has("package.json")
	})
}
