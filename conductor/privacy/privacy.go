// Package privacy says what may leave the machine.
//
// [Ask] is the one place that reads the local_only and withhold keys of every conduct.toml, in the project and above it.
// Its answer holds for one moment, so callers ask again after consent, at resume and before each call. They give the answer
// to package snapshot with [Rules.Apply]. That package adds the rules that need no setting, and screens the copy, diffs,
// old versions and single files.
package privacy

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"conduct/conductor/settings"
	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/sandbox/snapshot"
)

// Question says which settings count. Each field can only make the answer stricter, except Standalone.
type Question struct {
	// Project is the absolute path of the project's root.
	Project string
	// Standalone ignores the folders above a project that conduct made itself.
	Standalone bool
	// Places are absolute paths that the run draws on: the folder in which it was started, and its input files. If one of
	// them is in a local-only folder, the whole run is local-only.
	Places []string
	// OldCheckout is a folder with another version of the project, and Edits are a change to it. The settings in the former,
	// and on both sides of the latter, count as well as those on disk.
	OldCheckout string
	Edits       []git.Edit
	// Earlier is what was already decided. A run keeps its rules even if the project drops them.
	Earlier Decided
}

// Decided is the part of an answer that a run stores.
type Decided struct {
	LocalOnly bool
	// Withhold has globs, and LocalFolders the folders that only a local-only run may read. Both start at the project's root.
	Withhold, LocalFolders []string
}

// Rules are the answer to a [Question]. They are safe for concurrent use.
type Rules struct {
	// LocalOnly means that nothing may leave the machine. Source is the conduct.toml that says so, if one does.
	LocalOnly bool
	Source    string

	question Question
	withhold []string
	// mu guards folders, which holds the rule of each folder that has been asked about.
	mu      sync.Mutex
	folders map[string]snapshot.FolderRule
}

// Ask reads the settings as they are now. Those of a folder below the project's root are read when a file in that folder is
// first screened, so no folder is searched that holds no file of the project.
func Ask(q Question) (*Rules, error) {
	r := &Rules{LocalOnly: q.Earlier.LocalOnly, question: q, withhold: slices.Clone(q.Earlier.Withhold)}
	r.folders = map[string]snapshot.FolderRule{}
	if err := r.readRootAndAbove(); err != nil {
		return nil, err
	}
	seen := map[string]bool{q.Project: true}
	for _, place := range q.Places {
		for dir := place; !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			if _, err := r.read(dir); err != nil {
				return nil, err
			}
		}
	}
	return r, nil
}

func (r *Rules) readRootAndAbove() error {
	if old := r.question.OldCheckout; old != "" {
		withhold, err := r.read(old)
		if err != nil {
			return err
		}
		r.withhold = append(r.withhold, withhold...)
	}
	var below []string
	for dir := r.question.Project; ; dir = filepath.Dir(dir) {
		withhold, err := r.read(dir)
		if err != nil {
			return err
		}
		if len(below) == 0 {
			r.withhold = append(r.withhold, withhold...)
		} else {
			for _, pattern := range withhold {
				r.withhold = append(r.withhold, glob.Below(pattern, below)...)
			}
		}
		if r.question.Standalone || dir == filepath.Dir(dir) {
			return nil
		}
		below = slices.Insert(below, 0, filepath.Base(dir))
	}
}

// read applies the local_only of a folder's conduct.toml to the whole run, and returns the file's withhold.
func (r *Rules) read(dir string) ([]string, error) {
	project, err := settings.LoadProject(dir)
	if project.LocalOnly {
		r.LocalOnly = true
		r.Source = filepath.Join(dir, settings.ProjectFile)
	}
	return project.Withhold, err
}

// Apply returns options that also withhold what the rules do.
func (r *Rules) Apply(options snapshot.CopyOptions) snapshot.CopyOptions {
	options.Withhold = sortedSet(slices.Concat(options.Withhold, r.withhold))
	options.FolderRule = r.folderRule
	return options
}

// Decided returns the rules that have been read so far. After a listing, those are all that cover a file of the project.
func (r *Rules) Decided() Decided {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := Decided{LocalOnly: r.LocalOnly, Withhold: slices.Clone(r.withhold)}
	for dir, rule := range r.folders {
		d.Withhold = append(d.Withhold, rule.Withhold...)
		if rule.Reason != "" {
			d.LocalFolders = append(d.LocalFolders, dir)
		}
	}
	d.Withhold = sortedSet(d.Withhold)
	slices.Sort(d.LocalFolders)
	return d
}

func (r *Rules) folderRule(dir string) snapshot.FolderRule {
	r.mu.Lock()
	defer r.mu.Unlock()
	rule, known := r.folders[dir]
	if !known {
		rule = r.readFolder(dir)
		r.folders[dir] = rule
	}
	return rule
}

// readFolder combines the versions of a folder's conduct.toml. One that cannot be read withholds the folder. It does not
// stop the run, because it may be only the data of a test.
func (r *Rules) readFolder(dir string) (rule snapshot.FolderRule) {
	localOnly := slices.Contains(r.question.Earlier.LocalFolders, dir)
	add := func(version settings.Project, err error) {
		if err != nil {
			rule.Reason = snapshot.ReasonBadSettings
		}
		localOnly = localOnly || version.LocalOnly
		rule.Withhold = append(rule.Withhold, globsIn(dir, version.Withhold)...)
	}
	for _, root := range []string{r.question.Project, r.question.OldCheckout} {
		if root != "" {
			add(settings.LoadProject(filepath.Join(root, dir)))
		}
	}
	name := dir + "/" + settings.ProjectFile
	if i := slices.IndexFunc(r.question.Edits, func(e git.Edit) bool { return e.Path == name }); i >= 0 {
		add(settings.ParseProject(name, r.question.Edits[i].Old.Data))
		add(settings.ParseProject(name, r.question.Edits[i].New.Data))
	}
	if localOnly && !r.LocalOnly {
		rule.Reason = snapshot.ReasonLocalOnly
	}
	return rule
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, "!", `\!`)

// globsIn rewrites the patterns of a folder's conduct.toml, which has checked them, so that they start at the project's root.
func globsIn(dir string, patterns []string) glob.Set {
	globs, _ := glob.Compile("withhold", patterns)
	for i, pattern := range globs {
		globs[i] = globEscaper.Replace(dir) + "/" + pattern
	}
	return globs
}

func sortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}
