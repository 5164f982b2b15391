package checks

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Script describes what a shell line runs, after following package scripts, make targets and shell scripts.
// A command that cannot be followed counts as real work, so a working check is never reported as useless. [Run] can
// still find that out from the check's results.
type Script struct {
	// Calls are the commands reached, as words. A word that is not a literal is "$".
	Calls [][]string
	// Recipes is the text of each package script and make target that was followed, by name.
	Recipes map[string]string
	// Entries are the project's files that the line, or one of its recipes, runs as programs.
	Entries []string
	// Packages are the folders below the root whose package scripts were followed.
	Packages []string
	// Masked is set if the line succeeds even when its commands fail, as in `jest || true`.
	Masked bool
	// ownScript is set if a script that is not a test was read. However little it does, it may be the project's code.
	ownScript bool
	// allMembers is set if a script is run in every member of a workspace.
	allMembers bool
}

var (
	idlePrograms = []string{":", "true", "false", "exit", "return", "echo", "printf", "sleep", "cd", "pwd", "set",
		"export", "unset", "date", "mkdir", "touch", "rm", "trap", "dirname", "shift", "wait"}
	readingPrograms = []string{"test", "[", "ls", "cat", "stat", "grep", "egrep", "fgrep", "rg", "find", "diff", "cmp",
		"head", "tail", "wc", "file", "readlink", "sed", "cut", "tr", "sort", "git", "which", "sha256sum", "md5sum"}
	wrappers = []string{"env", "exec", "command", "time", "nice", "timeout", "cross-env", "npx"}
)

// Idle reports whether the line does nothing: `true`, `echo ok`, an empty script.
func (s Script) Idle() bool { return s.only(idlePrograms) }

// RunsCode reports whether the line can run the project's code, and does not only read files.
func (s Script) RunsCode() bool {
	return s.ownScript || !s.only(slices.Concat(idlePrograms, readingPrograms))
}

func (s Script) only(programs []string) bool {
	return !slices.ContainsFunc(s.Calls, func(call []string) bool { return !slices.Contains(programs, program(call)) })
}

// Inspect reads line as it would run at the root of project.
func Inspect(project fs.FS, line string) Script { return inspectIn(folder{project, "."}, line) }

func inspectIn(f folder, line string) Script {
	in := inspector{project: f.project, followed: map[string]bool{}, Script: Script{Recipes: map[string]string{}}}
	in.Masked = in.shell(f.dir, line)
	return in.Script
}

type inspector struct {
	Script
	project fs.FS
	// followed holds the shell scripts that were read, and inScript is set while one is.
	followed map[string]bool
	inScript bool
	// pipefail is set once any text that was read mentions it.
	pipefail bool
}

// shell records the calls of a shell text, and reports whether the text succeeds even when they fail.
func (in *inspector) shell(dir, text string) (masked bool) {
	file, err := parse(text)
	if err != nil {
		in.Calls = append(in.Calls, []string{"$"})
		return false
	}
	in.pipefail = in.pipefail || strings.Contains(text, "pipefail")
	// With errexit any statement's failure counts, and without it only the last one's, unless the text can exit by itself.
	first, _, _ := strings.Cut(text, "\n")
	errexit := strings.HasPrefix(first, "#!") && strings.Contains(first, " -")
	exits := false
	allMasked := true
	codes := exitCodes{masked: map[syntax.Node]bool{}, pipefail: in.pipefail}
	for _, stmt := range file.Stmts {
		works := false
		var visit func(syntax.Node) bool
		visit = func(node syntax.Node) bool {
			if isShortCircuit(node) {
				return false
			}
			if subshell, ok := node.(*syntax.Subshell); ok {
				defer func(was string) { dir = was }(dir)
				for _, inner := range subshell.Stmts {
					syntax.Walk(inner, visit)
				}
				return false
			}
			call := wordsOf(node)
			if len(call) == 0 {
				return true
			}
			if call[0] == "cd" && len(call) == 2 {
				dir = path.Join(dir, call[1])
			}
			errexit = errexit || call[0] == "set"
			exits = exits || canExit(call)
			works = works || !slices.Contains(idlePrograms, program(call))
			codes.masked[node] = in.call(dir, call)
			return true
		}
		syntax.Walk(stmt, visit)
		masked = codes.hides(stmt)
		allMasked = allMasked && (masked || !works)
		if program(wordsOf(stmt.Cmd)) == "exit" {
			break
		}
	}
	return masked && !exits && (allMasked || !errexit)
}

// canExit reports whether a command can end its script with a failure.
func canExit(call []string) bool {
	return slices.Contains([]string{"trap", ".", "source"}, call[0]) || call[0] == "exit" && !succeeds(call)
}

