package review

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/change"
	"conduct/conductor/evidence"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/runfolder"
	"conduct/harness"
	"conduct/internal/digest"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

// Digests let a later review tell whether it is about the same things. A run of the first release has none.
type Digests struct {
	OldSide string `json:"old_side"`
	// Edits is the digest of the edits in editsFile.
	Edits string `json:"edits"`
	Specs string `json:"specs"`
}

func (p *Pending) digests(plan *conductor.Plan) Digests {
	specs := lists.Map(plan.Brief.Attachments, func(a brief.Attachment) string { return digest.Of(a.Data) })
	return Digests{OldSide: p.change.OldSide(p.oldListing), Edits: change.Digest(p.reviewed), Specs: digest.Of(specs)}
}

// Earlier is what a review takes over from the one that it continues. The edits since then are in sinceFile.
type Earlier struct {
	Run string `json:"run"`
	// Whole says why the reviewers must read the whole change again. It is empty if they need not.
	Whole string `json:"whole,omitempty"`
	carryOver
}

const sinceFile = "since.gob"

// earlierReview is the finished review that this one continues.
type earlierReview struct {
	*runfolder.Record
	in Input
	// privacy says only whether its text is local-only or restricted, and where it comes from.
	privacy brief.Brief
}

func lastTag(project, label string) string {
	return digest.Of(Protocol.Name, Last, []byte(project), label)
}

// findEarlier returns nil if there is no review to continue from.
func findEarlier(project string, options Options) (*earlierReview, error) {
	record, err := findTrusted(project, options)
	if record == nil || err != nil {
		return nil, err
	}
	return loadEarlier(record)
}

func loadEarlier(record *runfolder.Record) (*earlierReview, error) {
	if _, err := readVerdict(record); err != nil {
		return nil, err
	}
	earlier := &earlierReview{Record: record}
	if err := json.Unmarshal(record.Input, &earlier.in); err != nil {
		return nil, fault.Usage("the input of review %s cannot be read: %w", record.ID, err).Hint("leave out --since")
	}
	return earlier, earlier.privacy.InheritRun(record.Dir)
}

// findTrusted returns one of the user's own runs, or the run in a folder that they name.
func findTrusted(project string, options Options) (*runfolder.Record, error) {
	name := options.Since
	switch name {
	case "":
		return nil, nil
	case Last:
		return runfolder.Tagged(lastTag(project, options.Label)), nil
	}
	// An id comes before a folder of the same name, which the change could have brought.
	if record := runfolder.Tagged(name); record != nil {
		return record, nil
	}
	dir, err := runfolder.Find(project, name)
	if err != nil {
		return nil, err
	}
	record, err := runfolder.Load(dir)
	if err != nil || !strings.HasPrefix(record.ID, name) && isSameFile(name, dir) {
		return record, err
	}
	if own := runfolder.Tagged(record.ID); own != nil {
		return own, nil
	}
	if !record.Foreign() && (!record.Finished() || len(record.Tags) == 0) {
		record.Input = json.RawMessage("{}") // Nothing shows that it is unaltered, so it cannot spare the reviewers any reading.
		return record, nil
	}
	return nil, fault.Refused("run %s is not a review that you finished here, or its folder has been altered since", record.ID).
		Hint("if you trust it, name its folder: --since %s", plain.Shell(dir))
}

func isSameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

// Inherit makes a brief local-only or restricted if the review that this one continues is. [Pending.Request] does so too.
func (p *Pending) Inherit(b *brief.Brief) {
	if p.earlier == nil {
		return
	}
	from := p.earlier.privacy
	b.LocalOnly = b.LocalOnly || from.LocalOnly
	b.Restricted = b.Restricted || from.Restricted
	for _, source := range from.Sources {
		b.Sources = lists.AppendNew(b.Sources, source)
	}
}

