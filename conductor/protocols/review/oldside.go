package review

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"conduct/conductor/brief"
	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/sandbox/snapshot"
)

// readSettings uses the settings of the old side, so that a change cannot weaken its own gate. The settings that keep
// material private apply if the old side, the new side or the work tree has them.
func (p *Pending) readSettings(ctx context.Context) error {
	old, latest, err := p.change.Sides(ctx, settings.ProjectFile)
	if err != nil {
		return err
	}
	if p.settings, err = parseSettings(settings.ProjectFile+" of the old side", old); err != nil {
		return err
	}
	if p.oldWithhold, err = glob.Compile("withhold", p.settings.Withhold); err != nil {
		return err
	}
	changed, err := parseSettings(settings.ProjectFile, latest)
	if err != nil {
		return err
	}
	onDisk, err := settings.LoadProject(p.project)
	if err != nil {
		return err
	}
	for _, side := range []settings.Project{changed, onDisk} {
		p.settings.LocalOnly = p.settings.LocalOnly || side.LocalOnly
		p.settings.Withhold = append(p.settings.Withhold, side.Withhold...)
	}
	slices.Sort(p.settings.Withhold)
	p.settings.Withhold = slices.Compact(p.settings.Withhold)
	return nil
}

func parseSettings(name string, file git.Content) (settings.Project, error) {
	if file.Mode == git.Symlink || file.TooLarge {
		return settings.Project{}, fault.Usage("%s is a link or too large, so a review cannot tell what it says", name).
			Hint("make it an ordinary file")
	}
	return settings.ParseProject(name, file.Data)
}

// readGuides adds the old side's guides to its instructions.
func (p *Pending) readGuides(ctx context.Context) error {
	for _, f := range p.oldListing.Files {
		if change.IsGuide(f.Path) {
			if err := p.oldListing.AddInstruction(ctx, f.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

// rubricLines reads each --rubric file, from the old side if the change edits it.
func (p *Pending) rubricLines() ([]string, error) {
	var all []string
	for _, file := range p.options.Rubrics {
		lines, err := brief.Rubric(file)
		if old := p.oldContent(file); old.Exists() {
			lines, err = brief.ParseRubric(file, old.Data)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, lines...)
	}
	return all, nil
}

// oldContent returns the old side of a file that the user named. It is the zero Content unless the change edits the file.
func (p *Pending) oldContent(file string) git.Content {
	absolute, err := filepath.Abs(file)
	if err != nil {
		return git.Content{}
	}
	name, err := filepath.Rel(p.project, absolute)
	if err != nil || !filepath.IsLocal(name) {
		return git.Content{}
	}
	if i := slices.IndexFunc(p.reviewed, func(e git.Edit) bool { return e.Path == name }); i >= 0 {
		return p.reviewed[i].Old
	}
	return git.Content{}
}

// keepBaseChecks makes sure that a change cannot remove or weaken a check of the old side, or hide it by adding a
// manifest that is detected first. An old check that can still run is added to in.Checks. One that is gone without a
// replacement, or is weakened, is added to in.DroppedChecks.
func (in *Input) keepBaseChecks(before, after fs.FS, configured map[string]string, changed []string) {
	oldChecks := checks.Find(before, configured, changed...)
	newChecks := slices.Clone(in.Checks)
	sameAs := func(a checks.Check) func(checks.Check) bool {
		return func(b checks.Check) bool { return a.Kind == b.Kind && (a.Line == b.Line || a.Source == b.Source) }
	}
	for _, old := range oldChecks {
		i := slices.IndexFunc(newChecks, sameAs(old))
		if _, err := fs.Stat(after, path.Dir(old.Source)); i < 0 && err != nil && !checks.IsTest(old.Source) {
			continue // The whole package is deleted or moved, and its tests with it.
		}
		if i < 0 && len(checks.Inspect(after, old.Line).Recipes) > 0 {
			in.Checks = append(in.Checks, old)
			continue
		}
		if i < 0 {
			// The check may have moved to another runner.
			i = slices.IndexFunc(newChecks, func(c checks.Check) bool {
				return !slices.ContainsFunc(oldChecks, sameAs(c)) && c.CanReplace(old, after)
			})
		}
		if i < 0 || old.Kind.RunsTests() && isWeakened(checks.Inspect(before, old.Line), checks.Inspect(after, newChecks[i].Line)) ||
			newChecks[i].LeavesOutPackageOf(old, before, after) {
			in.DroppedChecks = append(in.DroppedChecks, old)
		}
	}
}

// isWeakened reports whether a test that ran the code on the old side only looks at files on the new side. A test that
// does nothing at all is detected later, when it runs. If the old side lacks one of the scripts, the two cannot be compared.
func isWeakened(before, after checks.Script) bool {
	return before.RunsCode() && !after.RunsCode() && !after.Idle() && len(before.Entries) >= len(after.Entries)
}

// hiddenTests returns the tests, runner settings and manifests that are withheld, but that the old side does not withhold.
func (p *Pending) hiddenTests(listing *snapshot.Listing) []string {
	manifests := []string{"go.mod", "package.json", "pyproject.toml", "Cargo.toml", "Makefile"}
	var hidden []string
	for _, f := range listing.Withheld {
		if f.Reason == snapshot.ReasonGlob && !p.oldWithhold.Match(f.Path) &&
			(checks.IsTest(f.Path) || checks.IsRunnerSetting(f.Path) || slices.Contains(manifests, f.Path)) {
			hidden = append(hidden, f.Path)
		}
	}
	return hidden
}
