package snapshot

import (
	"context"
	"maps"
	"slices"

	"conduct/internal/git"
	"conduct/internal/markdown"
)

// Screen returns why no seat may see the named file, or "". It is for text that reaches a prompt without being in the
// copy, such as a diff or an old version. versions are the contents of the file that this text would show.
func (l *Listing) Screen(name string, versions ...git.Content) string {
	if omitted, ok := l.rules.byName(name); ok {
		return omitted.Reason
	}
	if i, ok := slices.BinarySearchFunc(l.Withheld, Omitted{Path: name}, byPath); ok {
		return l.Withheld[i].Reason
	}
	if reason := l.rules.onDisk(name); reason != "" {
		return reason
	}
	for _, version := range versions {
		if version.TooLarge && markdown.IsFileName(name) {
			return ReasonTooLarge
		}
		if reason := l.rules.byContent(name, version.Data); reason != "" {
			return reason
		}
	}
	return ""
}

// ScreenEdits calls Screen for every file of a change, and returns the reasons by path. It also withholds the folder of
// a restricted bug that the change itself removes or makes unrestricted. The other files become part of [Listing.Quoted].
func (l *Listing) ScreenEdits(edits []git.Edit) map[string]string {
	reasons := l.screenEdits(edits)
	for _, e := range edits {
		if reasons[e.Path] == "" {
			l.rules.quote(e.Path)
		}
	}
	return reasons
}

func (l *Listing) screenEdits(edits []git.Edit) map[string]string {
	reasons := map[string]string{}
	inEdits := rules{folders: map[string]string{}}
	for _, e := range edits {
		if reason := l.Screen(e.Path, e.Old, e.New); reason != "" {
			reasons[e.Path] = reason
			if reason == ReasonRestricted {
				inEdits.restrictFolderOf(e.Path)
			}
		}
	}
	inEdits.findRunFolders(slices.Values(git.Paths(edits)))
	for _, e := range edits {
		if folder, ok := inEdits.withheldFolder(e.Path); ok {
			reasons[e.Path] = folder.Reason
		}
	}
	return reasons
}

func (r *rules) quote(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.quoted[name] = true
}

// Quoted lists the files whose text may be in a prompt: instruction files, and those that [Listing.ScreenEdits] let pass.
// Taking such a file out of the copy does not keep it from the seats.
func (l *Listing) Quoted() []string {
	if l.rules == nil {
		return nil // The listing is only a sum of others, for a plan to show.
	}
	l.rules.mu.Lock()
	defer l.rules.mu.Unlock()
	return slices.Sorted(maps.Keys(l.rules.quoted))
}

// EditedFiles lists the files that the listing's [State] has edits for.
func (l *Listing) EditedFiles() []string { return git.Paths(l.options.State.Edits) }

// WithheldAmong returns, by name, the reason for each of the files that options withhold, judged by its path and by the
// project's restricted bugs. It lists no project, so it is quick enough to be asked before every call.
func WithheldAmong(options CopyOptions, names []string) (map[string]string, error) {
	r, err := newRules(options)
	if err != nil {
		return nil, err
	}
	return r.withheldAmong(names), nil
}

func (r *rules) withheldAmong(names []string) map[string]string {
	r.inspectFolders(slices.Values(names))
	reasons := map[string]string{}
	for _, name := range names {
		if omitted, ok := r.byName(name); ok {
			reasons[name] = omitted.Reason
		} else if r.onDisk(name) == ReasonRestricted {
			reasons[name] = ReasonRestricted
		}
	}
	return reasons
}

// ScreenFile returns why the copy would withhold one file as a secret or because of a setting, or "".
func ScreenFile(ctx context.Context, options CopyOptions, name string, content []byte) (string, error) {
	r, err := newRules(options)
	if err != nil {
		return "", err
	}
	if err := r.findEncrypted(ctx, []string{name}); err != nil {
		return "", err
	}
	if omitted, ok := r.byName(name); ok {
		return omitted.Reason, nil
	}
	return r.byContent(name, content), nil
}
