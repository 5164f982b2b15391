package change

import (
	"context"
	"fmt"
	"strconv"

	"conduct/internal/fault"
)

// defaultBase returns the default branch that lacks the fewest of tip's commits, because a local branch may be behind the remote
// one or ahead of it, and a fork may be behind its upstream. It also returns that number. The name is "" if there is none.
func (f finder) defaultBase(ctx context.Context, tip string) (nearest string, fewest int) {
	var names []string
	for _, remote := range []string{"origin", "upstream"} {
		if _, ok := f.repo.Commit(ctx, remote+"/HEAD"); ok {
			names = append(names, remote+"/HEAD")
		} else {
			names = append(names, remote+"/main", remote+"/master")
		}
	}
	if names[0] != "origin/HEAD" {
		names = append([]string{"main", "master"}, names...)
	}
	for _, name := range names {
		id, ok := f.repo.Commit(ctx, name)
		if !ok {
			continue
		}
		count, _ := f.repo.Line(ctx, "rev-list", "--count", id+".."+tip)
		if n, err := strconv.Atoi(count); err == nil && (nearest == "" || n < fewest) {
			nearest, fewest = name, n
		}
	}
	return nearest, fewest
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
