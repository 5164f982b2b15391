package settings

import (
	"path/filepath"
	"slices"

	"conduct/internal/glob"
)

// Enclosed returns p with the local_only and withhold of every conduct.toml above dir added. So a run on one folder of a
// project, or on a submodule, is as strict as a run on the whole project.
func (p Project) Enclosed(dir string) (Project, error) {
	p.Withhold = slices.Clone(p.Withhold)
	var below []string
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		below = slices.Insert(below, 0, filepath.Base(dir))
		outer, err := LoadProject(parent)
		if err != nil {
			return p, err
		}
		p.LocalOnly = p.LocalOnly || outer.LocalOnly
		for _, pattern := range outer.Withhold {
			p.Withhold = append(p.Withhold, glob.Below(pattern, below)...)
		}
	}
	return p, nil
}
