package review

import (
	"context"
	"path/filepath"
	"slices"

	"conduct/conductor/brief"
	"conduct/conductor/checks"
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/sandbox"
)

// readSettings takes the old side's, so that a change cannot loosen its own gate. What keeps material private
// holds if either side asks for it, or the work tree does.
func (p *Pending) readSettings(ctx context.Context) error {
	old, latest, err := p.change.Sides(ctx, settings.ProjectFile)
	if err != nil {
		return err
	}
	if p.settings, err = parseSettings(settings.ProjectFile+" of the old side", old); err != nil {
		return err
	}
	if p.withheld, err = glob.Compile("withhold", p.settings.Withhold); err != nil {
		return err
	}
	changed, err := parseSettings(settings.ProjectFile, latest)
	if err != nil {
		return err
	}
	onDisk, err := settings.LoadProject(p.project)
	for _, side := range []settings.Project{changed, onDisk} {
		p.settings.LocalOnly = p.settings.LocalOnly || side.LocalOnly
		p.settings.Withhold = append(p.settings.Withhold, side.Withhold...)
	}
	slices.Sort(p.settings.Withhold)
	p.settings.Withhold = slices.Compact(p.settings.Withhold)
	return err
}

func parseSettings(name string, file git.Content) (settings.Project, error) {
	if file.Mode == git.Symlink || file.TooLarge {
		return settings.Project{}, fault.Usage("%s is a link or too large, so a review cannot tell what it says", name).Hint("make it an ordinary file")
	}
	return settings.ParseProject(name, file.Data)
}

// rubricLines reads each --rubric file, from the old side if the change edits it.
func (p *Pending) rubricLines() ([]string, error) {
	var all []string
	for _, file := range p.options.Rubrics {
		var old git.Content
		if absolute, err := filepath.Abs(file); err == nil {
			if name, err := filepath.Rel(p.project, absolute); err == nil && filepath.IsLocal(name) {
				if i := slices.IndexFunc(p.shown, func(e git.Edit) bool { return e.Path == name }); i >= 0 {
					old = p.shown[i].Old
				}
			}
		}
		lines, err := brief.Rubric(file)
		if old.Exists() {
			lines, err = brief.ParseRubric(file, old.Data)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, lines...)
	}
	return all, nil
}

func (p *Pending) hiddenTests(listing *sandbox.Listing) []string {
	manifests := []string{"go.mod", "package.json", "pyproject.toml", "Cargo.toml", "Makefile"}
	var hidden []string
	for _, f := range listing.Withheld {
		if f.Reason == sandbox.ReasonGlob && !p.withheld.Match(f.Path) &&
			(checks.IsTest(f.Path) || checks.IsRunnerSetting(f.Path) || slices.Contains(manifests, f.Path)) {
			hidden = append(hidden, f.Path)
		}
	}
	return hidden
}
