package conductor_test

import (
	"context"
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/fixtures/repo"
	"conduct/internal/fault"
	"conduct/internal/lists"
)

const (
	userSettings = ".config/conduct/config.toml"
	absent       = "[harness.absent]\ncommand = ['no-such-program']\n"
)

func (e *testEnv) plan() *conductor.Plan {
	e.t.Helper()
	plan, err := e.Plan(e.req, e.prepare)
	must(e.t, err)
	return plan
}

func TestWhoIsSeated(t *testing.T) {
	for name, c := range map[string]struct {
		voters, project, user string
		want, note            string
	}{
		"defaults take turns":     {want: "alpha beta gamma beta"},
		"a flag comes first":      {voters: "gamma gamma:big", project: "voters = 'beta,beta'", want: "gamma gamma:big beta"},
		"then the project":        {project: "voters = 'beta,beta'", user: "voters = 'alpha,alpha'\nchair = 'gamma'", want: "beta beta gamma"},
		"an unready default":      {project: "voters = 'absent,gamma'", want: "gamma gamma beta", note: "one of the voters in conduct.toml"},
		"an optional role":        {user: "watchers = 'gamma'", want: "alpha beta gamma gamma beta"},
		"an unready optional one": {user: "watchers = 'absent'", want: "alpha beta gamma beta", note: "in config.toml, was skipped"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.define(absent)
			e.req.DryRun = true
			e.named["voters"] = strings.Fields(c.voters)
			e.Project.Write(repo.Files{"conduct.toml": "[seats]\n" + c.project})
			e.Home.Write(repo.Files{userSettings: "[seats]\n" + c.user})
			plan := e.plan()
			wantEqual(t, "seats", strings.Join(lists.Map(plan.Seats, runfolder.Seat.Spec), " "), c.want)
			if c.note != "" {
				wantText(t, plan.Notes, c.note)
			}
		})
	}
}

func TestAPreferredHarnessThatIsNotReadyIsReplacedWithANote(t *testing.T) {
	e := newEnv(t)
	e.define("[harness.beta]\ncommand = ['no-such-program']")
	wantText(t, e.plan().Notes, "gamma takes the place of beta as chair: it is not installed.")
}

func TestPlansThatAreRefused(t *testing.T) {
	for want, c := range map[string]struct {
		kind   fault.Kind
		change func(*testEnv)
	}{
		"takes 2 to 6 voters, not 1": {fault.BadInput, func(e *testEnv) { e.named["voters"] = []string{"alpha"} }},
		"--chair names 2 harnesses":  {fault.BadInput, func(e *testEnv) { e.named["chair"] = []string{"alpha", "beta"} }},
		"absent is not installed":    {fault.Refusal, func(e *testEnv) { e.named["chair"] = []string{"absent"} }},
		"no agent CLI is ready":      {fault.Refusal, func(e *testEnv) { e.req.Only = []string{"claude"} }},
		"cannot close it":            {fault.Refusal, func(e *testEnv) { e.req.Brief.Restricted = true }},
		"not a new or empty folder":  {fault.BadInput, func(e *testEnv) { e.req.Out = e.Project.Dir }},
		"chair in conduct.toml":      {fault.BadInput, func(e *testEnv) { e.Project.Write(repo.Files{"conduct.toml": "seats.chair = 'x'"}) }},
		"seats.chair is one seat":    {fault.BadInput, func(e *testEnv) { e.Home.Write(repo.Files{userSettings: "seats.chair = 'a,b'"}) }},
		"does not declare the role":  {0, func(e *testEnv) { e.req.Protocol.Roles = []conductor.Role{voterRole, chairRole} }},
	} {
		e := newEnv(t)
		e.define(absent)
		c.change(e)
		_, err := e.Plan(e.req, e.prepare)
		wantText(t, err, want)
		wantEqual(t, want+": kind", fault.Is(err, c.kind), c.kind != 0)
		wantEqual(t, "the project was written", repo.Exists(e.Project.In(".conduct").Dir), false)
	}
}

