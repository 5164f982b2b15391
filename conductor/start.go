package conductor

import (
	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
)

// Start writes the run folder of a plan that the user has consented to.
func (p *Plan) Start() (*Runner, error) {
	runner, err := p.start()
	if journal.DiskFull(err) {
		return nil, fault.Refused("the disk is full, so the run was not started: %w", err).Hint("make room and run it again; nothing was spent")
	}
	return runner, err
}

func (p *Plan) start() (*Runner, error) {
	shared, err := p.awaitCopy()
	if err != nil {
		return nil, err
	}
	p.Copy.History = p.awaitHistory()
	p.Copy.Hash = shared.Hash
	if err := addAttachments(shared, p.Brief.Attachments); err != nil {
		return nil, err
	}
	folder, err := runfolder.Create(p.Place, p.Manifest, p.keptFiles)
	if err != nil {
		return nil, err
	}
	runner := newRunner(p.request.Protocol, folder, p.work)
	runner.catalog = p.catalog
	runner.plannedCopy = shared
	p.work = nil
	return runner, nil
}
