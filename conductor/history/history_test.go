package history

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/harness"
)

func TestHintsNeedAPattern(t *testing.T) {
	same := debateSummary{Finalists: []string{"a", "b", "c"}, Rounds: 2}
	early, late, borrowed := same, same, same
	early.LastChange = 1
	late.LastChange = 2
	borrowed.BorrowedIdeas = []string{"b"}
	for name, c := range map[string]struct {
		debates []debateSummary
		want    []string
	}{
		"too few to tell":     {[]debateSummary{same, same, same, same}, nil},
		"rounds still help":   {[]debateSummary{same, same, same, late, late}, nil},
		"no rounds to drop":   {[]debateSummary{{}, {}, {}, {}, {}}, nil},
		"one round would do":  {[]debateSummary{same, same, early, early, late}, []string{"in 4 of 5 debates. Try --rounds 1."}},
		"losers give ideas":   {[]debateSummary{same, same, same, borrowed, borrowed}, []string{"--rounds 1"}},
		"only winners matter": {[]debateSummary{same, same, same, same, borrowed}, []string{"--rounds 1", "Try -n 2."}},
	} {
		var runs []Run
		for _, d := range c.debates {
			runs = append(runs, Run{Debate: &d})
		}
		hints := Measure(runs).Debate.Hints
		if len(hints) != len(c.want) {
			t.Errorf("%s: %q", name, hints)
			continue
		}
		for i, want := range c.want {
			if !strings.Contains(hints[i], want) {
				t.Errorf("%s: %q lacks %q", name, hints[i], want)
			}
		}
	}
}

func TestUnreportedTokensDoNotCountAsZero(t *testing.T) {
	run := Run{Line: Line{Mark: runfolder.Accepted}, Debate: &debateSummary{}, SeatUsage: []seatUsage{{Tokens: 500}, {WithoutTokens: 1}}}
	if got := Measure([]Run{run}).Debate.TokensPerIdea; got != (Ratio{}) {
		t.Error(got)
	}
}

