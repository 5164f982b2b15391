package anonymize

import (
	"context"
	"slices"
	"sync"

	"conduct/conductor/runfolder"
	"conduct/harness"
	"conduct/internal/lists"
	"conduct/sandbox/snapshot"
)

// Run finds the names that could identify a writer in one run, and removes them. It is safe for concurrent use.
type Run struct {
	// Record returns the present state of the run, and Copy the files that its seats read.
	Record  func() *runfolder.Record
	Copy    func(context.Context) (*snapshot.Copy, error)
	Catalog *harness.Catalog
	// Roles are the protocol's roles whose seats have a number.
	Roles []string

	mu sync.Mutex
	// unusedNames caches, for each name searched so far, whether it is absent from the brief and the project.
	unusedNames map[string]bool
}

// Clean returns the texts without whatever says who wrote them.
func (r *Run) Clean(ctx context.Context, texts []string) ([]string, error) {
	names := Names{All: Mentioned(r.names(), texts)}
	// If a role has no seat in this run, a word such as "reviewer-1" is data from the project.
	names.Roles = lists.Filter(r.Roles, func(role string) bool { return len(r.Record().SeatsOf(role)) > 0 })
	seats := MentionedSeats(names.Roles, texts)
	unused, err := r.unused(ctx, slices.Concat(names.All, seats))
	if err != nil {
		return nil, err
	}
	names.Unused = lists.Filter(names.All, func(name string) bool { return slices.Contains(unused, name) })
	names.UsedSeats = lists.Filter(seats, func(name string) bool { return !slices.Contains(unused, name) })
	return lists.Map(texts, names.Remove), nil
}

// names lists every harness's aliases, and the harnesses, vendors and models that have had a seat in the run.
func (r *Run) names() []string {
	record := r.Record()
	var names []string
	for _, def := range r.Catalog.All() {
		names = append(names, def.Aliases...)
	}
	for _, seat := range slices.Concat(record.Seats, record.CurrentSeats) {
		names = append(names, seat.Harness, seat.Vendor, seat.Model)
	}
	for _, attempt := range record.Attempts() {
		names = append(names, attempt.Harness, attempt.Vendor, attempt.Result.Model)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *Run) unused(ctx context.Context, names []string) ([]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unusedNames == nil {
		r.unusedNames = map[string]bool{}
	}
	unknown := lists.Filter(names, func(name string) bool {
		_, known := r.unusedNames[name]
		return !known
	})
	if len(unknown) > 0 {
		unused, err := r.search(ctx, unknown)
		if err != nil {
			return nil, err
		}
		for _, name := range unknown {
			r.unusedNames[name] = slices.Contains(unused, name)
		}
	}
	return lists.Filter(names, func(name string) bool { return r.unusedNames[name] }), nil
}

// search returns the names that appear nowhere in the brief or the copy.
func (r *Run) search(ctx context.Context, names []string) ([]string, error) {
	record := r.Record()
	attachments, err := record.Attachments()
	if err != nil {
		return nil, err
	}
	texts := []string{record.Brief.Text}
	for _, attachment := range attachments {
		texts = append(texts, string(attachment.Data))
	}
	shared, err := r.Copy(ctx)
	if err != nil {
		return nil, err
	}
	return Unused(ctx, names, texts, shared.Dir)
}
