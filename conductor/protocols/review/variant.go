package review

import (
	"context"
	"fmt"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/lists"
)

// key returns the journal key of a command about this version.
func (v version) key(prefix, name string) string {
	key := fmt.Sprintf("%s/%d/%s", prefix, v.round, name)
	if v.variant != "" {
		key += "/" + v.variant
	}
	return key
}

// swap replaces the files of some edits with what content returns for them.
type swap struct {
	edits   []git.Edit
	content func(git.Edit) git.Content
	// purpose is shown beside the result, because the user would take a failure for that of their own code.
	purpose string
}

// runVariant runs a check on the version, with some files replaced. The result is nil if the copy cannot be changed in
// that way, which is no reason to lose a review.
func (v version) runVariant(ctx context.Context, run *conductor.Run, key string, c Check, s swap) (*checks.Result, error) {
	patch, err := v.replacement(ctx, run, s.edits, s.content)
	if err != nil {
		return nil, err
	}
	runs, err := run.Check(ctx, key, conductor.Command{
		Line: c.Line, Patches: append(v.patches(), patch), Purpose: s.purpose, ByModel: len(v.patch) > 0,
	})
	if fault.Is(err, fault.BadInput) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &runs[0], nil
}

// replacement returns the patch for runVariant. It starts from the files in the copy, whose line ends may differ from git's.
func (v version) replacement(
	ctx context.Context, run *conductor.Run, edits []git.Edit, content func(git.Edit) git.Content,
) ([]byte, error) {
	shared, err := run.SharedCopy(ctx)
	if err != nil {
		return nil, err
	}
	fixes, err := run.Edits(ctx, v.patch)
	if err != nil {
		return nil, err
	}
	fixed := map[string]git.Content{}
	for _, e := range fixes {
		fixed[e.Path] = e.New
	}
	var replaced []git.Edit
	for _, e := range edits {
		current, isFixed := fixed[e.Path]
		if !isFixed {
			if current, err = git.ReadFile(shared.Dir, e.Path); err != nil {
				return nil, fmt.Errorf("reading a changed file in the copy: %w", err)
			}
		}
		if !current.Exists() {
			current = e.New // Checks get some files that the seats' copy lacks.
		}
		replaced = append(replaced, git.Edit{Path: e.Path, Old: current, New: content(e)})
	}
	return git.Diff(ctx, lists.Filter(replaced, func(e git.Edit) bool { return !e.Old.Equal(e.New) }), "--binary")
}

// oldContent returns the old side of an edit, or no file if the old side could not have been in a copy.
func oldContent(e git.Edit) git.Content {
	if e.Old.TooLarge || e.Old.Mode == git.Submodule {
		return git.Content{}
	}
	return e.Old
}

func isTestEdit(e git.Edit) bool { return checks.IsTest(e.Path) }

func isCodeEdit(e git.Edit) bool { return !isTestEdit(e) && !change.IsDocument(e) }
