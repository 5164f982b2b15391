package review

import (
	"context"
	"encoding/json"
	"os"

	"conduct/conductor/change"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/sandbox/snapshot"
)

func loadEdits(path string) (edits []git.Edit, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		edits, err = change.DecodeEdits(data)
	}
	if err != nil {
		return nil, fault.Usage("the change under review, in %s, cannot be read: %w", path, err).Hint("start a new review")
	}
	return edits, nil
}

// relist lays the reviewed files over the project as it is now, so that the copy still matches the diff.
func relist(ctx context.Context, run *runfolder.Record, options snapshot.CopyOptions) (*snapshot.Listing, error) {
	var in Input
	err := json.Unmarshal(run.Input, &in)
	if err != nil {
		return nil, err
	}
	options.State = in.State
	if _, err := os.Stat(in.State.IndexFile); err != nil {
		options.State.IndexFile = "" // A hook's index lasts only as long as its commit.
	}
	if options.State.Edits, err = loadEdits(run.Path(editsFile)); err != nil {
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
