package conductor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"conduct/conductor/brief"
	"conduct/conductor/prompt"
	"conduct/conductor/runfolder"
	"conduct/conductor/workspace"
	"conduct/internal/fault"
	"conduct/sandbox/snapshot"
)

// projectChangedNote is stored in journals, and is found there by its text. A new wording would add it to a paused run twice.
const projectChangedNote = "The project changed while the run was under way, and its copy had to be made again: " +
	"later calls read other code than earlier ones."

// sharedCopy provides the read-only copy of the project that all seats read. It is safe for concurrent use.
type sharedCopy struct {
	folder  *runfolder.Writer
	work    *workspace.Workspace
	privacy runPrivacy
	relist  func(context.Context, *runfolder.Record, snapshot.CopyOptions) (*snapshot.Listing, error)

	mu sync.Mutex
	// current is nil if the copy must be reopened or made again before it is used.
	current *snapshot.Copy
	// exact is set by [Run.RequireSameCopy].
	exact bool
	// checkedAt is when the last check of the privacy rules began.
	checkedAt time.Time
	// history is the part of the run's frozen history that may still be shown, and promptStart is the text made from it.
	history, promptStart string
}

// get asks what may leave the machine, and returns the copy. It makes a new one if the old one is gone, was changed, or holds
// a file that is withheld by now. Every call and command starts here. Those that arrive together share one check.
func (s *sharedCopy) get(ctx context.Context) (*snapshot.Copy, error) {
	asked := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil && s.checkedAt.After(asked) {
		return s.current, nil
	}
	began := time.Now()
	options, err := s.privacy.check()
	if err != nil {
		return nil, err
	}
	if err := s.screenHistory(options); err != nil {
		return nil, err
	}
	if s.current == nil || s.current.ContainsWithheld(options) {
		if s.current, err = s.open(ctx, options); err != nil {
			return nil, err
		}
	}
	s.checkedAt = began
	return s.current, nil
}

func (s *sharedCopy) screenHistory(options snapshot.CopyOptions) error {
	history, err := snapshot.ScreenHistory(options, s.history)
	if err == nil && history != s.history {
		s.history = history
		s.promptStart = ""
	}
	return err
}

// sharedPrompt returns the start of every prompt.
func (s *sharedCopy) sharedPrompt() (_ string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.promptStart == "" {
		record := s.folder.Record()
		record.Copy.History = s.history
		s.promptStart, err = prompt.Shared(record)
	}
	return s.promptStart, err
}

// open returns the copy that was kept during a pause, or else a new one.
func (s *sharedCopy) open(ctx context.Context, options snapshot.CopyOptions) (_ *snapshot.Copy, err error) {
	record := s.folder.Record()
	shared := s.work.ReopenCopy(options)
	if shared == nil || s.exact && shared.Hash != record.Copy.Hash {
		if shared, err = s.remake(ctx, record, options); err != nil {
			return nil, err
		}
	}
	attachments, err := record.Attachments()
	if err != nil {
		return nil, err
	}
	if err := addAttachments(shared, attachments); err != nil {
		return nil, err
	}
	return shared, nil
}

// remake copies the project again, and adds a note to the run if the result differs from the first copy.
func (s *sharedCopy) remake(ctx context.Context, record *runfolder.Record, options snapshot.CopyOptions) (*snapshot.Copy, error) {
	listing, err := s.list(ctx, record, options)
	if err != nil {
		return nil, err
	}
	// The first release stored no list of quoted files, but a review's edits are those of its diff.
	if err := s.privacy.checkQuoted(options, listing.EditedFiles()); err != nil {
		return nil, err
	}
	shared, err := s.work.MakeCopy(ctx, listing)
	if err != nil {
		return nil, err
	}
	if shared.Hash != record.Copy.Hash && s.exact {
		return nil, fault.Refused("the run's copy of the project must be made again, and the files are not the same as at its start").
			Hint("its results would mix two versions of the code; put the files back as they were and resume, or start a new run")
	}
	if shared.Hash != record.Copy.Hash && !slices.Contains(record.AllNotes, projectChangedNote) {
		return shared, s.folder.Append(runfolder.EventNote, "", projectChangedNote)
	}
	return shared, nil
}

func (s *sharedCopy) list(ctx context.Context, record *runfolder.Record, options snapshot.CopyOptions) (*snapshot.Listing, error) {
	if s.relist != nil {
		return s.relist(ctx, record, options)
	}
	return snapshot.List(ctx, options)
}

// discard keeps later calls from using a copy that was changed.
func (s *sharedCopy) discard(changed *snapshot.Copy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == changed {
		s.current = nil
	}
}

// addAttachments puts into the copy the attachments that seats get as files.
func addAttachments(shared *snapshot.Copy, attachments []brief.Attachment) error {
	for i, asFile := range runfolder.PassedAsFile(attachments) {
		if !asFile {
			continue
		}
		if err := shared.Add(prompt.AttachmentPath(attachments[i]), attachments[i].Data); err != nil {
			return fmt.Errorf("adding an attachment to the copy: %w", err)
		}
	}
	return nil
}
