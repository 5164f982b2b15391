package runfolder

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"conduct/conductor/evidence"
	"conduct/conductor/journal"
	"conduct/harness"
	"conduct/internal/lists"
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
	// Reused lists the answers that an earlier run paid for. They are not in Calls.
	Reused []ReusedResult `json:"reused,omitempty"`
	// CutOff counts the attempts that were interrupted, also of calls that have no result and so are not in Calls.
	CutOff int      `json:"cut_off,omitempty"`
	Notes  []string `json:"notes"`
	// UserNotes are those of "resume --note".
	UserNotes []UserNote `json:"user_notes,omitempty"`
	// Resume holds the commands that continue a paused run.
	Resume  []string        `json:"resume,omitempty"`
	Verdict json.RawMessage `json:"verdict"`
}

// CallResult is one call: the status of its last attempt, and the spend of all its attempts.
type CallResult struct {
	Step        string          `json:"step"`
	Seat        string          `json:"seat"`
	Harness     string          `json:"harness"`
	Vendor      string          `json:"vendor"`
	Model       *string         `json:"model"`
	AskedModel  string          `json:"asked_model,omitempty"`
	Effort      harness.Effort  `json:"effort,omitempty"`
	Round       int             `json:"round"`
	Status      harness.Status  `json:"status"`
	Failure     harness.Failure `json:"failure,omitempty"`
	Message     string          `json:"message,omitempty"`
	ResetsAt    time.Time       `json:"resets_at,omitzero"`
	Attempts    int             `json:"attempts"`
	CutOff      int             `json:"cut_off,omitempty"`
	Confinement sandbox.Level   `json:"confinement"`
	Spend
	// Commands are those of all the call's attempts, without their output. A run of the first release has no such key.
	Commands []evidence.Command `json:"commands,omitzero"`
}

// Result returns the run as scripts see it. A run with no end is reported as paused. Use [IsRunning] to tell whether
// a process is still executing it.
func (r *Record) Result() Result {
	end := r.End
	if end == nil {
		end = &End{Status: Paused, Reason: Interrupted}
	}
	result := Result{
		Format:      journal.Format,
		Run:         r.ID,
		Dir:         r.Dir,
		Protocol:    r.Protocol,
		Status:      end.Status,
		Outcome:     end.Outcome,
		Reason:      end.Reason,
		LocalOnly:   r.LocalOnly,
		Scripted:    r.Scripted,
		Confinement: r.weakestLevel(),
		Calls:       r.callResults(),
		Reused:      r.reusedResults(),
		CutOff:      len(r.CutOff()),
		Notes:       r.Caveats(),
		UserNotes:   r.UserNotes,
		Verdict:     end.Verdict,
	}
	if result.Verdict == nil {
		result.Verdict = json.RawMessage("{}")
	}
	if end.Status == Paused {
		result.Resume = lists.Map(r.ResumeOptions(), func(option ResumeOption) string { return option.Command })
	}
	return result
}

// weakestLevel returns the weakest confinement of any attempt, or the planned level if there has been none.
func (r *Record) weakestLevel() sandbox.Level {
	var level sandbox.Level
	for _, a := range r.Attempts() {
		level = sandbox.Weaker(level, a.Confinement)
	}
	return cmp.Or(level, r.Level)
}

// callResults lists the calls by step and then by seat, so the order does not depend on which seat started first.
func (r *Record) callResults() []CallResult {
	type step struct {
		name  string
		round int
	}
	results := []CallResult{}
	var steps []step
	for _, c := range r.Calls {
		if len(c.Attempts) > 0 {
			result := c.result()
			if !r.isOfFirstRelease() {
				result.Commands = lists.OrEmpty(lists.Map(r.ToolCommandsOf(c.Key), evidence.Command.WithoutOutput))
			}
			results = append(results, result)
			steps = lists.AppendNew(steps, step{c.ID.Step, c.ID.Round})
		}
	}
	slices.SortStableFunc(results, func(a, b CallResult) int {
		byStep := slices.Index(steps, step{a.Step, a.Round}) - slices.Index(steps, step{b.Step, b.Round})
		return cmp.Or(byStep, r.seatIndex(a.Seat)-r.seatIndex(b.Seat))
	})
	return results
}

func (c Call) result() CallResult {
	last := c.Attempts[len(c.Attempts)-1]
	result := CallResult{
		Step:       last.Step,
		Seat:       last.Seat,
		Harness:    last.Harness,
		Vendor:     last.Vendor,
		AskedModel: last.AskedModel,
		Effort:     last.Effort,
		Round:      last.Round,
		Status:     last.Result.Status,
		Failure:    last.Result.Failure,
		Message:    last.Result.Message,
		ResetsAt:   last.Result.ResetsAt,
		CutOff:     len(c.CutOff),
	}
	if last.Result.Model != "" {
		result.Model = &last.Result.Model
	}
	for _, a := range c.Attempts {
		result.Spend = result.Plus(a.Spend())
		result.Confinement = sandbox.Weaker(result.Confinement, a.Confinement)
		if !a.Skipped {
			result.Attempts++
		}
	}
	return result
}

// Redacted keeps only what may be printed about a restricted run where others can read it: its id, status and folder.
func (r Result) Redacted() Result {
	return Result{
		Format:      r.Format,
		Run:         r.Run,
		Dir:         r.Dir,
		Protocol:    r.Protocol,
		Status:      r.Status,
		LocalOnly:   r.LocalOnly,
		Scripted:    r.Scripted,
		Confinement: r.Confinement,
		Calls:       []CallResult{},
		Notes:       []string{},
		Verdict:     json.RawMessage("{}"),
	}
}
