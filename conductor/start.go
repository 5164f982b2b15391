package conductor

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"conduct/conductor/journal"
	"conduct/internal/fault"
	"conduct/sandbox/snapshot"
)

// Start makes the run folder of a plan that the user has consented to. The folder is a run from the moment
// that its run.json is there, which is written last.
func (p *Plan) Start() (*Run, error) {
	run, err := p.start()
	if journal.DiskFull(err) {
		return nil, fault.Refused("the disk is full, so the run was not started: %w", err).Hint("make room and run it again; nothing was spent")
	}
	return run, err
}

func (p *Plan) start() (*Run, error) {
	p.Copy.History = p.history()
	shared, err := p.copy()
	if err != nil {
		return nil, err
	}
	p.Copy.Hash = shared.Hash
	if err := p.MakeFolder(); err != nil {
		return nil, err
	}
	run, err := takeUp(newRecord(p.Manifest, p.Dir), p.request.Protocol, p.catalog, p.work)
	if err != nil {
		return nil, err
	}
	if err := run.freeze(shared, p.kept); err != nil {
		return nil, errors.Join(err, run.Close(), os.RemoveAll(p.Dir))
	}
	p.work = nil
	return run, nil
}

func (r *Run) freeze(shared *snapshot.Copy, kept map[string][]byte) error {
	for name, data := range kept {
		if err := renameio.WriteFile(r.Path(name), data, 0o666, renameio.WithTempDir(r.Dir)); err != nil {
			return err
		}
	}
	for _, attachment := range r.Brief.Attachments {
		path := r.attachmentPath(attachment)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := renameio.WriteFile(path, attachment.Data, 0o666, renameio.WithTempDir(r.Dir)); err != nil {
			return err
		}
	}
	manifest, err := json.MarshalIndent(r.Manifest, "", "  ")
	if err != nil {
		return err
	}
	if err := errors.Join(r.addAttachments(shared), r.index()); err != nil {
		return err
	}
	// The draft stays in the run folder: renameio would try TMPDIR, where a restricted bug must not lie.
	return renameio.WriteFile(r.Path(manifestFile), append(manifest, '\n'), 0o666, renameio.WithTempDir(r.Dir))
}
