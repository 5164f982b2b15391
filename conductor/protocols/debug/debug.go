// Package debug finds a bug's root cause. Rival hypotheses get an investigator each, a devil's advocate attacks
// them all, and a synthesizer marks what is left. Go keeps the score and says when to stop. With a fix asked
// for, a fixer writes a test and then a patch, and package proof decides whether they hold.
//
// [Plan] gathers the brief and seats a run, and [Protocol] runs it.
package debug

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
)

// Protocol is debug.
var Protocol = conductor.Protocol{
	Name:  "debug",
	Roles: []conductor.Role{investigatorRole, advocateRole, synthesizerRole, fixerRole, review.ReviewerRole},
	Flow:  conductor.Flow(flow),
	Reask: true,
}

// hunt is a run under way.
type hunt struct {
	Input
	run   *conductor.Run
	round int
	board board
	// synthesis is the last round's.
	synthesis Synthesis
	// tiebreak is the test that this round is given, if the last one was close, and trials are its real output.
	tiebreak string
	trials   []runfolder.Runs
}

// Diagnose runs the rounds and stops short of any fix.
func Diagnose(ctx context.Context, run *conductor.Run, in Input) (conductor.Outcome, error) {
	in.Fix = false
	return flow(ctx, run, in)
}

func flow(ctx context.Context, run *conductor.Run, in Input) (conductor.Outcome, error) {
	h := &hunt{Input: in, run: run}
	if err := run.WriteDocument(runfolder.ProblemFile, run.Problem()); err != nil {
		return conductor.Outcome{}, err
	}
	stop, err := "", h.hypothesize(ctx)
	for err == nil && stop == "" {
		if err = h.playRound(ctx); err == nil {
			stop = h.board.stop(h.round)
		}
	}
	if err != nil {
		return conductor.Outcome{}, err
	}
	verdict := h.verdict(stop)
	if in.Fix && (stop == Strong || stop == Lead) {
		if verdict.Fix, err = h.fix(ctx, verdict); err != nil {
			return conductor.Outcome{}, err
		}
	}
	return h.outcome(verdict), nil
}

func (h *hunt) hypothesize(ctx context.Context) error {
	reply, err := conductor.Ask(ctx, h.run, conductor.Question[Hypotheses]{
		Step: "hypothesize", Seat: synthesizer, Task: prompts.Render("hypothesize", h.Input), Check: (*Hypotheses).check,
	})
	all := reply.Answer.Hypotheses
	for _, own := range h.Hypotheses {
		all = append(all, Hypothesis{Title: own, Claim: own})
	}
	seats := h.run.SeatsOf(investigator)
	for i, hypothesis := range all {
		h.board = append(h.board, &contender{Hypothesis: hypothesis, id: fmt.Sprint("H", i+1), seat: seats[i]})
	}
	return err
}

func (h *hunt) playRound(ctx context.Context) error {
	if err := h.breakTie(ctx); err != nil {
		return err
	}
	h.round++
	live := h.board.live()
	for _, c := range live {
		c.turns = append(c.turns, &turn{})
	}
	for _, step := range []func(context.Context, board) error{h.investigate, h.experiment, h.challenge, h.respond, h.synthesize} {
		if err := step(ctx, live); err != nil {
			return err
		}
	}
	return h.run.WriteDocument(boardFile, h.boardDocument())
}

// breakTie gives the next round the synthesizer's discriminating test, if the top two are close.
func (h *hunt) breakTie(ctx context.Context) error {
	if h.tiebreak = ""; h.round == 0 || !h.board.isClose() {
		return nil
	}
	h.tiebreak = h.synthesis.DiscriminatingTest
	trials, err := h.runExperiments(ctx, synthesizer, h.synthesis.Experiments)
	h.trials = append(h.trials, trials...)
	return err
}

