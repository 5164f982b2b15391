// Package debug finds a bug's root cause. Each of several competing hypotheses gets an investigator, a devil's advocate
// attacks them all, and a synthesizer marks them. Go computes the scores and decides when to stop. With --fix, a fixer
// writes a test and then a patch, and package proof decides whether to accept them.
//
// [Plan] completes the brief and fills the seats, and [Protocol] runs the rounds.
package debug

import (
	"context"
	"fmt"

	"conduct/conductor"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
)

var (
	investigatorRole = conductor.Role{Name: "investigator", Flag: "investigators"}
	advocateRole     = conductor.Role{Name: "advocate", Flag: "advocate", Single: true}
	synthesizerRole  = conductor.Role{Name: "synthesizer", Flag: "synthesizer", Single: true}
	fixerRole        = conductor.Role{Name: "fixer", Flag: "fixer", Single: true}
)

// Protocol is the debug protocol.
var Protocol = conductor.Protocol{
	Name:  "debug",
	Roles: []conductor.Role{investigatorRole, advocateRole, synthesizerRole, fixerRole, review.ReviewerRole},
	Flow:  conductor.Flow(flow),
	Reask: true,
}

// investigation is the state of the search for the cause.
type investigation struct {
	Input
	run   *conductor.Run
	round int
	board board
	// syntheses has the synthesizer's answer in each finished round, and synthesis is the last of them.
	syntheses []Synthesis
	synthesis Synthesis
	// tiebreak is the discriminating test for this round. It is empty unless the top two were close in the last round.
	tiebreak string
	// tiebreakRuns are the results of the synthesizer's experiments, from all rounds so far.
	tiebreakRuns []runfolder.Runs
	// executed is the output that was cited in the finished rounds.
	executed executedEvidence
}

// Diagnose runs the rounds, and tries no fix even if in asks for one.
func Diagnose(ctx context.Context, run *conductor.Run, in Input) (conductor.Outcome, error) {
	in.Fix = false
	return flow(ctx, run, in)
}

func flow(ctx context.Context, run *conductor.Run, in Input) (conductor.Outcome, error) {
	if in.Fix {
		// The proof would refuse another copy, so the rounds are not paid for first.
		if err := run.RequireSameCopy(ctx); err != nil {
			return conductor.Outcome{}, err
		}
	}
	if err := run.WriteDocument(runfolder.ProblemFile, run.Problem()); err != nil {
		return conductor.Outcome{}, err
	}
	inv := &investigation{Input: in, run: run}
	if err := inv.hypothesize(ctx); err != nil {
		return conductor.Outcome{}, err
	}
	var stop string
	for stop == "" {
		if err := inv.runRound(ctx); err != nil {
			return conductor.Outcome{}, err
		}
		stop = inv.board.stopRule(inv.round, in.minRounds())
	}
	verdict := inv.verdict(stop)
	if in.Fix && verdict.isEstablished() {
		fix, err := inv.fix(ctx, verdict)
		if err != nil {
			return conductor.Outcome{}, err
		}
		verdict.Fix = fix
	}
	return inv.outcome(verdict), nil
}

// hypothesize fills the board with the synthesizer's hypotheses, followed by the user's.
func (inv *investigation) hypothesize(ctx context.Context) error {
	reply, err := conductor.Ask(ctx, inv.run, conductor.Question[Hypotheses]{
		Step: "hypothesize", Seat: synthesizerRole.Name, Task: prompts.Render("hypothesize", inv.Input), Check: (*Hypotheses).check,
	}.WithAdvice(prompts))
	if err != nil {
		return err
	}
	all := reply.Answer.Hypotheses
	for _, guess := range inv.Hypotheses {
		all = append(all, Hypothesis{Title: guess, Claim: guess})
	}
	seats := inv.run.SeatsOf(investigatorRole.Name)
	for i, hypothesis := range all {
		inv.board = append(inv.board, &hypothesisState{Hypothesis: hypothesis, id: fmt.Sprint("H", i+1), seat: seats[i]})
	}
	return nil
}

func (inv *investigation) runRound(ctx context.Context) error {
	if err := inv.prepareTiebreak(ctx); err != nil {
		return err
	}
	inv.round++
	remaining := inv.board.remaining()
	for _, h := range remaining {
		h.rounds = append(h.rounds, &hypothesisRound{})
	}
	for _, step := range []func(context.Context, board) error{inv.investigate, inv.experiment, inv.challenge, inv.respond, inv.synthesize} {
		if err := step(ctx, remaining); err != nil {
			return err
		}
	}
	inv.executed.addRound(remaining, inv.synthesis)
	return inv.run.WriteDocument(boardFile, inv.boardDocument())
}

