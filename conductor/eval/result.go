package eval

import (
	"errors"
	"path/filepath"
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
	// Resume holds the commands that go on with a paused evaluation.
	Resume      []string         `json:"resume,omitempty"`
	Scripted    bool             `json:"scripted"`
	LocalOnly   bool             `json:"local_only"`
	Confinement sandbox.Level    `json:"confinement"`
	Seats       []runfolder.Seat `json:"seats"`
	Within      int              `json:"within"`
	Fix         bool             `json:"fix"`
	// Cases is how many were planned. Arms counts only those that every arm has finished.
	Cases  int         `json:"cases"`
	Arms   []ArmResult `json:"arms"`
	Trials []Trial     `json:"trials"`
	// Spent is the whole evaluation's, with any trial that is not finished.
	Spent Spent    `json:"spent"`
	Notes []string `json:"notes"`
}

// ArmResult is how one arm did.
type ArmResult struct {
	Arm     string `json:"arm"`
	Located Score  `json:"located"`
	// Fixed is nil without --fix.
	Fixed *Score `json:"fixed"`
	Spent
}

// Score is an accuracy, and how it compares with that of single, if that arm was run and this is another.
type Score struct {
	Accuracy
	AgainstSingle *Difference `json:"against_single"`
}

// Spent is what one trial or many took. Its Seconds are those in which some call was running.
type Spent struct {
	Calls int `json:"calls"`
	// Failed counts the calls that ended with no valid answer.
	Failed int `json:"failed_calls"`
	// Unpriced and Uncounted count the answers whose CLI reported no cost, and no tokens.
	Unpriced  int `json:"calls_without_cost"`
	Uncounted int `json:"calls_without_tokens"`
	runfolder.Spend
}

func (s Spent) plus(t Spent) Spent {
	return Spent{s.Calls + t.Calls, s.Failed + t.Failed, s.Unpriced + t.Unpriced, s.Uncounted + t.Uncounted, s.Plus(t.Spend)}
}

func spentBy(record *runfolder.Record) Spent {
	spent := Spent{Calls: record.CallsMade(), Spend: record.Spend()}
	for _, call := range record.Calls {
		switch n := len(call.Attempts); {
		case n == 0:
		case !call.Attempts[n-1].OK():
			spent.Failed++
		default:
			spent.Unpriced += count(call.Attempts[n-1].Result.CostUSD == nil)
			spent.Uncounted += count(call.Attempts[n-1].Result.TokensIn == nil)
		}
	}
	spent.Seconds = record.Busy().Seconds()
	return spent
}

func count(yes bool) int {
	if yes {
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

// scored lists the trials that are scored, in the order in which they were taken.
func (e *Evaluation) scored() []Trial {
	trials := []Trial{}
	for _, c := range e.cases {
		for _, name := range e.Arms {
			if t, ok := e.trials[trial{e, c, armNamed(name)}.key()]; ok {
				trials = append(trials, t)
			}
		}
	}
	return trials
}

// result sums up the evaluation, which stopped for the given reason or, if that is nil, is done.
func (e *Evaluation) result(stopped error) Result {
	r := Result{
		Format: journal.Format, ID: e.ID, Dir: e.Dir, Status: runfolder.Done, Scripted: e.Scripted, LocalOnly: e.LocalOnly, Confinement: e.Level,
		Seats: e.Seats, Within: e.Within, Fix: e.Fix, Cases: len(e.cases), Trials: e.scored(), Spent: e.scoredSpend(), Notes: append([]string{}, e.Notes...),
	}
	for _, seat := range e.Seats {
		r.Confinement = sandbox.Weaker(r.Confinement, seat.Confinement)
	}
	r.Arms = compare(e.Arms, r.Trials[:len(r.Trials)/len(e.Arms)*len(e.Arms)], e.Fix)
	if stopped == nil {
		return r
	}
	resume := "conduct eval resume " + plain.Shell(e.Dir)
	r.Status, r.Reason, r.Resume = runfolder.Paused, plain.Line(stopped.Error()), []string{resume}
	if pause, ok := errors.AsType[*runfolder.Pause](stopped); ok {
		r.Reason = strings.Replace(r.Reason, "paused: ", "", 1)
		r.Resume[0] = strings.TrimSpace(r.Resume[0] + " " + pause.Raise.Flags())
		if len(pause.Failed) > 0 {
			r.Resume = append(r.Resume, resume+" --continue")
		}
	} else if hint := fault.HintOf(stopped); hint != "" {
		r.Reason += "; " + plain.Line(hint)
	}
	if n := len(r.Trials); n < len(e.cases)*len(e.Arms) {
		next := trial{e, e.cases[n/len(e.Arms)], armNamed(e.Arms[n%len(e.Arms)])}
		if record, err := runfolder.Load(filepath.Join(e.Dir, next.folder())); err == nil {
			r.Spent = r.Spent.plus(spentBy(record))
		}
	}
	return r
}

// compare takes trials case by case, each case with every arm in order.
func compare(arms []string, trials []Trial, fix bool) []ArmResult {
	results := []ArmResult{}
	if len(trials) == 0 {
		return results
	}
	byArm := map[string][]Trial{}
	for _, t := range trials {
		byArm[t.Arm] = append(byArm[t.Arm], t)
	}
	for _, name := range arms {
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

// score pairs trials with base, which is empty or holds the same cases in the same order.
func score(trials, base []Trial, right func(Trial) bool) Score {
	var table [2][2]int
	for i, t := range trials {
		table[count(right(t))][count(base != nil && right(base[i]))]++
	}
	s := Score{Accuracy: accuracy(table[1][0]+table[1][1], len(trials))}
	if base != nil {
		s.AgainstSingle = new(difference(table[1][1], table[1][0], table[0][1], table[0][0]))
	}
	return s
}
