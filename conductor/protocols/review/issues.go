package review

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor/evidence"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/internal/lists"
)

// Status says what became of an issue.
type Status string

// An issue with one of the first three statuses blocks the change. The others are cleared.
const (
	StatusUpheld    Status = "upheld"
	StatusDisputed  Status = "disputed"
	StatusUnchecked Status = "unchecked"
	StatusWithdrawn Status = "withdrawn"
	StatusDismissed Status = "dismissed"
	StatusFixed     Status = "fixed"
)

// IsCleared reports whether an issue with this status no longer blocks.
func (s Status) IsCleared() bool {
	return s == StatusWithdrawn || s == StatusDismissed || s == StatusFixed
}

// Issue is one fault, merged from the findings about it.
type Issue struct {
	// ID is that of the first finding. It depends only on the finding's text and on the code that it cites.
	ID     string `json:"id"`
	Status Status `json:"status"`
	Finding
	// FoundBy names the seats, each once. The first wrote the Finding, and Also has the other findings.
	FoundBy []string `json:"found_by"`
	Also    []Claim  `json:"also,omitempty"`
	// Confirmed says whether one of the citations was found in the code.
	Confirmed bool `json:"confirmed"`
	// Fingerprint is the code that the findings cite. It is empty for an issue that conduct added to explain a FAIL without a
	// finding.
	Fingerprint evidence.Fingerprint `json:"fingerprint,omitempty"`

	// Reproduced is set if a finding's repro really fails with the change and passes without it.
	Reproduced   bool          `json:"reproduced"`
	Reproduction *Reproduction `json:"reproduction,omitempty"`
	// Discussion is what the seats said about the issue, in order.
	Discussion []Remark `json:"discussion,omitempty"`
	// NotFixed says why an earlier review's issue does not count as fixed.
	NotFixed []string `json:"not_fixed,omitempty"`
	// Dismissal is the decision that cleared the issue, if one did.
	Dismissal *dismissal.Decision `json:"dismissal,omitempty"`
}

// Claim is a finding with its id and its author.
type Claim struct {
	ID   string `json:"id"`
	Seat string `json:"seat"`
	Finding
}

// Stance is what a [Remark] says about an issue.
type Stance string

// The values of [Stance].
const (
	Upholds Stance = "upholds"
	Refutes Stance = "refutes"
	// Doubts is a refutation without a confirmed citation. It has no effect.
	Doubts    Stance = "doubts"
	Withdraws Stance = "withdraws"
	Keeps     Stance = "keeps"
	// Disputes is the fixer's objection.
	Disputes Stance = "disputes"
	// SeesFixed is what a reviewer says about an earlier review's issue.
	SeesFixed Stance = "sees-fixed"
)

// Remark is what one seat said about an issue.
type Remark struct {
	Seat     string              `json:"seat"`
	Stance   Stance              `json:"stance"`
	Reason   string              `json:"reason"`
	Evidence []evidence.Citation `json:"evidence,omitempty"`
	// SameAs is the id of an open or dismissed issue that the seat takes for the same fault.
	SameAs string `json:"same_as,omitempty"`
}

// Claims returns all of the issue's findings.
func (i Issue) Claims() []Claim {
	first := Claim{ID: i.ID, Finding: i.Finding}
	if len(i.FoundBy) > 0 {
		first.Seat = i.FoundBy[0]
	}
	return append([]Claim{first}, i.Also...)
}

// HasID reports whether one of the issue's findings has this id.
func (i Issue) HasID(id string) bool {
	return id != "" && slices.ContainsFunc(i.Claims(), func(c Claim) bool { return c.ID == id })
}

func (i Issue) hasStance(stance Stance) bool {
	return slices.ContainsFunc(i.Discussion, func(r Remark) bool { return r.Stance == stance })
}

// withRemark returns the issue with one more remark. It leaves the original as it is.
func (i Issue) withRemark(r Remark) Issue {
	i.Discussion = append(slices.Clip(i.Discussion), r)
	return i
}

// newID returns eight letters and digits. Line numbers are left out, so a finding keeps its id when its code moves.
// repeat separates the findings of one reviewer that would otherwise have the same id.
func newID(f Finding, code evidence.Fingerprint, repeat int) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %d", f.Title, f.Detail, repeat)
	for _, span := range code {
		fmt.Fprintf(hash, " %q %s", span.File, span.Hash)
	}
	return strings.ToLower(base32.StdEncoding.EncodeToString(hash.Sum(nil)[:5]))
}

// Location returns the finding's first citation that was found in the code.
func (f Finding) Location() (evidence.Citation, bool) {
	if i := slices.IndexFunc(f.Evidence, evidence.Citation.FoundInFile); i >= 0 {
		return f.Evidence[i], true
	}
	return evidence.Citation{}, false
}

func (f Finding) equal(g Finding) bool {
	samePlace := func(a, b evidence.Citation) bool { return a.File == b.File && a.Line == b.Line && a.Quote == b.Quote }
	return f.Title == g.Title && f.Detail == g.Detail && f.Criterion == g.Criterion && slices.EqualFunc(f.Evidence, g.Evidence, samePlace)
}

func lastLine(c evidence.Citation) int {
	return c.Line + strings.Count(strings.TrimSpace(c.Quote), "\n")
}

// citations returns the citations of all of the issue's findings. A later finding adds only lines not yet cited.
func (i Issue) citations() []evidence.Citation {
	all := lists.OrEmpty(i.Evidence)
	for _, also := range i.Also {
		for _, c := range also.Evidence {
			if !slices.ContainsFunc(all, func(known evidence.Citation) bool { return known.File == c.File && known.Line == c.Line }) {
				all = append(all, c)
			}
		}
	}
	return all
}

// describeFinders says who found the issue. reviewers is the number of reviewers in the run.
func (i Issue) describeFinders(reviewers int) string {
	switch n := len(i.FoundBy); {
	case n == 2 && reviewers == 2:
		return "found by both"
	case n > 2:
		return "found by all"
	}
	return "found by " + strings.Join(i.FoundBy, " and ")
}