// continueEarlier sets in.Earlier, and returns the edits since the earlier review.
func (p *Pending) continueEarlier(ctx context.Context, plan *conductor.Plan, in *Input) ([]git.Edit, error) {
	carried, err := readCarryOver(p.earlier.Record)
	if err != nil {
		return nil, err
	}
	since, withheld, err := p.editsSince(ctx, plan.Listing, in)
	if err != nil {
		return nil, err
	}
	diff, err := change.NewDiff(ctx, since)
	if err != nil {
		return nil, err
	}
	files := p.files(ctx, plan)
	carried.Issues = append(carried.Issues, lists.Filter(carried.Dismissed, func(i Issue) bool { return i.Fingerprint.Holds(files) })...)
	carried.Dismissed = nil
	// The reviewers read all of a file's diff if its earlier version is withheld, or if a dismissal about it has lapsed. The earlier
	// reviewers were told to leave that fault out.
	lapsed := lists.Filter(p.earlier.in.Dismissals, func(d dismissal.Dismissal) bool { return !d.Fingerprint.Holds(files) })
	carried.Unread = union(carried.Unread, lists.Filter(git.Paths(p.reviewed), func(name string) bool {
		cites := func(d dismissal.Dismissal) bool { return slices.Contains(d.Fingerprint.Files(), name) }
		return withheld[name] != "" || slices.ContainsFunc(lapsed, cites)
	}))
	for i, issue := range carried.Issues {
		issue = carryIssue(issue, plan.Listing, withheld, diff)
		// A person must be able to dismiss the issue as the code is now.
		if !issue.Fingerprint.Holds(files) {
			issue.Fingerprint = evidence.NewFingerprint(issue.citations(), files, git.Paths(p.change.Edits))
		}
		carried.Issues[i] = issue
	}
	in.Earlier = &Earlier{Run: p.earlier.ID, carryOver: carried}
	if in.Earlier.Whole = p.whyWhole(plan, *in, files, since); in.Earlier.Whole != "" {
		in.Earlier.Risk = "" // It may be that of another change, and these reviewers rate all of this one.
	}
	encoded, err := change.EncodeEdits(since)
	plan.Keep(sinceFile, encoded)
	return since, err
}

// whyWhole says why the reviewers must read the whole change again. It returns "" if they need not.
func (p *Pending) whyWhole(plan *conductor.Plan, in Input, files evidence.Files, since []git.Edit) string {
	shown := git.Paths(slices.Concat(p.reviewed, since))
	// The earlier reviewers were told to leave a dismissed fault out. If no carried issue has it, somebody must find it again.
	isNotCarried := func(d dismissal.Dismissal) bool {
		return !slices.ContainsFunc(in.Earlier.Issues, func(i Issue) bool { return i.HasID(d.ID) })
	}
	switch was := p.earlier.in; {
	case was.Digests.OldSide == "":
		return "that review has no trusted record of its old side"
	case was.Digests.OldSide != in.Digests.OldSide:
		return "the old side is different"
	case !slices.Equal(was.Rubric, in.Rubric):
		return "the rubric is different"
	case was.Digests.Specs != in.Digests.Specs:
		return "the specs are different"
	case p.earlier.Scripted != plan.Scripted:
		return "only one of the two reviews is scripted"
	case reviewersEffort(plan.Seats).Above(reviewersEffort(p.earlier.CurrentSeats)):
		return "the effort is higher"
	case !hasTwoVendors(p.earlier.CurrentSeats) && hasTwoVendors(p.earlier.Seats) && hasTwoVendors(plan.Seats):
		return "a fallback left that review with only one vendor"
	case slices.ContainsFunc(in.undoneSince(was, files), isNotCarried):
		return "a dismissal was undone"
	case slices.ContainsFunc(in.Earlier.Unread, func(name string) bool { return !slices.Contains(shown, name) }):
		return "that review left a file unread, which is no longer part of the change"
	case len(since) > 0:
		return ""
	// The code is the same, so nobody would be asked at all.
	case p.options.Fresh:
		return "nothing has changed, and --fresh asks anew"
	case plan.Brief.Text != "" && plan.Brief.Text != p.earlier.Brief.Text:
		return "the code is the same, but the aim is different"
	case !slices.Equal(reviewerModels(plan.Seats), reviewerModels(p.earlier.Seats)):
		return "the code is the same, but the reviewers are different"
	}
	return ""
}