func (h *hunt) investigate(ctx context.Context, live board) error {
	replies, err := askEach[Investigation](ctx, h, "investigate", conductor.TwoThirds(len(live)), live)
	for i, reply := range replies {
		if reply.OK() {
			live[i].turn().report = &reply.Answer
		}
	}
	return err
}

// experiment runs one command at a time, since two may want the same port.
func (h *hunt) experiment(ctx context.Context, live board) (err error) {
	for _, c := range live.reported() {
		if c.turn().experiments, err = h.runExperiments(ctx, c.seat, c.turn().report.Experiments); err != nil {
			return err
		}
	}
	return nil
}

func (h *hunt) runExperiments(ctx context.Context, seat string, lines []string) ([]runfolder.Runs, error) {
	var done []runfolder.Runs
	for i, line := range lines[:min(len(lines), mostExperiments)] {
		if !h.Experiments || strings.TrimSpace(line) == "" {
			continue
		}
		runs, err := h.run.Check(ctx, fmt.Sprintf("experiment/%d/%s/%d", h.round, seat, i+1), conductor.Command{Line: line, ByModel: true})
		if err != nil {
			return nil, err
		}
		done = append(done, runs)
	}
	return done, nil
}

func (h *hunt) challenge(ctx context.Context, live board) error {
	task, err := h.task(ctx, "challenge", nil, live.reported())
	if err != nil {
		return err
	}
	reply, err := conductor.Ask(ctx, h.run, conductor.Question[Challenges]{Step: "challenge", Seat: advocate, Round: h.round, Task: task})
	for _, c := range live.reported() {
		c.turn().challenges = slices.DeleteFunc(slices.Clone(reply.Answer.Challenges), func(one Challenge) bool { return idIn(one.Hypothesis) != c.id })
	}
	return err
}

func (h *hunt) respond(ctx context.Context, live board) error {
	challenged := slices.DeleteFunc(slices.Clone(live), func(c *contender) bool { return len(c.turn().challenges) == 0 })
	replies, err := askEach[Responses](ctx, h, "respond", conductor.TwoThirds(len(challenged)), challenged)
	for i, reply := range replies {
		challenged[i].turn().responses = reply.Answer.Responses
	}
	return err
}

func (h *hunt) synthesize(ctx context.Context, live board) error {
	task, err := h.task(ctx, "synthesize", nil, live)
	if err != nil {
		return err
	}
	reply, err := conductor.Ask(ctx, h.run, conductor.Question[Synthesis]{
		Step: "synthesize", Seat: synthesizer, Round: h.round, Task: task, Schema: h.synthesisSchema(),
		Check: func(s *Synthesis) error {
			for _, c := range live.reported() {
				if _, ruled := s.rulingOn(c); !ruled {
					return fmt.Errorf("the board has no entry for %s", c.id)
				}
			}
			return nil
		},
	})
	if err != nil {
		return err
	}
	h.synthesis = reply.Answer
	for _, c := range live {
		ruling, _ := h.synthesis.rulingOn(c)
		c.rule(ruling)
	}
	return nil
}

func (s *Synthesis) rulingOn(c *contender) (Ruling, bool) {
	i := slices.IndexFunc(s.Board, func(r Ruling) bool { return idIn(r.Hypothesis) == c.id })
	if i < 0 {
		return Ruling{}, false
	}
	return s.Board[i], true
}

// askEach puts a step to the investigator of each hypothesis, all at once.
func askEach[T any](ctx context.Context, h *hunt, step string, quorum conductor.Quorum, asked board) ([]conductor.Reply[T], error) {
	questions := make([]conductor.Question[T], len(asked))
	for i, c := range asked {
		task, err := h.task(ctx, step, c, board{c})
		if err != nil {
			return nil, err
		}
		questions[i] = conductor.Question[T]{Step: step, Seat: c.seat, Round: h.round, Task: task}
	}
	return conductor.AskAll(ctx, h.run, quorum, questions...)
}
