package git

import (
	"context"
	"slices"
	"strings"
)

// Filters maps each of paths that .gitattributes sends through a filter to that filter's name. It runs no filter.
func (r Repo) Filters(ctx context.Context, paths []string) (map[string]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	out, err := r.RunWithInput(ctx, strings.NewReader(strings.Join(paths, "\x00")), "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return nil, err
	}
	filters := map[string]string{}
	for fields := range slices.Chunk(strings.Split(string(out), "\x00"), 3) { // the path, "filter", and its value
		if len(fields) == 3 && fields[2] != "unspecified" && fields[2] != "unset" {
			filters[fields[0]] = fields[2]
		}
	}
	return filters, nil
}
