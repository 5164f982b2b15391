package snapshot

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/sandbox"
)

// withheldSources returns, by base name, the withheld files that a package manager may have copied into a dependency folder.
func (c *Copy) withheldSources() map[string][]string {
	c.shared.withheldOnce.Do(func() {
		c.shared.withheldSources = map[string][]string{}
		for _, omitted := range c.withheld.Paths {
			if !slices.Contains([]string{ReasonGlob, ReasonLocalOnly, ReasonBadSettings, ReasonEncrypted}, omitted.Reason) {
				continue
			}
			_ = fs.WalkDir(os.DirFS(c.Project), path.Clean(omitted.Path), func(name string, entry fs.DirEntry, err error) error {
				switch base := path.Base(name); {
				case err != nil:
				case entry.IsDir() && slices.Contains([]string{"node_modules", "vendor", "venv", ".venv", ".git"}, base):
					return fs.SkipDir // These hold other people's files, which the project's own dependencies share.
				case entry.Type().IsRegular() && !strings.HasPrefix(strings.ToUpper(base), "LICEN"):
					c.shared.withheldSources[base] = append(c.shared.withheldSources[base], name)
				}
				return nil
			})
		}
	})
	return c.shared.withheldSources
}

// isInstalledWithheld reports whether a file in a dependency folder is a copy of a withheld file, or Python's bytecode for one.
// name starts at the project's root.
func (c *Copy) isInstalledWithheld(name string) bool {
	if dir, compiled, ok := strings.Cut(name, "/__pycache__/"); ok {
		module, _, _ := strings.Cut(compiled, ".")
		name = dir + "/" + module + ".py"
	}
	return slices.ContainsFunc(c.withheldSources()[path.Base(name)], func(source string) bool {
		// Unrelated packages have short files in common, so such a file counts only in a folder of the same name.
		const minDistinct = 100
		text := readRegular(c.Project, source)
		size := len(strings.TrimSpace(text))
		isDistinct := size >= minDistinct || size > 0 && path.Base(path.Dir(source)) == path.Base(path.Dir(name))
		return isDistinct && text == readRegular(c.Project, name)
	})
}

// hideInstalledWithheld hides the copies of withheld files in a virtual environment, which is otherwise read in place. Under
// Landlock it does not, because Python could then list none of the folders above them, and so import nothing.
func (t *Throwaway) hideInstalledWithheld(venv string) error {
	if len(t.base.withheldSources()) == 0 || t.options.Level == sandbox.Landlock {
		return nil
	}
	installed := t.base.dependencySource(venv)
	if err := installed.scan(); err != nil {
		return err
	}
	for _, name := range installed.hidden {
		if t.base.isInstalledWithheld(venv + "/" + name) {
			t.hide = append(t.hide, filepath.Join(installed.dir, name))
		}
	}
	return nil
}
