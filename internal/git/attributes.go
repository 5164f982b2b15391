package git

import (
	"context"
	"slices"
	"strings"
)

// Filtered returns those of paths that .gitattributes sends through a filter.
func (r Repo) Filtered(ctx context.Context, paths []string) (map[string]bool, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	out, err := r.RunWithInput(ctx, strings.NewReader(strings.Join(paths, "\x00")), "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return nil, err
	}
	filtered := map[string]bool{}
	for file := range slices.Chunk(strings.Split(string(out), "\x00"), 3) {
		if len(file) == 3 && file[2] != "unspecified" && file[2] != "unset" {
			filtered[file[0]] = true
		}
	}
	return filtered, nil
}
