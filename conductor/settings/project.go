package settings

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"conduct/internal/glob"
	"conduct/internal/tomlfile"
)

// ProjectFile is the name of a project's settings, at its root. In any other folder, only local_only and withhold count.
const ProjectFile = "conduct.toml"

// Project is what a conduct.toml says.
type Project struct {
	Seats     Seats       `toml:"seats"      json:"seats,omitempty"`
	LocalOnly bool        `toml:"local_only" json:"local_only,omitempty"`
	Withhold  []string    `toml:"withhold"   json:"withhold,omitempty"`
	Include   []string    `toml:"include"    json:"include,omitempty"`
	HighRisk  []string    `toml:"high_risk"  json:"high_risk,omitempty"`
	Criteria  []Criterion `toml:"criteria"   json:"criteria,omitempty"`
	// Checks holds shell lines by kind: unit, lint, coverage, e2e, smoke.
	Checks map[string]string `toml:"checks" json:"checks,omitempty"`
	// E2EFrom is the lowest risk at which a review needs end-to-end evidence.
	E2EFrom string `toml:"e2e_from" json:"e2e_from,omitempty"`
	ToolSwitches
}

// ToolSwitches can take commands and history away from seats. A value of true has no effect.
type ToolSwitches struct {
	Commands *bool `toml:"commands" json:"commands,omitempty"`
	History  *bool `toml:"history"  json:"history,omitempty"`
}

// Criterion is a rule that a project adds to the review rubric. The description says when it passes.
type Criterion struct {
	Name        string `toml:"name"        json:"name"`
	Description string `toml:"description" json:"description"`
}

var (
	checkKinds = []string{"unit", "lint", "coverage", "e2e", "smoke"}
	risks      = []string{"low", "medium", "high", "release"}
	// userOnlyKeys are keys that a project's author is likely to try, but that only the user may set.
	userOnlyKeys = []string{"harness", "consent", "yes", "confine", "use_keys", "max_calls", "max_cost"}
)

// LoadProject reads the conduct.toml in dir, if there is one.
func LoadProject(dir string) (Project, error) {
	path := filepath.Join(dir, ProjectFile)
	data, err := read(path)
	if err != nil {
		return Project{}, err
	}
	return ParseProject(path, data)
}

// ParseProject reads a conduct.toml that came from elsewhere, such as the old side of a change.
func ParseProject(name string, data []byte) (Project, error) {
	var p Project
	f, err := decode(name, data, &p)
	if err != nil {
		return Project{}, explainUserOnlyKey(f, err)
	}
	for _, err := range []error{p.Seats.check(f), p.checkGlobs(f), p.checkCriteria(f), p.checkGate(f)} {
		if err != nil {
			return Project{}, err
		}
	}
	for _, pattern := range p.Withhold {
		p.Withhold = append(p.Withhold, glob.Readings(pattern)[1:]...)
		if inFolder, isAbsolute := strings.CutPrefix(pattern, filepath.Dir(name)+"/"); isAbsolute && filepath.IsAbs(name) {
			p.Withhold = append(p.Withhold, "/"+cmp.Or(inFolder, "*"))
		}
	}
	return p, nil
}

// explainUserOnlyKey returns an error that gives the reason if the file has one of the userOnlyKeys, and otherwise cause.
func explainUserOnlyKey(f file, cause error) error {
	var keys map[string]any
	if _, err := toml.Decode(f.text, &keys); err != nil {
		return cause
	}
	for _, key := range userOnlyKeys {
		if _, set := keys[key]; set {
			const message = "unknown key %q: a project cannot define a harness, loosen confinement, set caps or give consent"
			return f.errorAt([]string{key}, message, key).Hint("that is for your own flags, config.toml or harnesses.toml")
		}
	}
	return cause
}

func (p Project) checkGlobs(f file) error {
	for _, list := range []struct {
		key   string
		globs []string
	}{{"withhold", p.Withhold}, {"include", p.Include}, {"high_risk", p.HighRisk}} {
		if _, err := glob.Compile(list.key, list.globs); err != nil {
			return fmt.Errorf("%s: %w", tomlfile.Position(f.name, f.text, list.key), err)
		}
	}
	return nil
}

func (p Project) checkCriteria(f file) error {
	seen := map[string]bool{}
	for i, c := range p.Criteria {
		name := strings.ToLower(strings.TrimSpace(c.Name))
		switch {
		case name == "":
			return f.errorAt([]string{"criteria"}, "criterion %d has no name", i+1).Hint("each [[criteria]] has a name and a description")
		case seen[name]:
			return f.errorAt([]string{"criteria"}, "two criteria are named %q", c.Name).Hint("rename or remove one")
		}
		seen[name] = true
	}
	return nil
}

// checkGate checks the keys of a review's test gate: checks and e2e_from.
func (p Project) checkGate(f file) error {
	for _, kind := range slices.Sorted(maps.Keys(p.Checks)) {
		if !slices.Contains(checkKinds, kind) {
			return tomlfile.UnknownKey(f.name, f.text, toml.Key{"checks", kind}, checkKinds)
		}
	}
	if p.E2EFrom != "" && !slices.Contains(risks, p.E2EFrom) {
		return f.errorAt([]string{"e2e_from"}, "e2e_from is %q, which is not a risk", p.E2EFrom).
			Hint("use one of %s", strings.Join(risks, ", "))
	}
	return nil
}
