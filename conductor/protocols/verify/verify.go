// Package verify is a protocol that searches a design for contradictions, until none is left or a person must decide.
//
// An executor proposes a design, and a challenger looks only for contradictions in it. An arbiter rules on each one, and
// checks that neither side agrees without a reason. [Plan] fills the seats, and [Protocol] runs the protocol.
//
// Models that argue with each other tend to end up agreeing, so no model keeps track of the result. The [Ledger] does.
// It assigns the ids, sets each item's status, overrules a model where the rules say so, and decides how the run ends.
// Every call is a new process, and its prompt is made from the ledger, never from a transcript.
package verify

import (
	"cmp"
	"context"
	"strings"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// Protocol describes verify to the engine.
var Protocol = conductor.Protocol{
	Name:     "verify",
	Roles:    []conductor.Role{executorRole, challengerRole, arbiterRole},
	Flow:     conductor.Flow(flow),
	Reask:    true,
	Extend:   checkExtend,
	MoreBill: moreBill,
	Settle:   settle,
}

// The files that verify adds to a run folder.
const (
	proposalFile = "proposal.md"
	diffFile     = "proposal.diff"
)

// verification is the state of a running verify.
type verification struct {
	Input
	run    *conductor.Run
	ledger Ledger

	briefing, checklist, omissions string
	firstProposal, proposal        string
	arbiterReason                  string
	audits                         int
}

func flow(ctx context.Context, run *conductor.Run, in Input) (conductor.Outcome, error) {
	v := &verification{Input: in, run: run}
	v.Rounds = min(in.Rounds+run.MoreRounds(), roundLimit)
	if err := run.WriteDocument(runfolder.ProblemFile, run.Problem()); err != nil {
		return conductor.Outcome{}, err
	}
	if err := v.roundZero(ctx); err != nil {
		return conductor.Outcome{}, err
	}
	for round := 1; ; round++ {
		outcome, err := v.runRound(ctx, round)
		if err != nil {
			return conductor.Outcome{}, err
		}
		decided := v.ledger.Decide(v.decisionsAfter(round))
		if outcome != "" && len(decided) == 0 {
			return v.finish(outcome)
		}
		if err := v.respond(ctx, round, decided); err != nil {
			return conductor.Outcome{}, err
		}
	}
}

// roundZero gets the briefing, the first proposal, the checklist and the omissions. The challenger writes its checklist
// at the same time as the executor writes the proposal, so it cannot have seen the proposal.
func (v *verification) roundZero(ctx context.Context) error {
	briefing, err := ask[Briefing](ctx, v, "brief", arbiterRole, v.promptData(0), nil)
	if err != nil {
		return err
	}
	v.briefing = briefing.Briefing

	var proposal Proposal
	var checklist Checklist
	data := v.promptData(0)
	err = conductor.Parallel(
		func() (err error) {
			proposal, err = ask(ctx, v, "propose", executorRole, data, (*Proposal).check)
			return err
		},
		func() (err error) {
			checklist, err = ask[Checklist](ctx, v, "checklist", challengerRole, data, nil)
			return err
		},
	)
	if err != nil {
		return err
	}
	v.firstProposal = proposal.Proposal
	v.checklist = bullets(checklist.Items)
	if err := v.setProposal(proposal.Proposal); err != nil {
		return err
	}

	omissions, err := ask[Omissions](ctx, v, "omissions", arbiterRole, v.promptData(0), nil)
	if err != nil {
		return err
	}
	v.omissions = bullets(omissions.Omissions)
	return nil
}

// runRound gets a challenge and its ruling. It returns the run's outcome, or "" if another round follows.
func (v *verification) runRound(ctx context.Context, round int) (string, error) {
	defer v.ledger.EndRound()

	challenge, err := ask[Challenge](ctx, v, "challenge", challengerRole, v.promptData(round), nil)
	if err != nil {
		return "", err
	}
	claims := v.ledger.Raise(round, challenge)

	data := v.promptData(round)
	data.Claims = claimLines(claims)
	rule, err := ask[Rule](ctx, v, "rule", arbiterRole, data, nil)
	if err != nil {
		return "", err
	}
	v.ledger.ApplyRule(round, challenge, claims, rule)
	v.arbiterReason = rule.Reason

	if v.audited() && v.ledger.Outcome(v.MinRounds, v.Rounds) == Consensus {
		audit, err := ask[Audit](ctx, v, "audit", arbiterRole, v.promptData(round), nil)
		if err != nil {
			return "", err
		}
		v.ledger.Reopen(round, audit)
		v.audits++
	}
	return v.ledger.Outcome(v.MinRounds, v.Rounds), nil
}

// respond has the executor revise the proposal for the open items, and for those that a person has just decided.
func (v *verification) respond(ctx context.Context, round int, decided []*Item) error {
	if len(decided)+len(v.ledger.With(Open)) == 0 {
		return nil
	}
	data := v.promptData(round)
	data.JustDecided = fullText(decided)
	revision, err := ask(ctx, v, "respond", executorRole, data, (*Revision).check)
	if err != nil {
		return err
	}
	v.ledger.RecordResponses(round, revision.Responses)
	return v.setProposal(revision.Proposal)
}

// ask puts a step's prompt to the seat of a role. Each role has one seat, which has the role's name.
func ask[T any](ctx context.Context, v *verification, step string, role conductor.Role, data promptData, check func(*T) error) (T, error) {
	question := conductor.Question[T]{Step: step, Seat: role.Name, Round: data.Round, Task: prompts.Render(step, data), Check: check}
	reply, err := conductor.Ask(ctx, v.run, question.WithAdvice(prompts))
	return reply.Answer, err
}

// setProposal makes a proposal the current one, and writes it at once so that a paused run has the file too.
// Its Markdown is not escaped, because it is the next version of the user's document.
func (v *verification) setProposal(proposal string) error {
	v.proposal = proposal
	text := strings.TrimSpace(plain.Text(proposal)) + "\n"
	if v.run.Scripted {
		text = "> " + runfolder.ScriptedLabel + "\n\n" + text
	}
	return v.run.WriteFile(proposalFile, []byte(text))
}

// finish writes the diff and returns the run's outcome.
func (v *verification) finish(outcome string) (conductor.Outcome, error) {
	verdict := v.ledger.Verdict()
	verdict.Arm = v.arm()
	verdict.V1 = v.V1
	verdict.Audits = v.audits
	verdict.ArbiterReason = v.arbiterReason
	verdict.Proposal = v.proposal
	r := reportData{
		Verdict:  verdict,
		outcome:  outcome,
		title:    v.run.Brief.Title(),
		briefing: v.briefing,
		items:    v.ledger.Items,
		original: cmp.Or(v.run.Brief.Document, v.firstProposal),
		fromUser: v.run.Brief.Document != "",
	}
	if err := v.run.WriteFile(diffFile, []byte(r.unifiedDiff())); err != nil {
		return conductor.Outcome{}, err
	}
	return conductor.Outcome{
		Name:       outcome,
		Reason:     r.summary(),
		Favourable: outcome == Consensus,
		Verdict:    verdict,
		Report:     r.document(),
		Next:       v.nextCommands(outcome),
	}, nil
}
