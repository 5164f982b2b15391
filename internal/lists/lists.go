// Package lists has the operations on slices that the standard library lacks.
package lists

import "slices"

// Filter returns a new slice with the items for which keep is true. The result is nil only if items is nil, so an
// empty list is still written as [] in JSON.
func Filter[S ~[]E, E any](items S, keep func(E) bool) S {
	return slices.DeleteFunc(slices.Clone(items), func(item E) bool { return !keep(item) })
}

// Map returns the result of convert for each item, in order. The result is never nil.
func Map[E, R any](items []E, convert func(E) R) []R {
	results := make([]R, len(items))
	for i, item := range items {
		results[i] = convert(item)
	}
	return results
}

// AppendNew appends item unless items already contains it.
func AppendNew[S ~[]E, E comparable](items S, item E) S {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}

// OrEmpty returns a copy of items that is never nil, so that JSON has [] and not null.
func OrEmpty[S ~[]E, E any](items S) S { return append(S{}, items...) }
