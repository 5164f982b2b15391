package git

import (
	"context"
	"slices"
	"strings"
)

// Filters maps each of paths that .gitattributes sends through a filter to that filter's name. It runs no filter.
func (r Repo) Filters(ctx context.Context, paths []string) (map[string]string, error) {
	return r.Attribute(ctx, "filter", paths)
}

// Attribute maps each of paths that has an attribute to its value, which is "set" for an attribute without one.
func (r Repo) Attribute(ctx context.Context, name string, paths []string) (map[string]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	out, err := r.RunWithInput(ctx, strings.NewReader(strings.Join(paths, "\x00")), "check-attr", "-z", "--stdin", name)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for fields := range slices.Chunk(strings.Split(string(out), "\x00"), 3) { // the path, the name, and its value
		if len(fields) == 3 && fields[2] != "unspecified" && fields[2] != "unset" {
			values[fields[0]] = fields[2]
		}
	}
	return values, nil
}
