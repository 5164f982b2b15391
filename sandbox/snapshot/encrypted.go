package snapshot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/internal/git"
)

// findEncrypted notes the files that git's attributes give to a filter which encrypts them, as git-crypt, transcrypt and
// sops do. On disk they may be plain text. Only the attribute is read, and no filter runs.
func (r *rules) findEncrypted(ctx context.Context, names []string) error {
	out, err := git.Repo{Dir: r.project}.RunWithInput(ctx, strings.NewReader(strings.Join(names, "\x00")), "check-attr", "-z", "--stdin", "filter")
	if git.IsNoRepository(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("looking for encrypted files: %w", err)
	}
	for fields := range slices.Chunk(strings.Split(string(out), "\x00"), 3) { // the path, "filter", and its value
		if len(fields) == 3 && (strings.Contains(fields[2], "crypt") || strings.Contains(fields[2], "sops")) {
			r.encrypted[fields[0]] = true
		}
	}
	return nil
}
