package checks

import (
	"path"
	"slices"
	"strings"

	"conduct/internal/lists"
)

var allMembersFlags = []string{"--workspaces", "-ws", "--recursive", "-r"}

// scriptName returns the script that a package manager's arguments run, or "" if they do anything else.
func scriptName(args []string) string {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	neutral := []string{"run", "run-script", "-s", "--silent", "--if-present", "--no-bail", "--workspace-concurrency"}
	args = lists.Filter(args, func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return !slices.Contains(neutral, flag) && !slices.Contains(allMembersFlags, flag)
	})
	if len(args) != 1 {
		return ""
	}
	return args[0]
}

// packageScript follows the script that args name, in f or in each member of its workspace.
func (in *inspector) packageScript(f folder, args []string) (masked, followed bool) {
	packages := []folder{f}
	if slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(allMembersFlags, arg) }) {
		packages = workspaceMembers(f)
		in.allMembers = true
	}
	name := scriptName(args)
	masked = true
	for _, p := range packages {
		scripts := readNodePackage(p).Scripts
		if _, ok := scripts[name]; !ok {
			continue
		}
		followed = true
		if p.dir != "." {
			in.Packages = lists.AppendNew(in.Packages, p.dir)
		}
		prefix := path.Join(p.dir, "package.json") + ": "
		for _, hook := range []string{"pre" + name, "post" + name} {
			if text, ok := scripts[hook]; ok {
				in.follow(p.dir, prefix+hook, text)
			}
		}
		masked = in.follow(p.dir, prefix+name, scripts[name]) && masked
	}
	return masked, followed
}
