package runfolder

import (
	"cmp"
	"maps"
	"slices"

	"conduct/conductor/evidence"
	"conduct/internal/lists"
)

// ReusableFile holds the [Reusable] of a run that has one.
const ReusableFile = "reusable.json"

// Reusable are the valid answers of a finished run. A new run keeps them in its own folder, so it can resume without that run.
type Reusable struct {
	// Copy is the hash of the copy that the answers are about.
	Copy string `json:"copy"`
	// Answers are by the key of their call.
	Answers map[string]Reused `json:"answers"`
}

// Reused is an answer that another run paid for. It is not one of this run's calls, and counts towards no spend or cap.
type Reused struct {
	// Run is the id of the run that made the call.
	Run     string  `json:"run"`
	Attempt Attempt `json:"call"`
	// Commands are what the seat ran and read. In the journal they are events of their own.
	Commands []evidence.Command `json:"commands,omitempty"`
}

// Reusable returns the run's valid answers, with those that it has reused itself.
func (r *Record) Reusable() Reusable {
	answers := maps.Clone(r.reused)
	for _, c := range r.Calls {
		if attempts := c.CurrentAttempts(); len(attempts) > 0 && attempts[len(attempts)-1].OK() {
			answers[c.Key] = Reused{Run: r.ID, Attempt: attempts[len(attempts)-1]}
		}
	}
	for key, answer := range answers {
		answer.Commands = r.ToolCommandsOf(key)
		answers[key] = answer
	}
	return Reusable{Copy: r.Copy.Hash, Answers: answers}
}

// ReusedAnswer returns the answer that stands in for the call with this key, if there is one.
func (r *Record) ReusedAnswer(key string) (Attempt, bool) {
	answer, ok := r.reused[key]
	return answer.Attempt, ok
}

// Reuse journals an earlier answer in place of the call with this key.
func (w *Writer) Reuse(key string, answer Reused) error {
	for _, command := range answer.Commands {
		if err := w.RecordCommand(key, command); err != nil {
			return err
		}
	}
	answer.Commands = nil
	return w.Append(EventReused, key, answer)
}

// ReusedResult is a reused answer in result.json.
type ReusedResult struct {
	Step    string `json:"step"`
	Seat    string `json:"seat"`
	Harness string `json:"harness"`
	Round   int    `json:"round"`
	// Run is the id of the run that paid for the answer.
	Run string `json:"run"`
}

// reusedResults lists the reused answers in the order in which they were given.
func (r *Record) reusedResults() []ReusedResult {
	answers := slices.SortedFunc(maps.Values(r.reused), func(a, b Reused) int {
		return cmp.Or(a.Attempt.Started.Compare(b.Attempt.Started), cmp.Compare(a.Attempt.Seat, b.Attempt.Seat))
	})
	return lists.Map(answers, func(answer Reused) ReusedResult {
		a := answer.Attempt
		return ReusedResult{Step: a.Step, Seat: a.Seat, Harness: a.Harness, Round: a.Round, Run: answer.Run}
	})
}
