package change

import (
	"context"
	"slices"
	"strings"

	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/sandbox/snapshot"
)

// AddWholeFiles sets the edits of a change that was named by paths. Every file at or below those paths counts as added.
// [Find] cannot do this, because only the listing knows which files are part of the project.
func (c *Change) AddWholeFiles(ctx context.Context, listing *snapshot.Listing, spec Spec) error {
	var entries []git.Entry
	names, err := listing.Candidates(ctx)
	if err != nil {
		return err
	}
	for _, path := range spec.Paths {
		found := false
		for _, name := range names {
			if path != "." && name != path && !strings.HasPrefix(name, path+"/") {
				continue
			}
			if info, err := git.Lstat(c.project, name); err == nil && git.ModeOf(info.Mode()) != "" {
				entries = append(entries, git.Entry{Path: name, Mode: git.ModeOf(info.Mode()), Repo: c.project})
				found = true
			}
		}
		if !found {
			return fault.Usage("%q has no file that is part of the project", path).Hint("an ignored file needs --include %s", path)
		}
	}
	c.Edits, err = git.Repo{Dir: c.project}.Between(ctx, nil, entries, spec.Limits)
	return err
}

// Screen splits edits into those that reviewers are shown, and those that are withheld or cannot be shown as text.
func Screen(listing *snapshot.Listing, edits []git.Edit) (shown []git.Edit, unreviewed []snapshot.Omitted) {
	reasons := listing.ScreenEdits(edits)
	// A withheld file stays withheld when it is moved to a name that no rule matches.
	var secrets []git.Edit
	for _, e := range edits {
		if reasons[e.Path] != "" && len(e.Old.Data) > 0 && !e.New.Exists() {
			secrets = append(secrets, e)
		}
	}
	for _, e := range edits {
		reason := reasons[e.Path]
		moved := slices.IndexFunc(secrets, func(s git.Edit) bool { return !e.Old.Exists() && slices.Equal(s.Old.Data, e.New.Data) })
		switch {
		case reason != "":
		case moved >= 0:
			reason = reasons[secrets[moved].Path]
			listing.Withhold(e.Path, reason)
		case e.New.TooLarge || e.Old.TooLarge && e.New.Exists():
			reason = snapshot.ReasonTooLarge
		case e.New.Mode == git.Submodule || e.Old.Mode == git.Submodule && e.New.Exists():
			reason = "submodule whose commit is not at hand"
		case e.Old.Mode == git.Submodule && slices.ContainsFunc(edits, func(o git.Edit) bool { return strings.HasPrefix(o.Path, e.Path+"/") }):
			continue // The submodule's files are among the edits.
		case isSource(e.Path) && displayText(e.New.Data) == nil:
			reason = "source file that is not text"
		}
		if reason == "" {
			shown = append(shown, e)
		} else {
			unreviewed = append(unreviewed, snapshot.Omitted{Path: e.Path, Reason: reason})
		}
	}
	return shown, unreviewed
}

// Compose returns the edits that lead from the old side of first to the new side of second.
func Compose(first, second []git.Edit) []git.Edit {
	all := slices.Clone(first)
	for _, e := range second {
		i := slices.IndexFunc(all, func(earlier git.Edit) bool { return earlier.Path == e.Path })
		if i < 0 {
			all = append(all, e)
			continue
		}
		if !all[i].New.Equal(e.Old) && slices.Equal(all[i].New.Data, git.ToLF(e.Old.Data)) {
			e.New.Data = git.ToLF(e.New.Data) // The disk has CRLF where git stores LF.
		}
		all[i].New = e.New
	}
	slices.SortFunc(all, func(a, b git.Edit) int { return strings.Compare(a.Path, b.Path) })
	return slices.DeleteFunc(all, func(e git.Edit) bool { return e.Old.Equal(e.New) })
}