// call follows a command into the script that it runs. If there is none, it records the command in Calls.
func (in *inspector) call(dir string, call []string) (masked bool) {
	name, args := program(call), call[1:]
	switch {
	case slices.Contains(packageManagers, name) && !slices.Equal(call, []string{"bun", "test"}):
		if masked, followed := in.packageScript(folder{in.project, dir}, args); followed {
			return masked
		}
	case name == "composer":
		script := scriptName(args)
		if text, ok := composerScripts(folder{in.project, dir})[script]; ok {
			return in.follow(dir, path.Join(dir, "composer.json")+": "+script, text)
		}
	case name == "make" && len(args) == 1:
		if file, rules := makeRules(in.project, dir); rules[args[0]] != nil {
			in.pipefail = in.pipefail || strings.Contains(readText(in.project, file), "pipefail")
			return in.target(dir, file, rules, args[0])
		}
	case isShell(name) && len(args) >= 2 && args[0] == "-c":
		return in.shell(dir, args[1])
	case isInterpreter(name) && len(args) == 2 && slices.Contains([]string{"-c", "-e", "--eval"}, args[0]) && isInert(args[1]):
		return true
	}
	if file, shell := in.entry(dir, call); file != "" {
		if !in.inScript {
			in.Entries = append(in.Entries, file)
		}
		if shell && !isBuildWrapper(name) {
			// A shell that was given options may stop at the first failure.
			return in.script(dir, file) && (!isShell(name) || !strings.HasPrefix(args[0], "-"))
		}
		if !shell && (len(args) == 0 || !strings.HasPrefix(args[0], "-")) && isInert(readText(in.project, file)) {
			in.ownScript = in.ownScript || !IsTest(file)
			return true
		}
	}
	in.Calls = append(in.Calls, call)
	return false
}

// entry returns the project's file that a command runs, if any, and whether that is a shell script.
func (in *inspector) entry(dir string, call []string) (file string, shell bool) {
	name := program(call)
	shell = isShell(name) || name == "." || name == "source"
	operand := slices.IndexFunc(call[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") }) + 1
	switch {
	case operand > 0 && (shell || isInterpreter(name)):
		file = path.Join(dir, call[operand])
		shell = shell && strings.Trim(strings.Join(call[1:operand], ""), "-euvx") == ""
	case strings.Contains(call[0], "/"):
		file = path.Join(dir, call[0])
		shell = isShellScript(readText(in.project, file))
	}
	if !in.isFile(file) {
		return "", false
	}
	return file, shell
}

func (in *inspector) script(dir, file string) (masked bool) {
	if in.followed[file] {
		return false
	}
	defer func(was bool) { in.inScript = was }(in.inScript)
	in.followed[file] = true
	in.inScript = true
	in.ownScript = in.ownScript || !IsTest(file)
	return in.shell(dir, readText(in.project, file))
}

func (in *inspector) target(dir, file string, rules map[string]*rule, name string) (masked bool) {
	r := rules[name]
	if r == nil {
		in.Calls = append(in.Calls, []string{"make", name})
		return false
	}
	if !in.enter(file+": "+name, strings.Join(slices.Concat(r.needs, r.recipe), "\n")) {
		return false
	}
	masked = true
	for _, need := range r.needs {
		masked = in.target(dir, file, rules, need) && masked
	}
	for _, line := range r.recipe {
		masked = in.shell(dir, shellOf(line)) && masked
	}
	return masked
}

func (in *inspector) follow(dir, name, text string) (masked bool) {
	return in.enter(name, text) && in.shell(dir, text)
}

// enter records a recipe, and reports whether it is new. This stops the recursion when scripts call each other.
func (in *inspector) enter(name, text string) bool {
	_, seen := in.Recipes[name]
	in.Recipes[name] = text
	return !seen
}

func (in *inspector) isFile(name string) bool {
	info, err := fs.Lstat(in.project, name)
	return err == nil && info.Mode().IsRegular()
}

func isShell(name string) bool { return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, name) }

func isInterpreter(name string) bool {
	return slices.Contains([]string{"python", "node", "ruby", "perl", "php"}, strings.TrimRight(name, "0123456789."))
}

func isShellScript(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	if interpreter, ok := strings.CutPrefix(first, "#!"); ok {
		return isShell(program(unwrap(strings.Fields(interpreter))))
	}
	return !strings.Contains(text, "\x00")
}

// isBuildWrapper reports whether a script only stands for a build tool, so that it is taken as that tool and not read.
func isBuildWrapper(name string) bool { return name == "mvnw" || name == "gradlew" }
