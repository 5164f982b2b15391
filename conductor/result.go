package conductor

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"conduct/conductor/journal"
	"conduct/harness"
	"conduct/sandbox"
)

// Result is result.json, and stdout with --json.
type Result struct {
	Format      int           `json:"format"`
	Run         string        `json:"run"`
	Dir         string        `json:"dir"`
	Protocol    string        `json:"protocol"`
	Status      Status        `json:"status"`
	Outcome     string        `json:"outcome"`
	Reason      string        `json:"reason"`
	LocalOnly   bool          `json:"local_only"`
	Scripted    bool          `json:"scripted"`
	Confinement sandbox.Level `json:"confinement"`
	Calls       []CallResult  `json:"calls"`
	Notes       []string      `json:"notes"`
	// Resume holds the commands that go on with a paused run.
	Resume  []string        `json:"resume,omitempty"`
	Verdict json.RawMessage `json:"verdict"`
}

// CallResult is one call: the status of its last attempt, and the spend of them all.
// A figure that the CLI did not report is nil.
type CallResult struct {
	Step        string          `json:"step"`
	Seat        string          `json:"seat"`
	Harness     string          `json:"harness"`
	Vendor      string          `json:"vendor"`
	Model       *string         `json:"model"`
	AskedModel  string          `json:"asked_model,omitempty"`
	Round       int             `json:"round"`
	Status      harness.Status  `json:"status"`
	Failure     harness.Failure `json:"failure,omitempty"`
	Message     string          `json:"message,omitempty"`
	ResetsAt    time.Time       `json:"resets_at,omitzero"`
	Attempts    int             `json:"attempts"`
	Confinement sandbox.Level   `json:"confinement"`
	Spend
}

// Spend is what one call or many took.
type Spend struct {
	Seconds     float64  `json:"seconds"`
	PromptBytes int      `json:"prompt_bytes"`
	TokensIn    *int64   `json:"tokens_in"`
	TokensOut   *int64   `json:"tokens_out"`
	CostUSD     *float64 `json:"cost_usd"`
}

// Plus adds two spends. A figure stays nil unless one of them has it.
func (s Spend) Plus(t Spend) Spend {
	return Spend{s.Seconds + t.Seconds, s.PromptBytes + t.PromptBytes, sum(s.TokensIn, t.TokensIn), sum(s.TokensOut, t.TokensOut), sum(s.CostUSD, t.CostUSD)}
}

func sum[N int64 | float64](a, b *N) *N {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

// Spend is what the attempt took.
func (a Attempt) Spend() Spend {
	seconds := float64(a.Finished.Sub(a.Started).Milliseconds()) / 1000
	return Spend{seconds, a.PromptBytes, a.Result.TokensIn, a.Result.TokensOut, a.Result.CostUSD}
}

// Spend is what the whole run has taken so far.
func (r *Record) Spend() Spend {
	var total Spend
	for _, a := range r.attempts() {
		total = total.Plus(a.Spend())
	}
	return total
}

func (r *Record) attempts() []Attempt {
	var all []Attempt
	for _, c := range r.Calls {
		all = append(all, c.Attempts...)
	}
	return all
}

// Result gives the run as scripts see it. A run with no end is reported as paused; [IsRunning] tells whether
// a process is still at work on it.
func (r *Record) Result() Result {
	end := r.End
	if end == nil {
		end = &End{Status: Paused, Reason: interrupted}
	}
	result := Result{
		Format: journal.Format, Run: r.ID, Dir: r.Dir, Protocol: r.Protocol, Status: end.Status, Outcome: end.Outcome, Reason: end.Reason,
		LocalOnly: r.LocalOnly, Scripted: r.Scripted, Calls: r.callResults(), Notes: r.Caveats(), Verdict: end.Verdict,
	}
	for _, c := range result.Calls {
		result.Confinement = sandbox.Weaker(result.Confinement, c.Confinement)
	}
	result.Confinement = cmp.Or(result.Confinement, r.Level)
	if result.Verdict == nil {
		result.Verdict = json.RawMessage("{}")
	}
	if end.Status == Paused {
		for _, way := range r.Ways() {
			result.Resume = append(result.Resume, way.Command)
		}
	}
	return result
}

// callResults lists the calls step by step and seat by seat, whichever of a step's calls happened to start first.
func (r *Record) callResults() []CallResult {
	type step struct {
		name  string
		round int
	}
	results, order := []CallResult{}, map[step]int{}
	for _, c := range r.Calls {
		if len(c.Attempts) == 0 {
			continue
		}
		last := c.Attempts[len(c.Attempts)-1]
		result := CallResult{
			Step: last.Step, Seat: last.Seat, Harness: last.Harness, Vendor: last.Vendor, AskedModel: last.AskedModel, Round: last.Round,
			Status: last.Result.Status, Failure: last.Result.Failure, Message: last.Result.Message, ResetsAt: last.Result.ResetsAt, Confinement: last.Confinement,
		}
		if last.Result.Model != "" {
			result.Model = &last.Result.Model
		}
		for _, a := range c.Attempts {
			result.Spend, result.Confinement = result.Plus(a.Spend()), sandbox.Weaker(result.Confinement, a.Confinement)
			if !a.Skipped {
				result.Attempts++
			}
		}
		if _, seen := order[step{last.Step, last.Round}]; !seen {
			order[step{last.Step, last.Round}] = len(order)
		}
		results = append(results, result)
	}
	slices.SortStableFunc(results, func(a, b CallResult) int {
		return cmp.Or(order[step{a.Step, a.Round}]-order[step{b.Step, b.Round}], seatIndex(r.Seated, a.Seat)-seatIndex(r.Seated, b.Seat))
	})
	return results
}

// Bare keeps only what may be said of a restricted run where others read along: its id, status and folder.
func (r Result) Bare() Result {
	return Result{
		Format: r.Format, Run: r.Run, Dir: r.Dir, Protocol: r.Protocol, Status: r.Status, LocalOnly: r.LocalOnly, Scripted: r.Scripted,
		Confinement: r.Confinement, Calls: []CallResult{}, Notes: []string{}, Verdict: json.RawMessage("{}"),
	}
}
