package review

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"conduct/conductor/change"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/sandbox/snapshot"
)

func loadEdits(path string) ([]git.Edit, error) {
	unreadable := func(err error) error {
		return fault.Usage("the change under review, in %s, cannot be read: %w", path, err).Hint("start a new review")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, unreadable(err)
	}
	edits, err := change.DecodeEdits(data)
	if err != nil {
		return nil, unreadable(err)
	}
	return edits, nil
}

// relist lists the project's current files with the reviewed files in place, so that a new copy still matches the diff.
func relist(ctx context.Context, record *runfolder.Record, options snapshot.CopyOptions) (*snapshot.Listing, error) {
	var in Input
	if err := json.Unmarshal(record.Input, &in); err != nil {
		return nil, fmt.Errorf("reading the input of the review: %w", err)
	}
	edits, err := loadEdits(record.Path(editsFile))
	if err != nil {
		return nil, err
	}
	options.State = in.State
	options.State.Edits = edits
	if in.State.Commit == "" && !in.State.Staged {
		options.State.Edits = lists.Filter(edits, func(e git.Edit) bool { return !isOnDiskWithCRLF(record.Project, e) })
	}
	if _, err := os.Stat(in.State.IndexFile); err != nil {
		options.State.IndexFile = "" // The index that git gives a hook is deleted when the commit ends.
	}
	listing, err := snapshot.List(ctx, withoutOutputs(options, in.Outputs))
	if err != nil {
		return nil, err
	}
	for _, f := range in.NotReviewed {
		listing.Withhold(f.Path, f.Reason)
	}
	return listing, nil
}

// isOnDiskWithCRLF reports whether the disk has the new side of an edit with the line ends of a checkout. The first copy
// had those line ends too.
func isOnDiskWithCRLF(project string, e git.Edit) bool {
	onDisk, err := git.ReadFile(project, e.Path)
	return err == nil && !onDisk.Equal(e.New) && e.New.Equal(git.Content{Mode: onDisk.Mode, Data: git.ToLF(onDisk.Data)})
}