func reviewersAmong(seats []runfolder.Seat) []runfolder.Seat {
	return lists.Filter(seats, func(s runfolder.Seat) bool { return s.Role == ReviewerRole.Name })
}

// reviewerModels returns the harness and the model of each reviewer, sorted.
func reviewerModels(seats []runfolder.Seat) []string {
	models := lists.Map(reviewersAmong(seats), runfolder.Seat.Spec)
	slices.Sort(models)
	return models
}

// reviewersEffort returns the highest level of any reviewer, or "".
func reviewersEffort(seats []runfolder.Seat) (highest harness.Effort) {
	for _, seat := range reviewersAmong(seats) {
		if seat.Effort.Above(highest) {
			highest = seat.Effort
		}
	}
	return highest
}

// hasTwoVendors reports whether the reviewers among seats come from more than one vendor.
func hasTwoVendors(seats []runfolder.Seat) bool {
	return len(runfolder.Vendors(reviewersAmong(seats))) > 1
}

// editsSince returns the edits that the reviewers may see, from the earlier review's new side to this one's.
// It also returns, by path, why each of the others is withheld.
func (p *Pending) editsSince(ctx context.Context, listing *snapshot.Listing, in *Input) ([]git.Edit, map[string]string, error) {
	was := p.earlier.in.Digests
	before, err := loadEdits(p.earlier.Path(editsFile))
	if err != nil || was.Edits != "" && was.Edits != change.Digest(before) {
		return nil, nil, fault.Usage("%s is missing or altered", p.earlier.Path(editsFile)).Hint("pass --fresh, and no --since")
	}
	if was.OldSide != in.Digests.OldSide {
		// A file that is no longer part of the change now has the content of this review's old side.
		for i, e := range before {
			if before[i].Old, _, err = p.change.Sides(ctx, e.Path); err != nil {
				return nil, nil, err
			}
		}
	}
	since := change.Since(before, p.reviewed)
	withheld := listing.ScreenEdits(since)
	return lists.Filter(since, func(e git.Edit) bool {
		return withheld[e.Path] == "" && !slices.ContainsFunc(p.notReviewed, func(f snapshot.Omitted) bool { return f.Path == e.Path })
	}), withheld, nil
}

// carryIssue returns an issue with its citations at the lines where that code is now. An issue that cites a file which is
// withheld by now loses its text.
func carryIssue(issue Issue, listing *snapshot.Listing, withheld map[string]string, since *change.Diff) Issue {
	cited := lists.Filter(evidence.CitationsIn(&issue), func(c *evidence.Citation) bool { return c.FoundInFile() })
	files := lists.Map(cited, func(c *evidence.Citation) git.Edit { return git.Edit{Path: c.File} })
	if slices.ContainsFunc(files, func(e git.Edit) bool { return withheld[e.Path] != "" }) || len(listing.ScreenEdits(files)) > 0 {
		return issue.withoutText()
	}
	for _, c := range cited {
		place := since.Follow(c.File, c.Line)
		if c.Excerpt != "" {
			c.ExcerptLine = max(1, c.ExcerptLine+place.Line-c.Line)
		}
		c.File, c.Line = place.Path, place.Line
	}
	return issue
}

// describe says what the review takes over, for the plan.
func (e *Earlier) describe(toRead *change.Diff, dismissals []dismissal.Dismissal) string {
	issues := plain.Count(len(Judge(nil, e.Issues, dismissals).Open), "open issue")
	switch {
	case e.Whole != "":
		return fmt.Sprintf("%s, with %s; the whole change is read, because %s", e.Run, issues, e.Whole)
	case len(toRead.Files) == 0:
		return fmt.Sprintf("%s, with %s; nothing has changed", e.Run, issues)
	}
	return fmt.Sprintf("%s, with %s; to read: %s", e.Run, issues, describeSize(toRead.Files))
}