func TestStandingConsent(t *testing.T) {
	for consent, wantCap := range map[string]int{
		"vendors = ['alpha', 'beta', 'gamma']\nmax_calls = 9":  9,
		"vendors = ['alpha', 'beta', 'gamma']\nmax_calls = 30": 20,
		"vendors = ['alpha', 'beta', 'gamma']\nmax_calls = 6":  0,
		"vendors = ['alpha', 'beta']\nmax_calls = 9":           0,
	} {
		e := newEnv(t)
		e.req.DryRun = true
		e.Home.Write(repo.Files{userSettings: "max_calls = 20\n[consent]\n" + consent})
		plan := e.plan()
		wantEqual(t, consent, plan.UseStandingConsent(), wantCap > 0)
		if wantCap > 0 {
			wantEqual(t, "cap", plan.Options.Caps.Calls, wantCap)
		}
	}
}

func TestThePlanWarnsAndDoublesTheBillForReasks(t *testing.T) {
	e := newEnv(t)
	e.named = map[string][]string{"voters": {"alpha", "alpha"}, "chair": {"alpha"}}
	e.req.Options.Reask = true
	e.req.Options.Caps = runfolder.Caps{Calls: 2, Cost: 1}
	plan := e.plan()
	wantEqual(t, "bill", plan.Bill.String(), "5 to 10 calls")
	for _, want := range []string{"Only one vendor", "below the bill", "no cost: voter-1, voter-2, chair.", "Confinement level copy"} {
		wantText(t, plan.Warnings(), want)
	}
}

func TestAModelsCodeRunsUnconfinedOnlyOnRequest(t *testing.T) {
	plan := newEnv(t).plan()
	must(t, plan.AllowModelCode("--fix"))
	plan.Options.Confine = "auto"
	wantText(t, plan.AllowModelCode("--fix"), "--fix runs code that a model wrote, and no confinement works here")
}

func TestWhatThePlanGathersIsFrozen(t *testing.T) {
	e := newEnv(t)
	e.req.Brief.Attachments = []brief.Attachment{{Name: "repro.txt", Kind: brief.KindEvidence, Data: []byte("the user's own")}}
	record := e.Run(e.req, func(plan *conductor.Plan) error {
		runs, err := plan.Check(t.Context(), conductor.Command{Line: "head -1 main.go"})
		must(t, err)
		environment, err := plan.Environment(t.Context())
		must(t, err)
		plan.Attach("repro.txt", runs.Transcript())
		plan.Attach("environment.txt", environment)
		plan.Attach("empty.txt", " ")
		plan.Keep("large.bin", []byte("kept"))
		return e.prepare(plan)
	})
	wantEqual(t, "attachments", len(record.Brief.Attachments), 3)
	wantEqual(t, "the user's file", repo.Text(t, record.Dir, "attachments/repro.txt"), "the user's own")
	wantText(t, repo.Text(t, record.Dir, "attachments/conduct-repro.txt"), "package main")
	wantText(t, repo.Text(t, record.Dir, runfolder.ProblemFile), " CPU")
	wantEqual(t, "the kept file", repo.Text(t, record.Dir, "large.bin"), "kept")
}

func TestTheHistoryOfAnEnclosingRepositoryIsHidden(t *testing.T) {
	e := newEnv(t)
	outer := repo.New(t, repo.Files{"service/main.go": "package main\n"})
	e.req.Project = outer.In("service").Dir
	wantText(t, e.plan().Options.Hide, outer.In(".git").Dir)
}

func TestAModelsLineDoesNotRunUnconfinedUnlessTheUserAsked(t *testing.T) {
	e := newEnv(t)
	var ofLine, ofCheck error
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		_, ofLine = run.RunLine(ctx, "line", conductor.Line{Text: "true"})
		_, ofCheck = run.Check(ctx, "check", conductor.Command{Line: "true", ByModel: true})
		return nil
	})
	e.Run(e.req, func(plan *conductor.Plan) error {
		plan.Options.Confine = "auto" // The level is still copy, as on a machine where no other works.
		return e.prepare(plan)
	})
	wantText(t, ofLine, "no confinement works here")
	wantText(t, ofCheck, "no confinement works here")
}
