package snapshot

import (
	"context"
	"fmt"
	"regexp"

	"conduct/internal/git"
)

// findEncrypted notes the files that git's attributes give to a filter which encrypts them, as git-crypt, transcrypt and
// sops do. On disk they may be plain text. Only the attribute is read, and no filter runs.
func (r *rules) findEncrypted(ctx context.Context, names []string) error {
	filters, err := git.Repo{Dir: r.project}.Filters(ctx, names)
	if git.IsNoRepository(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("looking for encrypted files: %w", err)
	}
	encrypting := regexp.MustCompile(`(?i)crypt|sops|strongbox|vault|gpg|\bage\b`)
	for name, filter := range filters {
		if encrypting.MatchString(filter) {
			r.encrypted[name] = true
		}
	}
	return nil
}
