package conductor

import (
	"fmt"
	"slices"

	"conduct/conductor/privacy"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
)

// Inherit lets the request use the text of a finished run, and sets [Request.Earlier]. The new run is local-only or
// restricted if the earlier one was, or would be if it started now. If the earlier run quotes a file that has been withheld
// since, Inherit returns a refusal.
func (req *Request) Inherit(earlier *runfolder.Record) error {
	if err := req.Brief.InheritRun(earlier.Dir); err != nil {
		return err
	}
	if err := earlier.CheckDone(); err != nil {
		return err
	}
	catalog, err := LoadCatalog(req.Options.Config)
	if err != nil {
		return err
	}
	// The run may have been made in another checkout, and then the rules of both count.
	for _, project := range slices.Compact([]string{earlier.Project, req.Project}) {
		m := earlier.In(project)
		if earlier.Foreign() {
			m.Options.Include = nil
		}
		m.Options.Include = slices.Concat(m.Options.Include, req.Options.Include)
		p := runPrivacy{manifest: &m, runDir: earlier.Dir, catalog: catalog}
		rules, err := privacy.Ask(p.question())
		if err != nil {
			return err
		}
		restricted, err := m.Brief.RestrictedNow(project)
		if err != nil {
			return err
		}
		req.Brief.LocalOnly = req.Brief.LocalOnly || rules.LocalOnly
		req.Brief.Restricted = req.Brief.Restricted || restricted
		if err := checkTextOf(earlier, p.copyOptions(rules)); err != nil {
			return err
		}
	}
	req.Earlier = earlier
	return nil
}

// applyEarlier names the earlier run in the plan. A question also takes over what that run withheld.
func (p *Plan) applyEarlier() {
	earlier := p.request.Earlier
	if earlier == nil {
		return
	}
	p.Fact("from run", fmt.Sprintf("%s (%s, %s)", earlier.ID, earlier.Protocol, earlier.End.Outcome), true)
	if !p.request.IsQuestion {
		return
	}
	p.About = earlier.ID
	p.Copy.Withhold = slices.Concat(p.Copy.Withhold, earlier.Copy.Withhold)
	p.Copy.LocalFolders = earlier.Copy.LocalFolders
	if earlier.Foreign() {
		p.Note("That run was started by another user or on another machine. " +
			"Its project, --confine, --config, --include and --use-keys do not apply here.")
	}
}

// placeOfQuestion refuses a question that is more private than its run, because the answer goes into that run's report.
func (p *Plan) placeOfQuestion() (runfolder.Place, error) {
	earlier := p.request.Earlier
	if p.LocalOnly && !earlier.LocalOnly || p.Brief.Restricted && !earlier.Brief.Restricted {
		return runfolder.Place{}, fault.Refused("the question must stay on this machine, and its answer would go into a run that does not").
			Hint("ask local models in a run of its own: conduct debate --local-only --from-run %s QUESTION", earlier.ID)
	}
	return earlier.PlaceOfQuestion(p.ID)
}
