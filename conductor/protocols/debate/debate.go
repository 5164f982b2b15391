// Package debate is a protocol in which several solvers first answer a problem alone, and then read each other's
// answers and revise their own for a fixed number of rounds. A judge, who took no part and does not know who wrote
// what, then writes one recommendation. It uses a rubric that was fixed before the first call. A debate changes no code.
// With --rounds auto, the rounds are held only if the judge does not find that the first answers agree.
//
// [Plan] fills the seats of a debate, and [Protocol] runs it.
package debate

import (
	"context"
	"slices"
	"time"

	"conduct/conductor"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
)

// Protocol describes debate to the engine. By default an invalid answer is not asked for again, because a round needs
// only a quorum of its answers.
var Protocol = conductor.Protocol{
	Name:         "debate",
	Roles:        []conductor.Role{SolverRole, criticRole, judgeRole},
	Flow:         conductor.Flow(flow),
	Extend:       func(*runfolder.Record) error { return nil },
	MoreBill:     moreBill,
	ShortTimeout: 10 * time.Minute,
}

// debate is the state of a running debate.
type debate struct {
	Input
	run     *conductor.Run
	solvers []string
	// rounds holds the proposals of each finished round. A solver that failed has none in that round.
	rounds [][]entry
	// agreement is nil without --rounds auto.
	agreement *Agreement
}

// entry is a solver's proposal in one round.
type entry struct {
	Revision
	seat  string
	round int
}

func flow(ctx context.Context, run *conductor.Run, in Input) (conductor.Outcome, error) {
	d := &debate{Input: in, run: run, solvers: run.SeatsOf(SolverRole.Name)}
	if err := run.WriteDocument(runfolder.ProblemFile, problemDocument(run, in, len(d.solvers))); err != nil {
		return conductor.Outcome{}, err
	}
	if err := d.open(ctx); err != nil {
		return conductor.Outcome{}, err
	}
	for round := 1; round <= d.Rounds; round++ {
		if err := d.revise(ctx, round); err != nil {
			return conductor.Outcome{}, err
		}
	}
	verdict, err := d.judge(ctx)
	if err != nil {
		return conductor.Outcome{}, err
	}
	return d.outcome(verdict), nil
}

// open runs round 0, and sets d.Rounds to the number of rounds that follow it.
func (d *debate) open(ctx context.Context) (err error) {
	if !d.Auto {
		d.Rounds += d.run.MoreRounds()
		return d.propose(ctx)
	}
	usual := d.Rounds
	d.Rounds = 0
	if err := d.propose(ctx); err != nil {
		return err
	}
	if d.agreement, err = d.checkAgreement(ctx); err != nil {
		return err
	}
	d.Rounds = d.run.MoreRounds()
	if d.agreement.Finding != agree {
		d.Rounds += usual
	}
	return nil
}

// propose runs round 0, in which no solver sees another's answer.
func (d *debate) propose(ctx context.Context) error {
	questions := lists.Map(d.solvers, d.Propose)
	replies, err := conductor.AskAll(ctx, d.run, conductor.TwoThirds(len(d.solvers)), questions...)
	if err != nil {
		return err
	}
	var entries []entry
	for _, reply := range conductor.Answered(replies) {
		entries = append(entries, entry{Revision: Revision{Proposal: reply.Answer}, seat: reply.Seat})
	}
	return d.finishRound(entries)
}

// revise runs a later round. The critics assess the previous round, and then every solver reads it and rewrites its proposal.
func (d *debate) revise(ctx context.Context, round int) error {
	previous, err := d.anonymize(ctx, d.inReadingOrder(round-1))
	if err != nil {
		return err
	}
	notes, err := d.assess(ctx, round-1, previous)
	if err != nil {
		return err
	}
	questions := make([]conductor.Question[Revision], len(d.solvers))
	for i, seat := range d.solvers {
		questions[i] = d.reviseQuestion(seat, round, previous, notes)
	}
	replies, err := conductor.AskAll(ctx, d.run, conductor.TwoThirds(len(d.solvers)), questions...)
	if err != nil {
		return err
	}
	var entries []entry
	for _, reply := range conductor.Answered(replies) {
		entries = append(entries, entry{Revision: reply.Answer, seat: reply.Seat, round: round})
	}
	return d.finishRound(entries)
}

// assess returns the critics' notes on a round. Critics do not compete, so the debate continues without any that fails.
func (d *debate) assess(ctx context.Context, round int, proposals []labelledProposal) ([]string, error) {
	var questions []conductor.Question[Assessments]
	for _, seat := range d.run.SeatsOf(criticRole.Name) {
		questions = append(questions, d.assessQuestion(seat, round, proposals))
	}
	replies, err := conductor.AskAll(ctx, d.run, conductor.Quorum{}, questions...)
	if err != nil {
		return nil, err
	}
	var notes []string
	for _, reply := range conductor.Answered(replies) {
		notes = append(notes, reply.Answer.text())
	}
	return d.run.Anonymize(ctx, notes)
}

func (d *debate) finishRound(entries []entry) error {
	d.rounds = append(d.rounds, entries)
	return d.run.WriteDocument("convergence.md", d.convergence())
}

func (d *debate) lastRound() []entry { return d.rounds[len(d.rounds)-1] }

func entryOf(entries []entry, seat string) (entry, bool) {
	i := slices.IndexFunc(entries, func(e entry) bool { return e.seat == seat })
	if i < 0 {
		return entry{}, false
	}
	return entries[i], true
}

func seatsOf(entries []entry) []string {
	return lists.Map(entries, func(e entry) string { return e.seat })
}

func problemDocument(run *conductor.Run, in Input, solvers int) report.Document {
	doc := run.Problem()
	doc.Front = []report.Field{
		{Name: "debate_id", Value: run.ID},
		{Name: "mode", Value: in.Mode},
		{Name: "solvers", Value: solvers},
		{Name: "rounds", Value: in.roundsFlag()},
	}
	doc.Section("Rubric", report.List(in.Rubric))
	return doc
}
