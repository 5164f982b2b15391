// Package revisions lets a seat read the history of the files in its copy: [Reader.Log], [Reader.Blame] and [Reader.Show].
//
// It runs outside any sandbox, so no argument of a seat reaches git. To screen a file or a commit is to check it against the
// rules for withholding. The copy's commit and its ancestors are read once. A revision is looked up among those, and a path
// among the files of the copy. Whatever is hidden gets the same answer as something that does not exist.
package revisions

import (
	"context"
	"errors"
	"regexp"
	"sync"

	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

// The text of every error of this package may be shown to a seat.
var (
	errNoHistory  = errors.New("this project has no history to read")
	errUnreadable = errors.New("git cannot read this part of the history; the clone may be partial")
	errNoPath     = errors.New("the copy has no such path; give one that starts at the project's root")
	errNoCommit   = errors.New("no such commit; REV is an id that log or blame printed, or HEAD~N, and a path is a separate argument")
)

// History is the history of one project up to one commit. It is safe for concurrent use, and a run needs only one.
type History struct {
	project, commit string

	mu    sync.Mutex
	index *index
}

// New returns the history up to commit, which is the id of the commit that the copy is based on, or "" if there is none. It
// reads nothing yet.
func New(project, commit string) *History { return &History{project: project, commit: commit} }

// Reader reads a history for the seats of one copy.
type Reader struct {
	history *History
	copy    *snapshot.Copy
	options snapshot.CopyOptions
}

// For returns a reader that shows only the files of shared, and screens their old versions with options. It costs nothing, so
// make one for each request, with the rules of that moment.
func (h *History) For(shared *snapshot.Copy, options snapshot.CopyOptions) Reader {
	return Reader{h, shared, options}
}

func (h *History) load(ctx context.Context) (_ *index, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.index == nil {
		h.index, err = readIndex(ctx, h.project, h.commit)
	}
	return h.index, err
}

// seatError is an error whose text was written for a seat.
type seatError struct{ error }

// answer calls write, and makes its result safe to show to a seat. It replaces the errors of git and of the rules, which may
// name a hidden file.
func (r Reader) answer(ctx context.Context, write func(*view) (string, error)) (string, error) {
	var text string
	v, err := r.view(ctx)
	if err == nil {
		text, err = write(v)
	}
	if forSeat, ok := errors.AsType[seatError](err); ok {
		return "", forSeat.error
	}
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil:
		return "", errUnreadable
	}
	return plain.Text(text), nil
}

var address = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(` ?<[^\s<>]+@[^\s<>]+>|[\w.+-]+@(?:[\w-]+\.)+[A-Za-z]{2,}\b`)
})

func withoutAddresses(text string) string { return address().ReplaceAllString(text, "") }
