package harness

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/sandbox"
)

// environment is a process's variables, by name.
type environment map[string]string

func (e environment) add(entries []string) {
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		e[name] = value
	}
}

// fill adds a definition's variables. An empty value removes one, which is how an override takes it back.
func (e environment) fill(variables map[string]string, placeholders *strings.Replacer) {
	for name, value := range variables {
		if e[name] = placeholders.Replace(value); value == "" {
			delete(e, name)
		}
	}
}

func (e environment) list() []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		entries = append(entries, name+"="+e[name])
	}
	return entries
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// inherited is what the harness gets of conduct's own environment.
func (d *Definition) inherited(withKeys bool) environment {
	e := environment{}
	e.add(sandbox.BaseEnv())
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case d.catalog.isSessionMarker(name):
		case matchesAny(d.Keys, name):
			if withKeys {
				e[name] = value
			}
		case matchesAny(d.PassEnv, name) && !d.catalog.isKeyOfOthers(d, name):
			e[name] = value
		}
	}
	return e
}

// isKeyOfOthers keeps another vendor's key from slipping through a wide pattern. Naming it passes it.
func (c *Catalog) isKeyOfOthers(d *Definition, variable string) bool {
	return !slices.Contains(d.PassEnv, variable) && c.isKey(variable)
}

func (c *Catalog) isKey(variable string) bool {
	return slices.ContainsFunc(c.definitions, func(d *Definition) bool { return matchesAny(d.Keys, variable) })
}

// isolated is the environment of a call that may reach no cloud and leave nothing behind: no key, no proxy,
// and every per-user folder inside home.
func (d *Definition) isolated(home string) environment {
	e := d.inherited(false)
	maps.DeleteFunc(e, func(name, _ string) bool {
		return d.catalog.isKey(name) || matchesAny([]string{"*_API_KEY", "*_PROXY", "XDG_*", "DBUS_*"}, strings.ToUpper(name))
	})
	// A version manager's shim finds its tools under HOME unless it is told where they are.
	for name, folder := range map[string]string{
		"VOLTA_HOME": "~/.volta", "ASDF_DATA_DIR": "~/.asdf", "MISE_DATA_DIR": "~/.local/share/mise", "PYENV_ROOT": "~/.pyenv",
	} {
		if _, err := os.Stat(expand(folder)); err == nil && e[name] == "" {
			e[name] = expand(folder)
		}
	}
	e["HOME"] = home
	for name, folder := range map[string]string{"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"} {
		e["XDG_"+name+"_HOME"] = filepath.Join(home, folder)
	}
	return e
}
