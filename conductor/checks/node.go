package checks

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"conduct/internal/lists"
)

var packageManagers = []string{"npm", "pnpm", "yarn", "bun"}

// nodePackage is a package.json.
type nodePackage struct {
	Scripts        map[string]string
	Workspaces     json.RawMessage
	PackageManager string
	DevEngines     struct{ PackageManager json.RawMessage }
}

func readNodePackage(f folder) nodePackage {
	var manifest nodePackage
	_ = json.Unmarshal([]byte(f.read("package.json")), &manifest) // A field of another type is skipped, and the rest is read.
	return manifest
}

// script returns the name of the package's script of that kind, or "".
func (p nodePackage) script(kind Kind) string {
	for _, name := range scriptNames[kind] {
		if text, ok := p.Scripts[name]; ok && !isPlaceholder(text) {
			return name
		}
	}
	return ""
}

// isPlaceholder recognises the test script that `npm init` writes.
func isPlaceholder(script string) bool { return strings.Contains(script, "Error: no test specified") }

func nodeChecks(f folder, kind Kind) []Check {
	var found []Check
	manifest := readNodePackage(f)
	name := manifest.script(kind)
	if name != "" {
		found = append(found, Check{kind, runScript(packageManager(f), name), "package.json"})
	}
	// A root's script may test only the root. Other kinds are left to it, because a linter usually reads the whole tree.
	if name == "" || kind == Unit && !runsMembers(f, manifest.Scripts[name]) {
		found = append(found, memberChecks(f, kind)...)
	}
	if len(found) > 0 || kind != E2E {
		return found
	}
	if file := f.first("playwright.config.*"); file != "" {
		return []Check{{kind, "npx --no-install playwright test", file}}
	}
	if file := f.first("cypress.config.*", "cypress.json"); file != "" {
		return []Check{{kind, "npx --no-install cypress run", file}}
	}
	return nil
}

func runScript(manager, name string) string {
	if name == "test" && manager != "bun" { // `bun test` is Bun's own runner, and not the script.
		return manager + " test"
	}
	return manager + " run " + name
}

// packageManager returns the manager that the nearest package declares, or that its lock file shows.
func packageManager(f folder) string {
	for _, at := range append([]folder{f}, f.parents()...) {
		manifest := readNodePackage(at)
		declared, _, _ := strings.Cut(manifest.PackageManager, "@")
		if engines := oneOrMany[struct{ Name string }](manifest.DevEngines.PackageManager); len(engines) > 0 {
			declared = cmp.Or(declared, engines[0].Name)
		}
		switch {
		case slices.Contains(packageManagers, declared):
			return declared
		case at.has(".pnp.cjs"):
			return "yarn"
		case at.has("package-lock.json", "npm-shrinkwrap.json"):
			return "npm"
		case at.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
			return "pnpm"
		case at.has("bun.lock", "bun.lockb"):
			return "bun"
		case at.has("yarn.lock"):
			return "yarn"
		}
	}
	return "npm"
}

// runsMembers reports whether a script of a workspace's root runs the scripts of all members, itself or through a task runner.
func runsMembers(f folder, script string) bool {
	reached := inspectIn(f, script)
	return reached.allMembers || slices.ContainsFunc(reached.Calls, func(call []string) bool {
		return hasWord(call, "turbo", "nx", "lerna", "workspaces")
	})
}

// memberChecks returns one check for all members of the workspace at f, since a change in one can break the others.
func memberChecks(f folder, kind Kind) []Check {
	members := workspaceMembers(f)
	if len(members) == 0 {
		return nil
	}
	manager, usual := packageManager(f), scriptNames[kind][0]
	var steps []string
	var source string
	uniform := true
	for _, member := range members {
		manifest := readNodePackage(member)
		name := manifest.script(kind)
		uniform = uniform && (name == "" || name == usual) && !isPlaceholder(manifest.Scripts[usual])
		if name != "" {
			steps = append(steps, "("+inFolder(member.from(f), runScript(manager, name))+")")
			source = cmp.Or(source, path.Join(member.from(f), "package.json"))
		}
	}
	switch {
	case len(steps) == 0:
		return nil
	case uniform && manager == "npm":
		return []Check{{kind, runScript(manager, usual) + " --workspaces --if-present", source}}
	case uniform && manager == "pnpm":
		// One at a time, pnpm passes each package's output on unchanged.
		return []Check{{kind, "pnpm --recursive --no-bail --workspace-concurrency=1 run " + usual, source}}
	}
	return []Check{{kind, strings.Join(steps, " && "), source}}
}

func workspacePatterns(f folder) []string {
	var nested struct{ Packages []string }
	if yaml.Unmarshal([]byte(f.read("pnpm-workspace.yaml")), &nested) == nil && len(nested.Packages) > 0 {
		return nested.Packages
	}
	workspaces := readNodePackage(f).Workspaces
	if json.Unmarshal(workspaces, &nested) == nil {
		return nested.Packages
	}
	return oneOrMany[string](workspaces)
}

func workspaceMembers(f folder) []folder {
	var members []folder
	patterns := workspacePatterns(f)
	for _, pattern := range patterns {
		for _, manifest := range f.glob(path.Join(pattern, "package.json")) {
			members = append(members, f.sub(path.Dir(manifest)))
		}
	}
	return lists.Filter(parentsFirst(members), func(member folder) bool {
		return member.dir != f.dir && !member.isIn([]string{"node_modules"}) && member.isListed(f, patterns)
	})
}

func nodeIncludes(top, member folder) bool { return member.isListed(top, workspacePatterns(top)) }
