package history

import (
	"encoding/json"
	"time"

	"conduct/conductor/evidence"
	"conduct/conductor/protocols/debate"
	"conduct/conductor/protocols/review"
	"conduct/conductor/protocols/verify"
	"conduct/conductor/runfolder"
	"conduct/harness"
)

// Unreadable is the status of a run whose folder is damaged, or was written by a newer conduct.
const Unreadable runfolder.Status = "unreadable"

// Line is what a list shows of a run. A restricted run has only ID and Restricted.
type Line struct {
	ID         string           `json:"run"`
	Restricted bool             `json:"restricted"`
	Created    time.Time        `json:"created"`
	Project    string           `json:"project"`
	Dir        string           `json:"dir"`
	Protocol   string           `json:"protocol"`
	Title      string           `json:"title"`
	Status     runfolder.Status `json:"status"`
	Outcome    string           `json:"outcome"`
	Favourable bool             `json:"favourable"`
	Mark       string           `json:"mark"`
	Scripted   bool             `json:"scripted"`
	// Calls are counted as the bill counts them. Seconds is the time in which at least one call or check was running.
	Calls   int      `json:"calls"`
	Seconds float64  `json:"seconds"`
	CostUSD *float64 `json:"cost_usd"`
	// CallsStarted also counts automatic retries and the attempts that were cut off, as the report does.
	CallsStarted int `json:"calls_started"`
}

// Run is everything that the list, the measures and the estimates need to know about one run.
type Run struct {
	Line
	BillMin int `json:"bill_min"`
	BillMax int `json:"bill_max"`
	// CallSeconds is Seconds without the checks, which say nothing about another project.
	CallSeconds float64 `json:"call_seconds"`
	// Concurrency is the number of calls that could run at the same time.
	Concurrency int         `json:"width"`
	SeatUsage   []seatUsage `json:"tallies"`
	// At most one of these is set, for a run that is done.
	Debate *debateSummary `json:"debate,omitempty"`
	Review *reviewSummary `json:"review,omitempty"`
	Verify *verifySummary `json:"verify,omitempty"`
}

// isMeasured reports whether the run is part of the measures and the estimates.
func (r Run) isMeasured() bool { return !r.Restricted && !r.Scripted && r.Status != Unreadable }

// seatUsage sums up the attempts that one harness and model made in one seat.
type seatUsage struct {
	Seat    string         `json:"seat"`
	Role    string         `json:"role"`
	Harness string         `json:"harness"`
	Model   string         `json:"model,omitempty"`
	Effort  harness.Effort `json:"effort,omitempty"`

	Attempts int `json:"attempts"`
	Failed   int `json:"failed,omitempty"`
	// Priced is the number of attempts that reported a cost, and CostUSD is the sum of those costs.
	Priced  int     `json:"priced,omitempty"`
	CostUSD float64 `json:"cost_usd,omitempty"`
	Tokens  int64   `json:"tokens,omitempty"`
	// WithoutTokens is the number of answers that reported no token count.
	WithoutTokens int `json:"unmetered,omitempty"`
	// Cited is the number of citations in the answers, and Found is the number whose quote was found in the project.
	Cited int `json:"cited,omitempty"`
	Found int `json:"held,omitempty"`
}

// summarise works for a run of any protocol, because it takes the seats and their roles from the record.
func summarise(record *runfolder.Record) Run {
	run := Run{
		Line: Line{
			ID:       record.ID,
			Created:  record.Created,
			Protocol: record.Protocol,
			Title:    record.Brief.Title(),
			Status:   runfolder.Paused,
			Mark:     record.Mark,
			Scripted: record.Scripted,
			Calls:    record.CallsMade(),
			Seconds:  record.Waited().Seconds(),
			CostUSD:  record.Spend().CostUSD,

			CallsStarted: record.CallsStarted(),
		},
		BillMin:     record.Bill.Min,
		BillMax:     record.Bill.Max,
		CallSeconds: record.Busy().Seconds(),
		Concurrency: concurrency(&record.Manifest),
	}
	for _, a := range record.Attempts() {
		if !a.Skipped {
			run.usageOf(a, record.Seat(a.Seat).Role).add(a)
		}
	}
	if end := record.End; end != nil {
		run.Status = end.Status
		run.Outcome = end.Outcome
		run.Favourable = end.Favourable
	}
	if run.Status == runfolder.Done {
		run.readVerdict(record)
	}
	return run
}

// readVerdict adds what a protocol's own measures need. A protocol that has no such measures needs no case here.
func (r *Run) readVerdict(record *runfolder.Record) {
	switch r.Protocol {
	case debate.Protocol.Name:
		r.readDebate(record)
	case review.Protocol.Name:
		r.readReview(record)
	case verify.Protocol.Name:
		r.readVerify(record)
	}
}

func concurrency(m *runfolder.Manifest) int {
	seats := max(len(m.Seats), 1)
	if m.Options.Jobs > 0 {
		return min(m.Options.Jobs, seats)
	}
	return seats
}

// usageOf returns the seatUsage that an attempt belongs to, and adds one if there is none.
func (r *Run) usageOf(a runfolder.Attempt, role string) *seatUsage {
	for i, u := range r.SeatUsage {
		if u.Seat == a.Seat && u.Harness == a.Harness && u.Model == a.AskedModel {
			return &r.SeatUsage[i]
		}
	}
	r.SeatUsage = append(r.SeatUsage, seatUsage{Seat: a.Seat, Role: role, Harness: a.Harness, Model: a.AskedModel, Effort: a.Effort})
	return &r.SeatUsage[len(r.SeatUsage)-1]
}

func (u *seatUsage) add(a runfolder.Attempt) {
	u.Attempts++
	if cost := a.Result.CostUSD; cost != nil {
		u.Priced++
		u.CostUSD += *cost
	}
	for _, tokens := range []*int64{a.Result.TokensIn, a.Result.TokensOut} {
		if tokens != nil {
			u.Tokens += *tokens
		}
	}
	if !a.OK() {
		u.Failed++
		return
	}
	if a.Result.TokensIn == nil || a.Result.TokensOut == nil {
		u.WithoutTokens++
	}
	var answer struct{ Evidence []evidence.Citation }
	_ = json.Unmarshal(a.Result.Answer, &answer) // Not every step's answer has a list of that name.
	for _, citation := range answer.Evidence {
		u.Cited += countIf(citation.Check != evidence.Outside)
		u.Found += countIf(citation.Found())
	}
}
