package brief

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"conduct/internal/fault"
	"conduct/internal/lists"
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

// inheritFromOtherInputs covers the inputs that reach the seats outside the brief. One of them is the project, which
// may itself be the folder of a restricted run or bug.
func (r *reader) inheritFromOtherInputs() error {
	for _, input := range r.OtherInputs {
		file := r.sourceFile(input)
		if file == "" {
			continue
		}
		if isRegular(file) {
			r.brief.OtherInputs = append(r.brief.OtherInputs, realPath(file))
		}
		if err := r.inherit(file); err != nil {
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

// markedRestricted reports whether a file is marked restricted, or is too large to tell.
func markedRestricted(path string) bool {
	if !isRegular(path) {
		return false
	}
	content, err := textfile.ReadBytes(path, DefaultMaxAttachment)
	return errors.Is(err, textfile.ErrTooLarge) || err == nil && RestrictedFile(path, content)
}

// StillRestricted reports whether a path that [RestrictedAmong] once returned must still be hidden.
func StillRestricted(path string) bool {
	isEvidence := filepath.Base(path) == evidenceFolder && markedRestricted(filepath.Join(path, "..", bugFile))
	return filepath.Base(path) == RegistryFolder || isEvidence || markedRestricted(path) || markedRestricted(filepath.Join(path, bugFile))
}

// InheritRun makes the brief local-only or restricted if the run in dir is. Every command that takes text from a run calls
// it. [Read] does the same for an input file that is in a run's folder.
func (b *Brief) InheritRun(dir string) error {
	r := newReader(Source{})
	if err := r.inheritFromRun(dir); err != nil {
		return err
	}
	b.Restricted = b.Restricted || r.brief.Restricted
	b.LocalOnly = b.LocalOnly || r.brief.LocalOnly
	b.Sources = lists.AppendNew(b.Sources, realPath(filepath.Join(dir, "run.json")))
	return nil
}

// AddEarlier adds attachments that come from an earlier run, under names that say so.
func (b *Brief) AddEarlier(attachments ...Attachment) {
	r := reader{brief: *b}
	for _, a := range attachments {
		a.Name = r.uniqueName(safeName("earlier-" + a.Name))
		r.brief.Attachments = append(r.brief.Attachments, a)
	}
	b.Attachments = r.brief.Attachments
}

// RestrictedNow reports whether one of the brief's files has been marked restricted since it was read, by itself or through
// the bug or run that it belongs to.
func (b *Brief) RestrictedNow(project string) (bool, error) {
	r := newReader(Source{Project: project})
	err := r.recheck(b)
	return r.brief.Restricted, err
}

func (r *reader) recheck(b *Brief) error {
	r.brief.Restricted = r.brief.Restricted || slices.ContainsFunc(b.Sources, startIsRestricted)
	for _, source := range slices.Concat(b.Sources, b.OtherInputs) {
		if err := r.inherit(source); err != nil {
			return err
		}
	}
	return nil
}

// startIsRestricted looks for a marking where one is added, at the start of a file. The rest was checked when it was read.
func startIsRestricted(path string) bool {
	if !isRegular(path) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, DefaultMaxProblem))
	return RestrictedFile(path, start)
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

// inheritFromRun takes on the status of the run in dir, if there is one. That run is also restricted if its own bug is by now.
func (r *reader) inheritFromRun(dir string) error {
	manifest := filepath.Join(dir, "run.json")
	if !isRegular(manifest) || !exists(filepath.Join(dir, "journal.jsonl")) || slices.Contains(r.seenRuns, dir) {
		return nil
	}
	r.seenRuns = append(r.seenRuns, dir)
	var run struct {
		LocalOnly bool  `json:"local_only"`
		Brief     Brief `json:"brief"`
	}
	data, err := os.ReadFile(manifest)
	if err == nil {
		err = json.Unmarshal(data, &run)
	}
	if err != nil {
		return fault.Usage("cannot tell whether the run in %s is restricted: %w", dir, err).Hint("restore its run.json; nothing was sent")
	}
	r.brief.Restricted = r.brief.Restricted || run.Brief.Restricted
	r.brief.LocalOnly = r.brief.LocalOnly || run.LocalOnly
	return r.recheck(&run.Brief)
}
