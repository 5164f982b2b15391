package conductor_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"conduct/cmd/conduct/reexec"
	"conduct/conductor"
	"conduct/conductor/evidence"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/lists"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	conductor.RegisterRoles(poll)
	lab.Main(m)
}

var (
	voterRole   = conductor.Role{Name: "voter", Flag: "voters", Default: 3, Min: 2, Max: 6}
	watcherRole = conductor.Role{Name: "watcher", Flag: "watchers"}
	chairRole   = conductor.Role{Name: "chair", Flag: "chair", Single: true, Prefer: 2}
)

// poll is a small protocol: the voters answer in rounds 0 and 1, and then the chair does. That is 7 calls by default.
var poll = conductor.Protocol{
	Name:   "poll",
	Roles:  []conductor.Role{voterRole, watcherRole, chairRole},
	Flow:   conductor.Flow(pollFlow),
	Extend: func(*runfolder.Record) error { return nil },
}

type opinion struct {
	Text     string              `json:"text"`
	Evidence []evidence.Citation `json:"evidence"`
}

func votes(run *conductor.Run, round int) []conductor.Question[opinion] {
	return lists.Map(run.SeatsOf(voterRole.Name), func(seat string) conductor.Question[opinion] {
		return conductor.Question[opinion]{Step: "vote", Seat: seat, Round: round, Task: "Vote."}
	})
}

func pollFlow(ctx context.Context, run *conductor.Run, rounds int) (conductor.Outcome, error) {
	if err := run.WriteDocument(runfolder.ProblemFile, run.Problem()); err != nil {
		return conductor.Outcome{}, err
	}
	last := rounds + run.MoreRounds() - 1
	for round := range last + 1 {
		if _, err := conductor.AskAll(ctx, run, conductor.TwoThirds(len(run.Seats())-1), votes(run, round)...); err != nil {
			return conductor.Outcome{}, err
		}
	}
	reply, err := conductor.Ask(ctx, run, conductor.Question[opinion]{Step: "close", Seat: "chair", Round: last, Task: "Close."})
	return conductor.Outcome{Name: "closed", Favourable: true, Verdict: reply.Answer, Report: report.Document{Title: "Poll"}}, err
}

// testEnv runs poll, or a test's own flow with poll's seats.
type testEnv struct {
	*inprocess.Env
	t     *testing.T
	req   conductor.Request
	named map[string][]string
}

func newEnv(t *testing.T) *testEnv {
	e := inprocess.New(t, repo.Files{"main.go": "package main\n\nfunc main() {}\n"})
	return &testEnv{Env: e, t: t, req: e.Request(poll, "Why?"), named: map[string][]string{}}
}

func (e *testEnv) prepare(plan *conductor.Plan) error {
	requests := lists.Map(poll.Roles, func(role conductor.Role) conductor.SeatRequest { return role.Seats(e.named[role.Flag]) })
	if err := plan.Seat(e.t.Context(), requests...); err != nil {
		return err
	}
	calls := 2*len(plan.SeatsOf(voterRole.Name)) + 1
	return plan.Freeze(2, runfolder.Bill{Min: calls, Max: calls})
}

// useFlow replaces poll's flow with one that has no verdict.
func (e *testEnv) useFlow(flow func(context.Context, *conductor.Run) error) {
	e.req.Protocol.Flow = func(ctx context.Context, run *conductor.Run) (conductor.Outcome, error) {
		return conductor.Outcome{Name: "closed"}, flow(ctx, run)
	}
}

// define adds harness definitions for the run.
func (e *testEnv) define(toml string) {
	e.Home.Write(repo.Files{"more.toml": toml})
	e.req.Options.Config = e.Home.In("more.toml").Dir
}

// failWhen makes the calls that match fail, and the others answer.
func (e *testEnv) failWhen(result harness.Result, matches func(inprocess.Call) bool) {
	e.Agent = func(c inprocess.Call) harness.Result {
		if matches(c) {
			return result
		}
		return c.Answer("{}")
	}
}

func (e *testEnv) run(want runfolder.Status) *runfolder.Record {
	e.t.Helper()
	return e.wantStatus(e.Run(e.req, e.prepare), want)
}

func (e *testEnv) resume(record *runfolder.Record, d runfolder.Decision, want runfolder.Status) *runfolder.Record {
	e.t.Helper()
	resumed, err := e.Resume(e.req.Protocol, record.Dir, d)
	must(e.t, err)
	return e.wantStatus(resumed, want)
}

func (e *testEnv) wantStatus(record *runfolder.Record, want runfolder.Status) *runfolder.Record {
	e.t.Helper()
	if record.End.Status != want {
		e.t.Fatalf("the run is %s, want %s: %s", record.End.Status, want, record.End.Reason)
	}
	return record
}

// wantCalls checks the attempts that reached an agent since the last check, each as step/round/seat.
func (e *testEnv) wantCalls(want ...string) []inprocess.Call {
	e.t.Helper()
	calls := e.TakeCalls()
	wantEqual(e.t, "calls", lists.Map(calls, inprocess.Call.Name), want)
	return calls
}

func (e *testEnv) wantCallCount(want int) {
	e.t.Helper()
	wantEqual(e.t, "number of calls", len(e.TakeCalls()), want)
}

func resumeFlags(record *runfolder.Record) []string {
	return lists.Map(record.Result().Resume, func(command string) string {
		return strings.TrimSpace(strings.TrimPrefix(command, "conduct resume "+record.ID))
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// wantText checks that a string, an error or a list of strings contains a text.
func wantText(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("want %q in: %v", want, got)
	}
}
