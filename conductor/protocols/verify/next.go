package verify

import (
	"encoding/json"
	"fmt"

	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

// checkExtend returns an error unless the run ended because it had no rounds left, and may have more.
func checkExtend(record *runfolder.Record) error {
	var verdict Verdict
	if err := json.Unmarshal(record.End.Verdict, &verdict); err != nil {
		return fmt.Errorf("reading the verdict of run %s: %w", record.ID, err)
	}
	if record.End.Outcome == MaxRounds && verdict.Rounds < roundLimit {
		return nil
	}
	if record.End.Outcome == Escalated && verdict.Rounds < roundLimit {
		return fault.Usage("run %s ended as %s, and more rounds cannot settle what waits for a person", record.ID, Escalated).
			Hint(`decide with: conduct resume %s --decide "ID=YOUR DECISION"`, record.ID)
	}
	const message = "run %s ended as %s in round %d, and only one that ended as %s below %d rounds can continue"
	return fault.Usage(message, record.ID, record.End.Outcome, verdict.Rounds, MaxRounds, roundLimit).
		Hint("verify its proposal in a new run: %s", commandOn(verifyFile, record.Path(proposalFile), record.LocalOnly))
}

// nextCommands returns the commands that the user may want to run after an outcome.
func (v *verification) nextCommands(outcome string) []string {
	onProposal := func(command string) string { return commandOn(command, v.run.Path(proposalFile), v.run.LocalOnly) }
	switch {
	case outcome == Consensus:
		return []string{onProposal(reviewSpec) + "  # once it is built"}
	case outcome == Collapse:
		return []string{onProposal(verifyFile) + " --challenger HARNESS  # with another challenger"}
	case outcome == MaxRounds && v.Rounds < roundLimit:
		moreRounds := "conduct resume " + v.run.ID + " --more-rounds 2"
		if waiting := v.ledger.With(ForHuman); len(waiting) > 0 {
			return []string{decideCommand(v.run.ID, waiting) + " --more-rounds 2", moreRounds}
		}
		return []string{moreRounds}
	case outcome == Escalated && len(v.ledger.States) < roundLimit:
		return []string{decideCommand(v.run.ID, v.ledger.With(ForHuman))}
	}
	return []string{onProposal(verifyFile) + " 'We decided that ...'"}
}

// These commands start a new run on a file.
const (
	verifyFile = "conduct verify --file"
	reviewSpec = "conduct review --spec"
)

// commandOn adds a file of a run to a command. If that run was local-only, the new one must be too.
func commandOn(command, path string, localOnly bool) string {
	command += " " + plain.Shell(path)
	if localOnly {
		command += " --local-only"
	}
	return command
}
