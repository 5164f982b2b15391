// Package debate has N solvers answer a problem alone and revise for R rounds after reading each other. A
// judge who took no part, and does not know who wrote what, then writes one recommendation against a rubric
// that was fixed before the first call. It decides; it changes no code.
//
// [Plan] seats a debate, and [Protocol] runs it.
package debate

import (
	"context"
	"slices"

	"conduct/conductor"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
)

// Protocol is the debate. An invalid answer is not asked for again, since the quorum can spare it.
var Protocol = conductor.Protocol{
	Name:   "debate",
	Roles:  []conductor.Role{solverRole, criticRole, judgeRole},
	Flow:   conductor.Flow(flow),
	Extend: func(*runfolder.Record) error { return nil },
}

// debate is one under way.
type debate struct {
	Input
	run     *conductor.Run
	solvers []string
	// rounds holds the proposals of each finished round. A solver that failed has none in that round.
	rounds [][]entry
}

// entry is a solver's proposal in one round.
type entry struct {
	Revision
	seat  string
	round int
}

func flow(ctx context.Context, run *conductor.Run, in Input) (conductor.Outcome, error) {
	d := &debate{Input: in, run: run, solvers: run.SeatsOf(solver)}
	d.Rounds += run.MoreRounds()
	if err := run.WriteDocument(runfolder.ProblemFile, problemDocument(run, in, len(d.solvers))); err != nil {
		return conductor.Outcome{}, err
	}
	err := d.propose(ctx)
	for round := 1; err == nil && round <= d.Rounds; round++ {
		err = d.revise(ctx, round)
	}
	if err != nil {
		return conductor.Outcome{}, err
	}
	verdict, err := d.judge(ctx)
	if err != nil {
		return conductor.Outcome{}, err
	}
	return d.outcome(verdict), nil
}

// propose is round 0, in which no solver sees another.
func (d *debate) propose(ctx context.Context) error {
	questions := make([]conductor.Question[Proposal], len(d.solvers))
	for i, seat := range d.solvers {
		questions[i] = d.Propose(seat)
	}
	replies, err := conductor.AskAll(ctx, d.run, conductor.TwoThirds(len(d.solvers)), questions...)
	if err != nil {
		return err
	}
	var entries []entry
	for _, reply := range conductor.Answered(replies) {
		entries = append(entries, entry{Revision{Proposal: reply.Answer}, reply.Seat, 0})
	}
	return d.closeRound(entries)
}

// revise has the critics assess the round before, and then every solver rewrite with that round in hand.
func (d *debate) revise(ctx context.Context, round int) error {
	before, err := d.blind(ctx, d.asShown(round-1))
	if err != nil {
		return err
	}
	notes, err := d.assess(ctx, round-1, before)
	if err != nil {
		return err
	}
	questions := make([]conductor.Question[Revision], len(d.solvers))
	for i, seat := range d.solvers {
		questions[i] = d.reviseQuestion(seat, round, before, notes)
	}
	replies, err := conductor.AskAll(ctx, d.run, conductor.TwoThirds(len(d.solvers)), questions...)
	if err != nil {
		return err
	}
	var entries []entry
	for _, reply := range conductor.Answered(replies) {
		entries = append(entries, entry{reply.Answer, reply.Seat, round})
	}
	return d.closeRound(entries)
}

// assess returns the critics' notes on a round. Critics do not compete, so the debate goes on without any that fails.
func (d *debate) assess(ctx context.Context, round int, proposals []labelled) ([]string, error) {
	var questions []conductor.Question[Assessments]
	for _, seat := range d.run.SeatsOf(critic) {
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

func (d *debate) closeRound(entries []entry) error {
	d.rounds = append(d.rounds, entries)
	return d.run.WriteDocument("convergence.md", d.convergence())
}

func (d *debate) last() []entry { return d.rounds[len(d.rounds)-1] }

func entryOf(entries []entry, seat string) (entry, bool) {
	i := slices.IndexFunc(entries, func(e entry) bool { return e.seat == seat })
	if i < 0 {
		return entry{}, false
	}
	return entries[i], true
}

func problemDocument(run *conductor.Run, in Input, solvers int) report.Document {
	doc := run.Problem()
	doc.Front = []report.Field{
		{Name: "debate_id", Value: run.ID}, {Name: "mode", Value: in.Mode}, {Name: "solvers", Value: solvers}, {Name: "rounds", Value: in.Rounds},
	}
	doc.Section("Rubric", report.List(in.Rubric))
	return doc
}
