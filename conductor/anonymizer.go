package conductor

import (
	"context"
	"slices"
	"sync"

	"conduct/conductor/anonymize"
	"conduct/conductor/runfolder"
	"conduct/harness"
	"conduct/internal/lists"
)

// anonymizer finds the names that could identify a writer in this run, and removes them.
type anonymizer struct {
	folder  *runfolder.Writer
	copy    *sharedCopy
	catalog *harness.Catalog
	roles   []Role

	mu sync.Mutex
	// unusedNames caches, for each name searched so far, whether it is absent from the brief and the project.
	unusedNames map[string]bool
}

func (a *anonymizer) clean(ctx context.Context, texts []string) ([]string, error) {
	names := anonymize.Names{All: anonymize.Mentioned(a.names(), texts)}
	for _, role := range a.roles {
		// If a role has no seat in this run, a word such as "reviewer-1" is data from the project.
		if !role.Single && len(a.folder.Record().SeatsOf(role.Name)) > 0 {
			names.Roles = append(names.Roles, role.Name)
		}
	}
	seats := anonymize.MentionedSeats(names.Roles, texts)
	unused, err := a.unused(ctx, slices.Concat(names.All, seats))
	if err != nil {
		return nil, err
	}
	names.Unused = lists.Filter(names.All, func(name string) bool { return slices.Contains(unused, name) })
	names.UsedSeats = lists.Filter(seats, func(name string) bool { return !slices.Contains(unused, name) })
	return lists.Map(texts, names.Remove), nil
}

// names lists every harness's aliases, and the harnesses, vendors and models that have had a seat in the run.
func (a *anonymizer) names() []string {
	record := a.folder.Record()
	var names []string
	for _, def := range a.catalog.All() {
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

func (a *anonymizer) unused(ctx context.Context, names []string) ([]string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	unknown := lists.Filter(names, func(name string) bool {
		_, known := a.unusedNames[name]
		return !known
	})
	if len(unknown) > 0 {
		unused, err := a.search(ctx, unknown)
		if err != nil {
			return nil, err
		}
		for _, name := range unknown {
			a.unusedNames[name] = slices.Contains(unused, name)
		}
	}
	return lists.Filter(names, func(name string) bool { return a.unusedNames[name] }), nil
}

// search returns the names that appear nowhere in the brief or the copy.
func (a *anonymizer) search(ctx context.Context, names []string) ([]string, error) {
	record := a.folder.Record()
	attachments, err := record.Attachments()
	if err != nil {
		return nil, err
	}
	texts := []string{record.Brief.Text}
	for _, attachment := range attachments {
		texts = append(texts, string(attachment.Data))
	}
	shared, err := a.copy.get(ctx)
	if err != nil {
		return nil, err
	}
	return anonymize.Unused(ctx, names, texts, shared.Dir)
}
