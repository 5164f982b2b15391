package conductor

import (
	"context"
	"slices"

	"conduct/conductor/settings"
	"conduct/harness"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// SharedCopy gives the read-only copy that the seats read. If it is gone, was changed or holds what has since been
// withheld, it is made again, and a project that no longer matches is noted.
func (r *Run) SharedCopy(ctx context.Context) (*snapshot.Copy, error) {
	w := r.work
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.copy != nil {
		return w.copy, nil
	}
	if err := w.open(); err != nil {
		return nil, err
	}
	options, err := r.currentCopyOptions()
	if err != nil {
		return nil, err
	}
	if kept, err := snapshot.OpenCopy(w.firstCopy()); err == nil && w.copies == 0 && !kept.HoldsWithheld(options) {
		w.adopt(kept)
		w.copies = 1
		return kept, r.addAttachments(kept)
	}
	listing, err := r.relist(ctx, options)
	if err != nil {
		return nil, err
	}
	shared, err := w.makeCopy(ctx, listing)
	if err == nil && shared.Hash != r.Copy.Hash {
		err = r.Note("The project changed while the run was under way, and its copy had to be made again: later calls read other code than earlier ones.")
	}
	if err != nil {
		return nil, err
	}
	return shared, r.addAttachments(shared)
}

// currentCopyOptions withhold what the project withheld at the start, and what it has come to withhold since.
func (r *Run) currentCopyOptions() (snapshot.CopyOptions, error) {
	now, err := r.currentSettings()
	options := r.copyOptions(r.Dir, r.catalog)
	options.Withhold = slices.Concat(options.Withhold, now.Withhold)
	return options, err
}

func (r *Run) currentSettings() (settings.Project, error) {
	now, err := settings.LoadProject(r.Project)
	if err != nil {
		return now, err
	}
	return now.Enclosed(r.Project)
}

func (r *Run) relist(ctx context.Context, options snapshot.CopyOptions) (*snapshot.Listing, error) {
	if r.protocol.Relist != nil {
		return r.protocol.Relist(ctx, r, options)
	}
	return snapshot.List(ctx, options)
}

// InThrowaway gives use a writable copy with patches applied, and the policy to run the project's commands
// under. The copy is removed afterwards.
func (r *Run) InThrowaway(ctx context.Context, patches [][]byte, use func(*snapshot.Throwaway, sandbox.Policy) error) error {
	shared, err := r.SharedCopy(ctx)
	if err != nil {
		return err
	}
	return r.work.withThrowaway(ctx, shared, patches, func(throwaway *snapshot.Throwaway) error {
		return use(throwaway, r.policy(shared, r.Level, nil))
	})
}

// policy hides from a seat, or from a command if def is nil, all that is not its own: the project, this run,
// the copies and calls of every run, restricted runs, and other vendors' logins.
func (r *Run) policy(shared *snapshot.Copy, level sandbox.Level, def *harness.Definition) sandbox.Policy {
	hide := slices.Concat([]string{r.Dir}, ownPlaces(), r.Options.Hide, r.catalog.StateOfOthers(def), r.restrictedPlaces())
	return sandbox.Policy{Level: level, Dir: shared.Dir, Project: r.Project, Hide: hide, NoNetwork: r.LocalOnly}
}
