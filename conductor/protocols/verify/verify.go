// Package verify attacks a design until it holds or a person must decide.
//
// An executor proposes, a challenger looks only for contradictions, and an arbiter rules on each and watches
// that neither side gives way without reason. [Plan] seats a plan, and [Protocol] runs it.
//
// Models that are left to argue drift into agreement, so none of them keeps the score. The [Ledger] does: it
// owns the ids, moves each item, overrules a model where the rules say so, and decides how the run ends.
// Every call is a new process, and its prompt is made from the ledger, never from a transcript.
package verify

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// Protocol is verify, for the engine.
var Protocol = conductor.Protocol{
	Name:   "verify",
	Roles:  []conductor.Role{executorRole, challengerRole, arbiterRole},
	Flow:   conductor.Flow(flow),
	Reask:  true,
	Extend: extend,
}

// The seats.
const (
	executor   = "executor"
	challenger = "challenger"
	arbiter    = "arbiter"
)

// The files that verify adds to a run folder.
const (
	proposalFile = "proposal.md"
	diffFile     = "proposal.diff"
)

// argument is a run in progress.
type argument struct {
	Input
	run    *conductor.Run
	ledger Ledger

	briefing, checklist, omissions string
	first, proposal                string
	arbiterReason                  string
	audits                         int
}

func flow(ctx context.Context, run *conductor.Run, in Input) (conductor.Outcome, error) {
	a := &argument{Input: in, run: run}
	a.Rounds = min(in.Rounds+run.MoreRounds(), MostRounds)
	if err := run.WriteDocument(runfolder.ProblemFile, run.Problem()); err != nil {
		return conductor.Outcome{}, err
	}
	outcome, err := "", a.open(ctx)
	for round := 1; err == nil && outcome == ""; round++ {
		outcome, err = a.round(ctx, round)
	}
	if err != nil {
		return conductor.Outcome{}, err
	}
	return a.conclude(outcome)
}

// open is round 0. The challenger writes its checklist while the proposal is being written, so it cannot have seen it.
func (a *argument) open(ctx context.Context) error {
	briefing, err := ask[Briefing](ctx, a, "brief", arbiter, a.material(0), nil)
	if err != nil {
		return err
	}
	a.briefing = briefing.Briefing

	var proposal Proposal
	var checklist Checklist
	briefed := a.material(0)
	err = conductor.Parallel(
		func() (err error) {
			proposal, err = ask(ctx, a, "propose", executor, briefed, func(p *Proposal) error { return whole(p.Proposal) })
			return err
		},
		func() (err error) {
			checklist, err = ask[Checklist](ctx, a, "checklist", challenger, briefed, nil)
			return err
		},
	)
	if err != nil {
		return err
	}
	a.first, a.checklist = proposal.Proposal, bullets(checklist.Items)
	if err := a.adopt(proposal.Proposal); err != nil {
		return err
	}

	omissions, err := ask[Omissions](ctx, a, "omissions", arbiter, a.material(0), nil)
	a.omissions = bullets(omissions.Omissions)
	return err
}

// round returns the run's outcome, or "" if there is to be another round.
func (a *argument) round(ctx context.Context, round int) (outcome string, err error) {
	defer a.ledger.Close()

	challenge, err := ask[Challenge](ctx, a, "challenge", challenger, a.material(round), nil)
	if err != nil {
		return "", err
	}
	claims := a.ledger.Raise(round, challenge)

	challenged := a.material(round)
	challenged.Claims = claimLines(claims)
	rule, err := ask[Rule](ctx, a, "rule", arbiter, challenged, nil)
	if err != nil {
		return "", err
	}
	a.ledger.Settle(round, challenge, claims, rule)
	a.arbiterReason = rule.Reason

	if a.audited() && a.ledger.Outcome(a.MinRounds, a.Rounds) == Consensus {
		audit, err := ask[Audit](ctx, a, "audit", arbiter, a.material(round), nil)
		if err != nil {
			return "", err
		}
		a.ledger.Reopen(round, audit)
		a.audits++
	}
	if outcome := a.ledger.Outcome(a.MinRounds, a.Rounds); outcome != "" || len(a.ledger.With(Open)) == 0 {
		return outcome, nil
	}

	revision, err := ask(ctx, a, "respond", executor, a.material(round), func(r *Revision) error { return whole(r.Proposal) })
	if err != nil {
		return "", err
	}
	a.ledger.Answer(round, revision.Responses)
	return "", a.adopt(revision.Proposal)
}

func ask[T any](ctx context.Context, a *argument, step, seat string, m material, check func(*T) error) (T, error) {
	reply, err := conductor.Ask(ctx, a.run, conductor.Question[T]{Step: step, Seat: seat, Round: m.Round, Task: prompts.Render(step, m), Check: check})
	return reply.Answer, err
}

// whole refuses an empty proposal, in which a challenger would find no contradiction.
func whole(proposal string) error {
	if strings.TrimSpace(proposal) == "" {
		return errors.New("proposal is empty: give the whole design document, even where nothing has changed")
	}
	return nil
}

// adopt makes a proposal the current one. It is written at once, so that a paused run has it too, and
// with its own Markdown, since it is the user's next version of their document.
func (a *argument) adopt(proposal string) error {
	a.proposal = proposal
	text := strings.TrimSpace(plain.Text(proposal)) + "\n"
	if a.run.Scripted {
		text = "> " + runfolder.ScriptedLabel + "\n\n" + text
	}
	return a.run.WriteFile(proposalFile, []byte(text))
}

func (a *argument) conclude(outcome string) (conductor.Outcome, error) {
	verdict := a.ledger.Verdict()
	verdict.Arm, verdict.V1, verdict.Audits, verdict.ArbiterReason, verdict.Proposal = a.arm(), a.V1, a.audits, a.arbiterReason, a.proposal
	document := a.run.Brief.Document
	r := review{
		Verdict: verdict, outcome: outcome, title: a.run.Brief.Title(), briefing: a.briefing, items: a.ledger.Items,
		original: cmp.Or(document, a.first), fromUser: document != "",
	}
	return conductor.Outcome{
		Name: outcome, Reason: r.summary(), Favourable: outcome == Consensus, Verdict: verdict, Report: r.document(), Next: a.next(outcome),
	}, a.run.WriteFile(diffFile, []byte(r.difference()))
}