// prepareTiebreak gives the next round the synthesizer's discriminating test, if the top two are close.
func (inv *investigation) prepareTiebreak(ctx context.Context) error {
	inv.tiebreak = ""
	if inv.round == 0 || !inv.board.isClose() {
		return nil
	}
	inv.tiebreak = inv.synthesis.DiscriminatingTest
	runs, err := inv.runExperiments(ctx, synthesizerRole.Name, inv.synthesis.Experiments)
	if err != nil {
		return err
	}
	inv.tiebreakRuns = append(inv.tiebreakRuns, runs...)
	return nil
}

func (inv *investigation) investigate(ctx context.Context, remaining board) error {
	replies, err := askInvestigators[InvestigatorReport](ctx, inv, "investigate", remaining)
	if err != nil {
		return err
	}
	for i, reply := range replies {
		if reply.OK() {
			remaining[i].lastRound().report = &reply.Answer
		}
	}
	return nil
}

// experiment runs the investigators' commands one at a time, because two of them may need the same port.
func (inv *investigation) experiment(ctx context.Context, remaining board) error {
	for _, h := range remaining.reported() {
		runs, err := inv.runExperiments(ctx, h.seat, h.lastRound().report.Experiments)
		if err != nil {
			return err
		}
		h.lastRound().experiments = runs
	}
	return nil
}

func (inv *investigation) runExperiments(ctx context.Context, seat string, lines []string) ([]runfolder.Runs, error) {
	if !inv.Experiments {
		return nil, nil
	}
	var done []runfolder.Runs
	for i, line := range lines[:min(len(lines), maxExperiments)] {
		if isBlank(line) {
			continue
		}
		key := fmt.Sprintf("experiment/%d/%s/%d", inv.round, seat, i+1)
		runs, err := inv.run.Experiment(ctx, key, conductor.Line{Text: line, CheckEnv: true})
		if err != nil {
			return nil, err
		}
		done = append(done, runs)
	}
	return done, nil
}

func (inv *investigation) challenge(ctx context.Context, remaining board) error {
	task, err := inv.task(ctx, "challenge", nil, remaining.reported())
	if err != nil {
		return err
	}
	reply, err := conductor.Ask(ctx, inv.run, conductor.Question[Challenges]{
		Step: "challenge", Seat: advocateRole.Name, Round: inv.round, Task: task,
	}.WithAdvice(prompts))
	if err != nil {
		return err
	}
	for _, h := range remaining.reported() {
		h.lastRound().challenges = lists.Filter(reply.Answer.Challenges, func(c Challenge) bool { return parseID(c.Hypothesis) == h.id })
	}
	return nil
}

func (inv *investigation) respond(ctx context.Context, remaining board) error {
	challenged := lists.Filter(remaining, func(h *hypothesisState) bool { return len(h.lastRound().challenges) > 0 })
	replies, err := askInvestigators[Responses](ctx, inv, "respond", challenged)
	if err != nil {
		return err
	}
	for i, reply := range replies {
		challenged[i].lastRound().responses = reply.Answer.Responses
	}
	return nil
}

func (inv *investigation) synthesize(ctx context.Context, remaining board) error {
	task, err := inv.task(ctx, "synthesize", nil, remaining)
	if err != nil {
		return err
	}
	reply, err := conductor.Ask(ctx, inv.run, conductor.Question[Synthesis]{
		Step: "synthesize", Seat: synthesizerRole.Name, Round: inv.round, Task: task, Schema: inv.synthesisSchema(),
		Check: func(s *Synthesis) error {
			for _, h := range remaining.reported() {
				if _, found := s.judgementOf(h.id); !found {
					return fmt.Errorf("the board has no entry for %s", h.id)
				}
			}
			return nil
		},
	}.WithAdvice(prompts))
	if err != nil {
		return err
	}
	inv.synthesis = reply.Answer
	inv.syntheses = append(inv.syntheses, reply.Answer)
	for _, h := range remaining {
		judgement, _ := inv.synthesis.judgementOf(h.id)
		h.assess(judgement)
	}
	return nil
}

// askInvestigators asks the investigator of each hypothesis in parallel. Two thirds of them must answer.
func askInvestigators[T any](ctx context.Context, inv *investigation, step string, asked board) ([]conductor.Reply[T], error) {
	questions := make([]conductor.Question[T], len(asked))
	for i, h := range asked {
		task, err := inv.task(ctx, step, h, board{h})
		if err != nil {
			return nil, err
		}
		questions[i] = conductor.Question[T]{Step: step, Seat: h.seat, Round: inv.round, Task: task}.WithAdvice(prompts)
	}
	return conductor.AskAll(ctx, inv.run, conductor.TwoThirds(len(asked)), questions...)
}
