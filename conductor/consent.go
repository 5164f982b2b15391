package conductor

import (
	"cmp"
	"context"
	"slices"

	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// UseStandingConsent reports whether the user's config.toml consents to this plan. If it does, the number of calls
// that it allows becomes the run's cap.
func (p *Plan) UseStandingConsent() bool {
	if !p.hasStandingConsent(p.Bill.Min) {
		return false
	}
	p.Options.Caps.Calls = p.CallLimit(p.Bill.Min)
	return true
}

func (p *Plan) hasStandingConsent(calls int) bool {
	if p.request.IsQuestion && p.request.Earlier.Foreign() {
		return false // Somebody else chose the seat, and wrote most of the prompt.
	}
	consent := p.user.Consent
	vendors := runfolder.Vendors(p.SeatsAndFallbacks())
	otherVendor := slices.ContainsFunc(vendors, func(v string) bool { return !slices.Contains(consent.Vendors, v) })
	return !otherVendor && consent.MaxCalls > 0 && calls <= consent.MaxCalls
}

// CallLimit returns the most calls that the run can make without a pause or a question to the user, or 0 if there is no
// limit. needed is the least that the protocol can do with: a standing consent to fewer calls does not apply.
func (p *Plan) CallLimit(needed int) int {
	limit := p.Options.Caps.Calls
	if p.request.Consented || !p.hasStandingConsent(needed) {
		return limit
	}
	return min(p.user.Consent.MaxCalls, cmp.Or(limit, p.user.Consent.MaxCalls))
}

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
	hide := withheldOutside(ctx, project, record.LocalOnly)
	return runfolder.Adoption{Project: project, Level: level, Confine: confine, Config: config, Hide: hide}, nil
}

// Adopt records that the user consents to the run on these terms.
func (r *Runner) Adopt(terms runfolder.Adoption) error { return r.folder.Adopt(terms) }
