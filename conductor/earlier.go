package conductor

import (
	"conduct/conductor/privacy"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/sandbox/snapshot"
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
	p := runPrivacy{manifest: &earlier.Manifest, runDir: earlier.Dir, catalog: catalog}
	rules, err := privacy.Ask(p.question())
	if err != nil {
		return err
	}
	req.Brief.LocalOnly = req.Brief.LocalOnly || rules.LocalOnly
	quoted := earlier.QuotedFiles()
	reasons, err := snapshot.WithheldAmong(p.copyOptions(rules), quoted)
	if err != nil {
		return err
	}
	if why := describeWithheld(quoted, reasons); why != "" {
		return fault.Refused("run %s quotes %s", earlier.ID, why).Hint("start a new run without it; nothing was sent")
	}
	req.Earlier = earlier
	return nil
}
