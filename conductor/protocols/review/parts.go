package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/evidence"
	"conduct/internal/lists"
	"conduct/sandbox/snapshot"
)

// reading is what the reviewers of one version must read.
type reading struct {
	// whole is the diff of the version, and unread is as much of it as no earlier review has read.
	whole, unread *change.Diff
	// parts divide unread. There are none if it is empty.
	parts []*change.Diff
	// since is what has changed since the review that this one continues. It is nil if there is none.
	since *change.Diff
}

// newReading divides a version into parts, and writes into the copy the diffs that the prompts name.
func (in Input) newReading(ctx context.Context, run *conductor.Run, v version, whole *change.Diff) (r reading, err error) {
	r = reading{whole: whole, unread: whole}
	if in.continues(v) {
		if r, err = in.Earlier.reading(ctx, run, v, whole); err != nil {
			return r, err
		}
	}
	maxParts := in.Parts
	if v.isOriginal() {
		maxParts = in.FirstParts
	}
	if r.unread == whole || len(r.unread.Files) > 0 {
		r.parts = r.unread.Split(in.Generated, maxParts)
	}
	for i, part := range r.parts {
		if part != whole && len(part.Text) > maxPastedDiff {
			if err := addToCopy(ctx, run, partFile(i), []byte(part.Text)); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

func partFile(part int) string { return fmt.Sprintf("%s/part-%d.diff", snapshot.BriefDir, part+1) }

// partVariant returns the variant of the calls about one of this many parts, counted from 0. A change of one part has the
// keys that a run of the first release has.
func (v version) partVariant(part, parts int) string {
	if parts == 1 {
		return v.variant
	}
	return strings.TrimPrefix(fmt.Sprintf("%s-part-%d-of-%d", v.variant, part+1, parts), "-")
}

// joinParts returns one reviewer's opinion of the change from its opinions of the parts. It is a PASS only if all are. If a
// part has no answer, it is an incomplete FAIL if another part failed, and otherwise no answer.
func joinParts(parts []Opinion) Opinion {
	if len(parts) == 1 {
		return parts[0]
	}
	joined := Opinion{Seat: parts[0].Seat, parts: parts}
	missing := slices.IndexFunc(parts, func(o Opinion) bool { return o.Failure != "" })
	if missing >= 0 && !slices.ContainsFunc(parts, Opinion.isFail) {
		joined.Failure = parts[missing].Failure
		return joined
	}
	joined.Review = Review{
		Read: []evidence.Citation{}, CriticalIssues: []Finding{}, Suggestions: []string{},
		Verdict: Pass, Incomplete: missing >= 0, ProvedReading: true,
	}
	for _, part := range parts {
		joined.Read = append(joined.Read, part.Read...)
		joined.CriticalIssues = append(joined.CriticalIssues, part.CriticalIssues...)
		joined.EarlierIssues = append(joined.EarlierIssues, part.EarlierIssues...)
		joined.Incomplete = joined.Incomplete || part.Incomplete
		joined.ProvedReading = joined.ProvedReading && part.ProvedReading
		joined.Risk = higher(joined.Risk, part.Risk)
		joined.Overruled = joined.Overruled || part.Overruled
		for _, suggestion := range part.Suggestions {
			joined.Suggestions = lists.AppendNew(joined.Suggestions, suggestion)
		}
		for _, result := range part.Checks {
			joined.addResult(result)
		}
		if part.isFail() {
			joined.Verdict = Fail
		}
	}
	return joined
}

// addResult keeps one result for each criterion, which is a FAIL if any was.
func (r *Review) addResult(result CriterionResult) {
	i := slices.IndexFunc(r.Checks, func(c CriterionResult) bool { return c.Criterion == result.Criterion })
	switch {
	case i < 0:
		r.Checks = append(r.Checks, result)
	case result.Result == Fail && r.Checks[i].Result == Fail:
		r.Checks[i].Detail += "\n\n" + result.Detail
	case result.Result == Fail:
		r.Checks[i] = result
	}
}

// eachPart returns the answers that the opinion consists of.
func (o Opinion) eachPart() []Opinion {
	if len(o.parts) == 0 {
		return []Opinion{o}
	}
	return o.parts
}

// reasonsToFailInParts judges each part by itself, so that an issue in one cannot explain the FAIL of another.
func (o Opinion) reasonsToFailInParts(cleared []Issue) (reasons []Finding) {
	for _, part := range o.parts {
		part.Incomplete = part.Incomplete || part.Failure != ""
		if part.Verdict != Pass {
			reasons = append(reasons, part.reasonsToFail(cleared)...)
		}
	}
	return reasons
}
