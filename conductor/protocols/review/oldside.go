package review

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"

	"conduct/conductor/brief"
	"conduct/conductor/checks"
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/sandbox/snapshot"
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

// holdTo keeps the old side's checks in force, so that a change can neither remove one, nor blunt it, nor put a
// manifest of its own in front of it.
func (in *Input) holdTo(before, after fs.FS, configured map[string]string) {
	old, found := checks.Find(before, configured), slices.Clone(in.Checks)
	like := func(a checks.Check) func(checks.Check) bool {
		return func(b checks.Check) bool { return a.Kind == b.Kind && (a.Line == b.Line || a.Source == b.Source) }
	}
	for _, c := range old {
		i := slices.IndexFunc(found, like(c))
		if i < 0 && len(checks.Inspect(after, c.Line).Recipes) > 0 {
			in.Checks = append(in.Checks, c)
			continue
		}
		if i < 0 {
			i = slices.IndexFunc(found, func(n checks.Check) bool { return n.Kind == c.Kind && !slices.ContainsFunc(old, like(n)) })
		}
		if i < 0 || c.Kind.RunsTests() && blunted(checks.Inspect(before, c.Line), checks.Inspect(after, found[i].Line)) {
			in.Dropped = append(in.Dropped, c)
		}
	}
}

// blunted reports whether a test that ran the code now only looks at files. One that does nothing at all is
// found out when it runs, and a script that the old side lacks says nothing of that side.
func blunted(was, is checks.Script) bool {
	return was.RunsCode() && !is.RunsCode() && !is.Idle() && len(was.Entries) >= len(is.Entries)
}

func (p *Pending) hiddenTests(listing *snapshot.Listing) []string {
	manifests := []string{"go.mod", "package.json", "pyproject.toml", "Cargo.toml", "Makefile"}
	var hidden []string
	for _, f := range listing.Withheld {
		if f.Reason == snapshot.ReasonGlob && !p.withheld.Match(f.Path) &&
			(checks.IsTest(f.Path) || checks.IsRunnerSetting(f.Path) || slices.Contains(manifests, f.Path)) {
			hidden = append(hidden, f.Path)
		}
	}
	return hidden
}
