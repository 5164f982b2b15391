package eval

import (
	"errors"
	"strings"

	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/plain"
	"conduct/sandbox"
)

// Result is result.json, and stdout with --json.
type Result struct {
	Format int              `json:"format"`
	ID     string           `json:"eval"`
	Dir    string           `json:"dir"`
	Status runfolder.Status `json:"status"`
	Reason string           `json:"reason"`
	// Resume holds the commands that continue a paused evaluation.
	Resume      []string         `json:"resume,omitempty"`
	Scripted    bool             `json:"scripted"`
	LocalOnly   bool             `json:"local_only"`
	Confinement sandbox.Level    `json:"confinement"`
	Seats       []runfolder.Seat `json:"seats"`
	Within      int              `json:"within"`
	Fix         bool             `json:"fix"`
	// Cases is the number of planned cases. Arms covers only the cases that every arm has finished.
	Cases  int         `json:"cases"`
	Arms   []ArmResult `json:"arms"`
	Trials []Trial     `json:"trials"`
	// Spent covers the whole evaluation, including a trial that is not finished.
	Spent Spent    `json:"spent"`
	Notes []string `json:"notes"`
}

// ArmResult is one arm's scores and spend.
type ArmResult struct {
	Arm     string `json:"arm"`
	Located Score  `json:"located"`
	// Fixed is nil without --fix.
	Fixed *Score `json:"fixed"`
	Spent
}

// Score is an arm's accuracy. AgainstSingle is nil for the arm single, and if that arm was not run.
type Score struct {
	Accuracy
	AgainstSingle *Difference `json:"against_single"`
}

// Spent is what one or more trials used. Its Seconds are the time in which at least one call was running.
type Spent struct {
	Calls int `json:"calls"`
	// Failed counts the calls that ended with no valid answer.
	Failed int `json:"failed_calls"`
	// WithoutCost and WithoutTokens count the answers whose CLI reported no cost or no tokens, respectively.
	WithoutCost   int `json:"calls_without_cost"`
	WithoutTokens int `json:"calls_without_tokens"`
	runfolder.Spend
}

func (s Spent) plus(t Spent) Spent {
	return Spent{
		Calls:         s.Calls + t.Calls,
		Failed:        s.Failed + t.Failed,
		WithoutCost:   s.WithoutCost + t.WithoutCost,
		WithoutTokens: s.WithoutTokens + t.WithoutTokens,
		Spend:         s.Plus(t.Spend),
	}
}

func spentBy(record *runfolder.Record) Spent {
	spent := Spent{Calls: record.CallsMade(), Spend: record.Spend()}
	for _, call := range record.Calls {
		switch n := len(call.Attempts); {
		case n == 0:
		case !call.Attempts[n-1].OK():
			spent.Failed++
		default:
			spent.WithoutCost += countIf(call.Attempts[n-1].Result.CostUSD == nil)
			spent.WithoutTokens += countIf(call.Attempts[n-1].Result.TokensIn == nil)
		}
	}
	spent.Seconds = record.Busy().Seconds()
	return spent
}

// countIf returns 1 for true and 0 for false.
func countIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (e *Evaluation) scoredSpend() (spent Spent) {
	for _, t := range e.scored() {
		spent = spent.plus(t.Spent)
	}
	return spent
}

// scored lists the scored trials, in the order in which they ran.
func (e *Evaluation) scored() []Trial {
	trials := []Trial{}
	for _, t := range e.allTrials() {
		if scored, ok := e.trials[t.key()]; ok {
			trials = append(trials, scored)
		}
	}
	return trials
}

// result sums up the evaluation. stopped is the error that paused it, or nil if it is done.
func (e *Evaluation) result(stopped error) Result {
	r := Result{
		Format:      journal.Format,
		ID:          e.ID,
		Dir:         e.Dir,
		Status:      runfolder.Done,
		Scripted:    e.Scripted,
		LocalOnly:   e.LocalOnly,
		Confinement: e.Level,
		Seats:       e.Seats,
		Within:      e.Within,
		Fix:         e.Fix,
		Cases:       len(e.cases),
		Trials:      e.scored(),
		Spent:       e.scoredSpend(),
		Notes:       append([]string{}, e.Notes...),
	}
	for _, seat := range e.Seats {
		r.Confinement = sandbox.Weaker(r.Confinement, seat.Confinement)
	}
	finishedCases := len(r.Trials) / len(e.Arms)
	r.Arms = compare(e.Arms, r.Trials[:finishedCases*len(e.Arms)], e.Fix)
	if stopped == nil {
		return r
	}
	r.setPaused(stopped)
	if unscored := e.allTrials()[len(r.Trials):]; len(unscored) > 0 {
		if record, err := runfolder.Load(unscored[0].runDir()); err == nil {
			r.Spent = r.Spent.plus(spentBy(record))
		}
	}
	return r
}

// setPaused sets the status, the reason, and the commands that resume the evaluation.
func (r *Result) setPaused(stopped error) {
	resume := "conduct eval resume " + plain.Shell(r.Dir)
	r.Status = runfolder.Paused
	r.Reason = plain.Line(stopped.Error())
	pause, isPause := errors.AsType[*runfolder.Pause](stopped)
	if !isPause {
		r.Resume = []string{resume}
		if hint := fault.HintOf(stopped); hint != "" {
			r.Reason += "; " + plain.Line(hint)
		}
		return
	}
	r.Reason = strings.Replace(r.Reason, "paused: ", "", 1) // The status already says that.
	r.Resume = []string{strings.TrimSpace(resume + " " + pause.Raise.Flags())}
	if len(pause.Failed) > 0 {
		r.Resume = append(r.Resume, resume+" --continue")
	}
}

// compare scores each arm. trials must hold the same cases, in the same order, for every arm.
func compare(armNames []string, trials []Trial, fix bool) []ArmResult {
	results := []ArmResult{}
	if len(trials) == 0 {
		return results
	}
	byArm := map[string][]Trial{}
	for _, t := range trials {
		byArm[t.Arm] = append(byArm[t.Arm], t)
	}
	for _, name := range armNames {
		base := byArm[baseline]
		if name == baseline {
			base = nil
		}
		r := ArmResult{Arm: name, Located: score(byArm[name], base, func(t Trial) bool { return t.Located })}
		if fix {
			r.Fixed = new(score(byArm[name], base, func(t Trial) bool { return t.Fixed != nil && *t.Fixed }))
		}
		for _, t := range byArm[name] {
			r.Spent = r.plus(t.Spent)
		}
		results = append(results, r)
	}
	return results
}

// score computes the accuracy of trials, and compares it with that of base. base is nil, or has the same cases in the same order.
func score(trials, base []Trial, right func(Trial) bool) Score {
	// The first index is 1 if the arm was right, and the second is 1 if the baseline was.
	var table [2][2]int
	for i, t := range trials {
		table[countIf(right(t))][countIf(base != nil && right(base[i]))]++
	}
	s := Score{Accuracy: accuracy(table[1][0]+table[1][1], len(trials))}
	if base != nil {
		s.AgainstSingle = new(difference(table[1][1], table[1][0], table[0][1], table[0][0]))
	}
	return s
}
