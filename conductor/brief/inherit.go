package brief

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"conduct/internal/fault"
	"conduct/internal/textfile"
)

// inherit applies the visibility of what a file belongs to. A bug's evidence and a run's verdict carry no
// marking of their own, and tell the same story.
func (r *reader) inherit(path string) error {
	given, _ := filepath.Abs(path)
	for _, child := range slices.Compact([]string{given, realPath(path)}) {
		for dir := filepath.Dir(child); dir != child; child, dir = dir, filepath.Dir(dir) {
			if err := r.inheritFromBug(dir, child); err != nil {
				return err
			}
			if err := r.inheritFromRun(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) inheritFromBug(dir, child string) error {
	// A bug.md that was left in a project's root, a home folder or /tmp speaks only for its evidence.
	rel, inProject := within(r.Project, dir)
	owns := inProject && rel != "." || registryRoot(dir) != "" || filepath.Base(child) == evidenceFolder
	bug := filepath.Join(dir, bugFile)
	if !owns || bug == child || !isRegular(bug) {
		return nil
	}
	data, err := textfile.ReadBytes(bug, max(r.MaxAttachment, DefaultMaxAttachment))
	if err != nil {
		return err
	}
	return r.examine(bug, readable(data), false)
}

func (r *reader) inheritFromRun(dir string) error {
	manifest := filepath.Join(dir, "run.json")
	if !isRegular(manifest) || !exists(filepath.Join(dir, "journal.jsonl")) {
		return nil
	}
	var run struct{ Brief struct{ Restricted bool } }
	data, err := os.ReadFile(manifest)
	if err == nil {
		err = json.Unmarshal(data, &run)
	}
	if err != nil {
		return fault.Usage("cannot tell whether the run in %s is restricted: %w", dir, err).Hint("restore its run.json; nothing was sent")
	}
	r.brief.Restricted = r.brief.Restricted || run.Brief.Restricted
	return nil
}