func TestARateNeverRoundsToAllOrNone(t *testing.T) {
	for ratio, want := range map[Ratio]string{
		{0, 0}: "–", {0, 3}: "0% (0 of 3)", {1, 1000}: "1% (1 of 1000)", {999, 1000}: "99% (999 of 1000)", {2, 3}: "67% (2 of 3)",
	} {
		if got := ratio.rate(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTimeLeavesOutOverlapsAndPauses(t *testing.T) {
	attempt := func(from, to int64) runfolder.Attempt {
		return runfolder.Attempt{Started: time.Unix(from, 0), Finished: time.Unix(to, 0)}
	}
	attempts := []runfolder.Attempt{attempt(20, 40), attempt(0, 30), attempt(5, 10), attempt(9000, 9010)}
	record := runfolder.Record{Calls: []*runfolder.Call{{Attempts: attempts}}}
	if got := record.Busy(); got != 50*time.Second {
		t.Error(got)
	}
}

func TestEstimate(t *testing.T) {
	earlier := func(calls int, seconds float64) Run {
		return Run{Line: Line{Calls: calls}, CallSeconds: seconds, BillMin: 4, BillMax: 100, Concurrency: 2, SeatUsage: []seatUsage{
			{Role: "solver", Harness: "a", Attempts: 3, Priced: 3, CostUSD: 3},
			{Role: "judge", Harness: "b", Attempts: 1, Priced: 1, CostUSD: 5},
		}}
	}
	// One very long run must not decide the estimate.
	runs := []Run{earlier(8, 40), earlier(8, 40), earlier(400, 90000)}
	seats := []runfolder.Seat{{Name: "solver-1", Role: "solver", Harness: "a"}, {Name: "judge-1", Role: "judge", Harness: "b"}}
	unknown := []runfolder.Seat{{Name: "solver-1", Role: "solver", Harness: "a", Model: "new"}}
	plan := func(seats []runfolder.Seat, minCalls, maxCalls, jobs int) runfolder.Manifest {
		return runfolder.Manifest{Seats: seats, Bill: runfolder.Bill{Min: minCalls, Max: maxCalls}, Options: runfolder.Options{Jobs: jobs}}
	}
	for name, c := range map[string]struct {
		plan runfolder.Manifest
		want Estimate
	}{
		"as before":       {plan(seats, 4, 100, 0), Estimate{3, 8, 40, new(16.0), []string{}}},
		"within the bill": {plan(seats, 4, 4, 0), Estimate{3, 4, 20, new(8.0), []string{}}},
		"one at a time":   {plan(seats, 4, 4, 1), Estimate{3, 4, 40, new(8.0), []string{}}},
		"no known price":  {plan(unknown, 1, 1, 0), Estimate{3, 1, 10, nil, []string{"solver-1"}}},
	} {
		likely := likelyCalls(c.plan.Bill, conductor.Likely{Calls: c.plan.Bill.Min}, runs)
		if diff := cmp.Diff(&c.want, estimate(&c.plan, likely.Calls, runs)); diff != "" {
			t.Error(name, diff)
		}
	}
}

func TestThereIsNoEstimateForNoCalls(t *testing.T) {
	if got := estimate(&runfolder.Manifest{}, 0, []Run{{Line: Line{Calls: 2}, CallSeconds: 9, Concurrency: 1}}); got != nil {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyRunsWithTheSameBillReplaceTheAssumption(t *testing.T) {
	run := func(calls, billMax int) Run { return Run{Line: Line{Calls: calls}, BillMin: 4, BillMax: billMax} }
	bill := runfolder.Bill{Min: 4, Max: 11}
	assumed := conductor.Likely{Calls: 4, Basis: "if they agree"}
	others := []Run{run(4, 4), run(4, 4), run(4, 4)}
	if got := likelyCalls(bill, assumed, others); got != assumed {
		t.Errorf("got %v", got)
	}
	want := conductor.Likely{Calls: 11, Basis: "the median of your 3 earlier runs with this bill"}
	if got := likelyCalls(bill, assumed, append(others, run(11, 11), run(4, 11), run(11, 11))); got != want {
		t.Errorf("got %v", got)
	}
}

func TestAnUnknownProtocolIsCountedAndEstimated(t *testing.T) {
	seats := []runfolder.Seat{{Name: "poet-1", Role: "poet", Harness: "a"}}
	manifest := runfolder.Manifest{Protocol: "rhyme", Brief: &brief.Brief{}, Seats: seats, Bill: runfolder.Bill{Min: 1, Max: 1}}
	attempt := runfolder.Attempt{Started: time.Unix(0, 0), Finished: time.Unix(7, 0)}
	attempt.Seat = "poet-1"
	attempt.Harness = "a"
	attempt.Result.Status = harness.OK
	attempt.Result.CostUSD = new(2.0)
	run := summarise(&runfolder.Record{
		Manifest:     manifest,
		CurrentSeats: seats,
		Calls:        []*runfolder.Call{{Attempts: []runfolder.Attempt{attempt}}},
		End:          &runfolder.End{Status: runfolder.Done, Outcome: "rhymed"},
	})

	if got := Measure([]Run{run}).Outcomes["rhyme"]["rhymed"]; got != 1 {
		t.Errorf("the outcome was counted %d times", got)
	}
	if !resembles(run, &manifest) || run.SeatUsage[0].Role != "poet" {
		t.Errorf("got %+v", run)
	}
	if diff := cmp.Diff(&Estimate{1, 1, 7, new(2.0), []string{}}, estimate(&manifest, 1, []Run{run})); diff != "" {
		t.Error(diff)
	}
}

func TestTheListCountsEveryCallThatWasStarted(t *testing.T) {
	record := &runfolder.Record{Manifest: runfolder.Manifest{Brief: &brief.Brief{}}}
	record.Calls = []*runfolder.Call{{CutOff: make([]runfolder.Attempt, 2), Attempts: []runfolder.Attempt{{}, {Why: runfolder.Retry}}}}
	if line := summarise(record).Line; line.Calls != 1 || line.CallsStarted != 4 {
		t.Errorf("%d calls, and %d started", line.Calls, line.CallsStarted)
	}
}
