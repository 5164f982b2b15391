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

// inherit applies the visibility of any bug or run whose folder contains path. A bug's evidence and a run's verdict have
// no marking of their own, but they reveal the same information.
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

// inheritFromPatchAndProject covers the inputs that reach the seats outside the brief: a patch, and the project, which
// may itself be the folder of a restricted run or bug.
func (r *reader) inheritFromPatchAndProject() error {
	if patch := r.sourceFile(r.Patch); patch != "" {
		if err := r.inherit(patch); err != nil {
			return err
		}
	}
	return r.inherit(filepath.Join(r.Project, "any file"))
}

// sourceFile returns path, or for "-" the file that the shell opened as stdin. It returns "" if stdin is a pipe, or if
// the system has no /proc.
func (r *reader) sourceFile(path string) string {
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

// ownsFolder reports whether the visibility of a bug.md in dir applies to all of dir. A bug.md in a project's root, a
// home folder or a temporary folder covers only its evidence.
func ownsFolder(project, dir string) bool {
	rel, inProject := within(project, dir)
	return inProject && rel != "." || registryRoot(dir) != ""
}

// RestrictedPaths returns the result of [RestrictedAmong] for the brief's sources, or nil if the brief is not restricted.
func (b *Brief) RestrictedPaths(project string) []string {
	if !b.Restricted {
		return nil
	}
	return RestrictedAmong(project, b.Sources)
}

// RestrictedAmong returns the paths to hide because of files. These are the files that are currently marked restricted,
// each restricted bug.md above a file together with the paths that it covers, and any registry that contains a file.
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
	return r.applyVisibility(bug, decodeLossy(data), false)
}

func (r *reader) inheritFromRun(dir string) error {
	manifest := filepath.Join(dir, "run.json")
	if !isRegular(manifest) || !exists(filepath.Join(dir, "journal.jsonl")) {
		return nil
	}
	isRestricted, err := runIsRestricted(manifest)
	if err != nil {
		return fault.Usage("cannot tell whether the run in %s is restricted: %w", dir, err).Hint("restore its run.json; nothing was sent")
	}
	r.brief.Restricted = r.brief.Restricted || isRestricted
	return nil
}

func runIsRestricted(manifest string) (bool, error) {
	data, err := os.ReadFile(manifest)
	if err != nil {
		return false, err
	}
	var run struct {
		Brief struct {
			Restricted bool `json:"restricted"`
		} `json:"brief"`
	}
	err = json.Unmarshal(data, &run)
	return run.Brief.Restricted, err
}
