package history

import (
	"encoding/json"
	"slices"
	"time"

	"conduct/conductor/evidence"
	"conduct/conductor/runfolder"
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
	// Calls are counted as the bill counts them. Seconds is the time in which at least one was under way.
	Calls   int      `json:"calls"`
	Seconds float64  `json:"seconds"`
	CostUSD *float64 `json:"cost_usd"`
}

// Run is all that the list, the measures and the estimates need of one run.
type Run struct {
	Line
	BillMin int `json:"bill_min"`
	// Width is how many calls could go at once.
	Width   int       `json:"width"`
	Tallies []tally   `json:"tallies"`
	Debate  *debated  `json:"debate,omitempty"`
	Review  *reviewed `json:"review,omitempty"`
	Verify  *verified `json:"verify,omitempty"`
}

// counts reports whether the run says anything about real agents.
func (r Run) counts() bool { return !r.Restricted && !r.Scripted && r.Status != Unreadable }

// tally is the attempts that one harness made in one seat.
type tally struct {
	Seat    string `json:"seat"`
	Role    string `json:"role"`
	Harness string `json:"harness"`
	Model   string `json:"model,omitempty"`

	Attempts int `json:"attempts"`
	Failed   int `json:"failed,omitempty"`
	// Priced is the attempts that CostUSD is the sum of. Unmetered is the answers that came without a count of tokens.
	Priced    int     `json:"priced,omitempty"`
	CostUSD   float64 `json:"cost_usd,omitempty"`
	Tokens    int64   `json:"tokens,omitempty"`
	Unmetered int     `json:"unmetered,omitempty"`
	Cited     int     `json:"cited,omitempty"`
	Held      int     `json:"held,omitempty"`
}

func summarise(record *runfolder.Record) Run {
	run := Run{
		Line: Line{
			ID: record.ID, Created: record.Created, Protocol: record.Protocol, Title: record.Brief.Title(), Status: runfolder.Paused,
			Mark: record.Mark, Scripted: record.Scripted, Calls: record.CallsMade(), CostUSD: record.Spend().CostUSD,
		},
		BillMin: record.Bill.Min, Width: width(&record.Manifest),
	}
	var attempts []runfolder.Attempt
	for _, call := range record.Calls {
		attempts = append(attempts, call.Attempts...)
	}
	attempts = slices.DeleteFunc(attempts, func(a runfolder.Attempt) bool { return a.Skipped })
	run.Seconds = record.Busy().Seconds()
	roles := map[string]string{}
	for _, seat := range record.Seats {
		roles[seat.Name] = seat.Role
	}
	for _, a := range attempts {
		run.tallyOf(a, roles[a.Seat]).add(a)
	}
	if end := record.End; end != nil {
		run.Status, run.Outcome, run.Favourable = end.Status, end.Outcome, end.Favourable
	}
	if run.Status == runfolder.Done {
		run.readVerdict(record)
	}
	return run
}

func (r *Run) readVerdict(record *runfolder.Record) {
	switch verdict := record.End.Verdict; r.Protocol {
	case "debate":
		r.Debate = readDebate(verdict, record)
	case "review":
		r.readReview(verdict)
	case "verify":
		r.Verify = readVerify(verdict)
	}
}

func width(m *runfolder.Manifest) int {
	if m.Options.Jobs > 0 {
		return min(m.Options.Jobs, max(len(m.Seats), 1))
	}
	return max(len(m.Seats), 1)
}

func (r *Run) tallyOf(a runfolder.Attempt, role string) *tally {
	i := slices.IndexFunc(r.Tallies, func(t tally) bool { return t.Seat == a.Seat && t.Harness == a.Harness && t.Model == a.AskedModel })
	if i < 0 {
		i, r.Tallies = len(r.Tallies), append(r.Tallies, tally{Seat: a.Seat, Role: role, Harness: a.Harness, Model: a.AskedModel})
	}
	return &r.Tallies[i]
}

func (t *tally) add(a runfolder.Attempt) {
	t.Attempts++
	if cost := a.Result.CostUSD; cost != nil {
		t.Priced, t.CostUSD = t.Priced+1, t.CostUSD+*cost
	}
	for _, tokens := range []*int64{a.Result.TokensIn, a.Result.TokensOut} {
		if tokens != nil {
			t.Tokens += *tokens
		}
	}
	if !a.OK() {
		t.Failed++
		return
	}
	if a.Result.TokensIn == nil || a.Result.TokensOut == nil {
		t.Unmetered++
	}
	var answer struct{ Evidence []evidence.Citation }
	_ = json.Unmarshal(a.Result.Answer, &answer) // Not every step's answer has a list of that name.
	for _, citation := range answer.Evidence {
		t.Cited++
		t.Held += one(citation.Holds())
	}
}

func one(so bool) int {
	if so {
		return 1
	}
	return 0
}
