package review

import (
	"context"
	"encoding/json"
	"os"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/sandbox/snapshot"
)

func loadEdits(run *conductor.Run) (edits []git.Edit, err error) {
	data, err := os.ReadFile(run.Path(editsFile))
	if err == nil {
		edits, err = change.DecodeEdits(data)
	}
	if err != nil {
		return nil, fault.Usage("the change under review, in %s, cannot be read: %w", run.Path(editsFile), err).Hint("start a new review")
	}
	return edits, nil
}

// relist lays the reviewed files over the project as it is now, so that the copy still matches the diff.
func relist(ctx context.Context, run *conductor.Run, options snapshot.CopyOptions) (*snapshot.Listing, error) {
	var in Input
	err := json.Unmarshal(run.Input, &in)
	if err != nil {
		return nil, err
	}
	options.State = in.State
	if _, err := os.Stat(in.State.IndexFile); err != nil {
		options.State.IndexFile = "" // A hook's index lasts only as long as its commit.
	}
	if options.State.Edits, err = loadEdits(run); err != nil {
		return nil, err
	}
	listing, err := snapshot.List(ctx, options)
	if err != nil {
		return nil, err
	}
	for _, f := range in.NotReviewed {
		listing.Withhold(f.Path, f.Reason)
	}
	return listing, nil
}
