package history

import (
	"strings"
	"testing"
	"time"

	"conduct/conductor/runfolder"

	"github.com/google/go-cmp/cmp"
)

func TestHintsNeedAHabit(t *testing.T) {
	idle := debated{Finalists: []string{"a", "b", "c"}, Rounds: 2}
	movedEarly, movedLate, grafted := idle, idle, idle
	movedEarly.LastChange, movedLate.LastChange, grafted.Grafts = 1, 2, []string{"b"}
	for name, c := range map[string]struct {
		debates []debated
		want    []string
	}{
		"too few to tell":     {[]debated{idle, idle, idle, idle}, nil},
		"rounds still help":   {[]debated{idle, idle, idle, movedLate, movedLate}, nil},
		"no rounds to drop":   {[]debated{{}, {}, {}, {}, {}}, nil},
		"one round would do":  {[]debated{idle, idle, movedEarly, movedEarly, movedLate}, []string{"in 4 of 5 debates. Try --rounds 1."}},
		"losers give ideas":   {[]debated{idle, idle, idle, grafted, grafted}, []string{"--rounds 1"}},
		"only winners matter": {[]debated{idle, idle, idle, idle, grafted}, []string{"--rounds 1", "Try -n 2."}},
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

func TestUnreportedTokensAreNotTakenForNone(t *testing.T) {
	run := Run{Line: Line{Mark: runfolder.Accepted}, Debate: &debated{}, Tallies: []tally{{Tokens: 500}, {Unmetered: 1}}}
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
	record := runfolder.Record{Calls: []*runfolder.Call{{Attempts: []runfolder.Attempt{attempt(20, 40), attempt(0, 30), attempt(5, 10), attempt(9000, 9010)}}}}
	if got := record.Busy(); got != 50*time.Second {
		t.Error(got)
	}
}

func TestEstimate(t *testing.T) {
	earlier := func(calls int, seconds float64) Run {
		return Run{Line: Line{Calls: calls, Seconds: seconds}, BillMin: 4, Width: 2, Tallies: []tally{
			{Role: "solver", Harness: "a", Attempts: 3, Priced: 3, CostUSD: 3},
			{Role: "judge", Harness: "b", Attempts: 1, Priced: 1, CostUSD: 5},
		}}
	}
	// One run that went on and on must not carry the estimate.
	runs := []Run{earlier(8, 40), earlier(8, 40), earlier(400, 90000)}
	seats := []runfolder.Seat{{Name: "solver-1", Role: "solver", Harness: "a"}, {Name: "judge-1", Role: "judge", Harness: "b"}}
	unknown := []runfolder.Seat{{Name: "solver-1", Role: "solver", Harness: "a", Model: "new"}}
	for name, c := range map[string]struct {
		plan runfolder.Manifest
		want Estimate
	}{
		"as before":       {runfolder.Manifest{Seats: seats, Bill: runfolder.Bill{Min: 4, Max: 100}}, Estimate{3, 8, 40, new(16.0), []string{}}},
		"within the bill": {runfolder.Manifest{Seats: seats, Bill: runfolder.Bill{Min: 4, Max: 4}}, Estimate{3, 4, 20, new(8.0), []string{}}},
		"one at a time":   {runfolder.Manifest{Seats: seats, Bill: runfolder.Bill{Min: 4, Max: 4}, Options: runfolder.Options{Jobs: 1}}, Estimate{3, 4, 40, new(8.0), []string{}}},
		"no known price":  {runfolder.Manifest{Seats: unknown, Bill: runfolder.Bill{Min: 1, Max: 1}}, Estimate{3, 1, 10, nil, []string{"solver-1"}}},
	} {
		if diff := cmp.Diff(&c.want, estimate(&c.plan, runs)); diff != "" {
			t.Error(name, diff)
		}
	}
}
