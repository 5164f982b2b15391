package conductor

import (
	"context"

	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// Adoption returns the terms on which this user would continue a run that somebody else started. confine and config are the
// user's own flags. project is used if the run's own project is not on this machine.
func (r *Runner) Adoption(ctx context.Context, project, confine, config string) (runfolder.Adoption, error) {
	record := r.Record()
	level, err := sandbox.Choose(ctx, confine)
	if err != nil {
		return runfolder.Adoption{}, err
	}
	if record.LocalOnly && !level.ClosesNetwork() {
		return runfolder.Adoption{}, fault.Refused("a local-only run needs the network closed, and confinement level %s cannot close it", level).
			Hint(`"conduct probe" says how to get a level that can`)
	}
	if tree.IsDir(record.Project) {
		project = record.Project
	}
	hide := repositoryPathsOutside(ctx, project)
	return runfolder.Adoption{Project: project, Level: level, Confine: confine, Config: config, Hide: hide}, nil
}

// Adopt records that the user consents to the run on these terms.
func (r *Runner) Adopt(terms runfolder.Adoption) error { return r.folder.Adopt(terms) }

// BillAfter returns the calls that the run may still make after a decision.
func (r *Runner) BillAfter(d runfolder.Decision) runfolder.Bill {
	record := r.Record()
	if len(d.Items) > 0 {
		_, bill, _ := r.protocol.Settle(record, d) // CheckDecision has accepted it.
		return withReasks(record, bill)
	}
	if record.Finished() {
		return r.billOfRounds(record, d.MoreRounds)
	}
	more := r.billOfRounds(record, record.MoreRounds)
	answered := len(lists.Filter(record.Attempts(), runfolder.Attempt.OK))
	return runfolder.Bill{Min: max(0, record.Bill.Min+more.Min-answered), Max: max(0, record.Bill.Max+more.Max-answered)}
}

func (r *Runner) billOfRounds(record *runfolder.Record, rounds int) runfolder.Bill {
	if rounds == 0 || r.protocol.MoreBill == nil {
		return runfolder.Bill{}
	}
	return withReasks(record, r.protocol.MoreBill(record, rounds))
}

func withReasks(record *runfolder.Record, bill runfolder.Bill) runfolder.Bill {
	if record.Options.Reask {
		bill.Max *= 2
	}
	return bill
}
