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

// fill adds a definition's variables. An empty value removes the variable, so that an override can undo a built-in
// one.
func (e environment) fill(variables map[string]string, placeholders *strings.Replacer) {
	for name, value := range variables {
		if value == "" {
			delete(e, name)
		} else {
			e[name] = placeholders.Replace(value)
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

// inheritedEnv returns the part of conduct's own environment that the harness is given.
func (d *Definition) inheritedEnv(withKeys bool) environment {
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

// isKeyOfOthers reports whether variable is some harness's API key that d's pass_env does not name exactly. This stops
// a wildcard in pass_env from passing another vendor's key.
func (c *Catalog) isKeyOfOthers(d *Definition, variable string) bool {
	return !slices.Contains(d.PassEnv, variable) && c.isKey(variable)
}

func (c *Catalog) isKey(variable string) bool {
	return slices.ContainsFunc(c.definitions, func(d *Definition) bool { return matchesAny(d.Keys, variable) })
}

// isolatedEnv returns the environment of a call that must not reach a cloud or leave files behind. It has no key and
// no proxy, and every per-user folder is inside home.
func (d *Definition) isolatedEnv(home string) environment {
	e := d.inheritedEnv(false)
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
