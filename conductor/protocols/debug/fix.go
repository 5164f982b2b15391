package debug

import (
	"context"

	"conduct/conductor/protocols/fix"
)

// fix has the fixer write a test and a patch for the established cause. An unproven fix is not an error.
func (inv *investigation) fix(ctx context.Context, v Verdict) (*fix.Result, error) {
	cause, err := inv.run.Anonymize(ctx, []string{v.describeCause(inv.winner().explanation())})
	if err != nil {
		return nil, err
	}
	return fix.Prove(ctx, inv.run, fix.Job{Rules: inv.Rules, Cause: cause[0], CauseFiles: fix.CitedFiles(v.Location), Round: inv.round})
}
