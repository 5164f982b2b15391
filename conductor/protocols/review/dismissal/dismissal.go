// Package dismissal stores a person's decisions that an issue of a review must not block a change.
//
// They are in the user's state folder, which neither a seat nor a change under review can read or write. The text of a
// local-only run must stay in that run's folder, which may be inside the project. The state then has only a hash of that
// text, so a file that a checkout puts in the run's folder dismisses nothing.
package dismissal

import (
	"slices"
	"time"

	"conduct/conductor/evidence"
	"conduct/internal/lists"
)

// Dismissal is a decision about one issue.
type Dismissal struct {
	Decision
	// AlsoIDs are the ids of the other findings that were merged into the issue.
	AlsoIDs  []string            `json:"also_ids,omitempty"`
	Detail   string              `json:"detail"`
	Evidence []evidence.Citation `json:"evidence"`
	// Fingerprint is the code that the decision is about. The decision applies only while that code is unchanged.
	Fingerprint evidence.Fingerprint `json:"fingerprint"`

	// Run is the id of the review that had the issue. LocalOnly and Restricted describe that run.
	Run        string    `json:"run,omitempty"`
	LocalOnly  bool      `json:"local_only,omitempty"`
	Restricted bool      `json:"restricted,omitempty"`
	Created    time.Time `json:"created,omitzero"`
}

// Decision is the part of a dismissal that a verdict repeats.
type Decision struct {
	// ID and Title are those of the issue.
	ID     string `json:"id"`
	Title  string `json:"title"`
	Reason string `json:"reason"`
	// By names the person. It is empty for the user.
	By string `json:"by,omitempty"`
}

// Covers reports whether the dismissed issue had a finding with this id.
func (d Dismissal) Covers(id string) bool {
	return id != "" && (id == d.ID || slices.Contains(d.AlsoIDs, id))
}

// Holding returns the dismissals whose code is unchanged in files.
func Holding(all []Dismissal, files evidence.Files) []Dismissal {
	return lists.Filter(all, func(d Dismissal) bool { return d.Fingerprint.Holds(files) })
}

// Without returns the dismissals in all, except those for an issue that others also dismisses.
func Without(all, others []Dismissal) []Dismissal {
	return lists.Filter(all, func(d Dismissal) bool {
		return !slices.ContainsFunc(others, func(other Dismissal) bool { return other.ID == d.ID })
	})
}

// Reaching returns the dismissals that a run may be told of: those that come from a run which is no more private than it is.
func Reaching(all []Dismissal, localOnly, restricted bool) []Dismissal {
	return lists.Filter(all, func(d Dismissal) bool { return (localOnly || !d.LocalOnly) && (restricted || !d.Restricted) })
}
