package change

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"conduct/internal/fault"
)

// defaultBase returns origin/HEAD if there is one. Otherwise it returns the usual main branch that lacks the fewest of
// tip's commits, because a local branch may be behind the remote one, or ahead of it. It returns "" if there is none.
func (f finder) defaultBase(ctx context.Context, tip string) string {
	if _, ok := f.repo.Commit(ctx, "origin/HEAD"); ok {
		return "origin/HEAD"
	}
	nearest, fewest := "", math.MaxInt
	for _, name := range []string{"main", "master", "origin/main", "origin/master"} {
		id, ok := f.repo.Commit(ctx, name)
		if !ok {
			continue
		}
		count, _ := f.repo.Line(ctx, "rev-list", "--count", id+".."+tip)
		if n, err := strconv.Atoi(count); err == nil && n < fewest {
			nearest, fewest = name, n
		}
	}
	return nearest
}

func (f finder) mergeBase(ctx context.Context, base, tip string) (id, name string, err error) {
	baseID, ok := f.repo.Commit(ctx, base)
	if !ok {
		err := fault.Usage("--base %q is not a branch or commit of this repository", base)
		if _, ok := f.repo.Commit(ctx, "origin/"+base); ok {
			return "", "", err.Hint("did you mean --base origin/%s?", base)
		}
		return "", "", err.Hint(`"git branch --all" lists the branches; in GitHub Actions, check out with fetch-depth: 0`)
	}
	if id, err = f.repo.Line(ctx, "merge-base", baseID, tip); err == nil {
		return id, fmt.Sprintf("its merge base with %s (%.8s)", base, id), nil
	}
	if shallow, _ := f.repo.Line(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return "", "", fault.Usage("the merge base with %s is not in this shallow clone", base).Hint("%s", unshallowHint)
	}
	return "", "", fault.Usage("%s and %.8s have no commit in common", base, tip).Hint("name another --base")
}
