package brief

import (
	"encoding/json"
	"fmt"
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

// inheritBeside covers what reaches the seats by another way than the brief: a patch, and the project, which
// may itself be the folder of a restricted run or bug.
func (r *reader) inheritBeside() error {
	if patch := r.fileBehind(r.Patch); patch != "" {
		if err := r.inherit(patch); err != nil {
			return err
		}
	}
	return r.inherit(filepath.Join(r.Project, "any file"))
}

// fileBehind returns path, or for "-" the file that the shell opened as stdin. That is "" for a pipe, and
// where there is no /proc to tell.
func (r *reader) fileBehind(path string) string {
	if path != "-" {
		return path
	}
	if stdin, ok := r.Stdin.(*os.File); ok {
		if target, err := os.Readlink(fmt.Sprint("/proc/self/fd/", stdin.Fd())); err == nil && filepath.IsAbs(target) && isRegular(target) {
			return target
		}
	}
	return ""
}

// ownsFolder reports whether a bug.md in dir speaks for all of dir. One that was left in a project's root,
// a home folder or /tmp speaks only for its evidence.
func ownsFolder(project, dir string) bool {
	rel, inProject := within(project, dir)
	return inProject && rel != "." || registryRoot(dir) != ""
}

// RestrictedPlaces is [RestrictedAmong] the sources of a restricted brief.
func (b *Brief) RestrictedPlaces(project string) []string {
	if !b.Restricted {
		return nil
	}
	return RestrictedAmong(project, b.Sources)
}

// RestrictedAmong lists the files that are marked restricted today, each bug.md above one with what it speaks
// for, and any registry that they are in.
func RestrictedAmong(project string, files []string) []string {
	var places []string
	for _, source := range files {
		if markedRestricted(source) {
			places = append(places, source)
		}
		for dir := filepath.Dir(source); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			switch bug := filepath.Join(dir, bugFile); {
			case filepath.Base(dir) == RegistryFolder:
				places = append(places, dir)
			case !markedRestricted(bug):
			case ownsFolder(project, dir):
				places = append(places, dir)
			default:
				places = append(places, bug, filepath.Join(dir, evidenceFolder))
			}
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

func markedRestricted(path string) bool {
	if !isRegular(path) {
		return false
	}
	content, err := os.ReadFile(path)
	return err == nil && Restricted(content)
}

func (r *reader) inheritFromBug(dir, child string) error {
	owns := ownsFolder(r.Project, dir) || filepath.Base(child) == evidenceFolder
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
