package checks

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Script is what a shell line comes to once package scripts, make targets and shell scripts are followed.
// Whatever cannot be followed counts as real work, so Script never accuses a check wrongly; [Run] is the
// second line of defence.
type Script struct {
	// Calls are the commands reached, as words. A word that is not a literal is "$".
	Calls [][]string
	// Recipes is the text of each package script and make target that was followed, by name.
	Recipes map[string]string
	// Entries are the project's files that the line, or one of its recipes, runs as programs.
	Entries []string
	// Masked is set if the line succeeds whatever its work says, as in `jest || true`.
	Masked bool
	// ownShell is set if a shell script that is no test was reached: in a shell project, that is the code.
	ownShell bool
}

var (
	idlePrograms = []string{":", "true", "false", "exit", "return", "echo", "printf", "sleep", "cd", "pwd", "set",
		"export", "unset", "date", "mkdir", "touch", "rm", "trap", "dirname", "shift", "wait"}
	lookingPrograms = []string{"test", "[", "ls", "cat", "stat", "grep", "egrep", "fgrep", "rg", "find", "diff", "cmp",
		"head", "tail", "wc", "file", "readlink", "sed", "cut", "tr", "sort", "git", "which", "sha256sum", "md5sum"}
	interpreters = []string{"python", "node", "ruby", "perl", "php"}
	wrappers     = []string{"env", "exec", "command", "time", "nice", "timeout", "cross-env", "npx"}
)

// Idle reports whether the line does nothing: `true`, `echo ok`, an empty script.
func (s Script) Idle() bool { return s.only(idlePrograms) }

// RunsCode reports whether the line can run the project's code, and does not merely look at files.
func (s Script) RunsCode() bool {
	return s.ownShell || !s.only(slices.Concat(idlePrograms, lookingPrograms))
}

func (s Script) only(programs []string) bool {
	return !slices.ContainsFunc(s.Calls, func(call []string) bool { return !slices.Contains(programs, program(call)) })
}

// Inspect reads line as it would run at the root of project.
func Inspect(project fs.FS, line string) Script {
	in := inspector{project: project, followed: map[string]bool{}, Script: Script{Recipes: map[string]string{}}}
	in.Masked = in.shell(".", line)
	return in.Script
}

type inspector struct {
	Script
	project fs.FS
	// followed holds the shell scripts that were read, and inScript is set while one is.
	followed map[string]bool
	inScript bool
}

// shell records the calls of a shell text, and reports whether its exit code hides theirs.
func (in *inspector) shell(dir, text string) (masked bool) {
	file, err := parse(text)
	if err != nil {
		in.Calls = append(in.Calls, []string{"$"})
		return false
	}
	strict := false // an earlier command can end the text with a failure
	for _, stmt := range file.Stmts {
		last := false
		syntax.Walk(stmt, func(node syntax.Node) bool {
			if isShortCircuit(node) {
				return false
			}
			call := wordsOf(node)
			if len(call) == 0 {
				return true
			}
			if call[0] == "cd" && len(call) == 2 {
				dir = path.Join(dir, call[1])
			}
			strict = strict || slices.Contains([]string{"set", "trap", ".", "source"}, call[0]) || call[0] == "exit" && !succeeds(call)
			last = in.call(dir, call) && node == stmt.Cmd
			return true
		})
		call := wordsOf(stmt.Cmd)
		or, _ := stmt.Cmd.(*syntax.BinaryCmd)
		masked = !strict && (last || succeeds(call) || or != nil && or.Op == syntax.OrStmt && succeeds(wordsOf(or.Y.Cmd)))
		if program(call) == "exit" {
			break
		}
	}
	// A script's first line may turn on errexit.
	first, _, _ := strings.Cut(text, "\n")
	errexit := strings.HasPrefix(first, "#!") && strings.Contains(first, " -")
	return masked && !errexit
}

// isShortCircuit recognises `true || work` and `exit 0 && work`, whose work never runs.
func isShortCircuit(node syntax.Node) bool {
	b, ok := node.(*syntax.BinaryCmd)
	if !ok {
		return false
	}
	left := wordsOf(b.X.Cmd)
	return b.Op == syntax.OrStmt && succeeds(left) || b.Op == syntax.AndStmt && program(left) == "exit"
}

func succeeds(call []string) bool {
	return slices.Contains([]string{":", "true", "echo", "printf"}, program(call)) || slices.Equal(call, []string{"exit", "0"})
}

// call follows one command into the script that it stands for, or else records it.
func (in *inspector) call(dir string, call []string) (masked bool) {
	name, args := program(call), call[1:]
	switch {
	case name == "npm" || name == "yarn" || name == "pnpm":
		if script, ok := in.packageScript(dir, args); ok {
			return in.follow(dir, path.Join(dir, "package.json")+": "+script, packageScripts(in.project, dir)[script])
		}
	case name == "make" && len(args) == 1:
		if file, rules := makeRules(in.project, dir); rules[args[0]] != nil {
			return in.target(dir, file, rules, args[0])
		}
	case isShell(name) && len(args) >= 2 && args[0] == "-c":
		return in.shell(dir, args[1])
	}
	if file, shell := in.entry(dir, call); file != "" {
		if !in.inScript {
			in.Entries = append(in.Entries, file)
		}
		if shell {
			return in.script(dir, file)
		}
	}
	in.Calls = append(in.Calls, call)
	return false
}

// entry gives the project's file that a command runs, if any, and whether that is a shell script.
func (in *inspector) entry(dir string, call []string) (file string, shell bool) {
	name := program(call)
	shell = isShell(name) || name == "." || name == "source"
	operand := slices.IndexFunc(call[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") }) + 1
	switch {
	case operand > 0 && (shell || slices.Contains(interpreters, strings.TrimRight(name, "0123456789."))):
		file, shell = path.Join(dir, call[operand]), shell && operand == 1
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
	in.followed[file], in.inScript = true, true
	in.ownShell = in.ownShell || !IsTest(file)
	return in.shell(dir, readText(in.project, file))
}

func (in *inspector) packageScript(dir string, args []string) (string, bool) {
	if own := slices.Index(args, "--"); own >= 0 {
		args = args[:own]
	}
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return slices.Contains([]string{"run", "run-script", "-s", "--silent", "--if-present"}, arg)
	})
	if len(args) != 1 {
		return "", false
	}
	scripts := packageScripts(in.project, dir)
	if _, ok := scripts[args[0]]; !ok {
		return "", false
	}
	for _, hook := range []string{"pre" + args[0], "post" + args[0]} {
		if text, ok := scripts[hook]; ok {
			in.follow(dir, path.Join(dir, "package.json")+": "+hook, text)
		}
	}
	return args[0], true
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

// enter notes a recipe, and reports false for one already seen, so that scripts that call each other end.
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

func isShellScript(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	if interpreter, ok := strings.CutPrefix(first, "#!"); ok {
		return isShell(program(unwrap(strings.Fields(interpreter))))
	}
	return !strings.Contains(text, "\x00")
}

func parse(text string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(text), "")
}

func program(call []string) string {
	if len(call) == 0 {
		return ""
	}
	return path.Base(call[0])
}

// wordsOf returns a simple command's words, without wrappers such as env. It is nil for any other node.
func wordsOf(node syntax.Node) []string {
	switch node.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd:
		return []string{"test"}
	}
	call, ok := node.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	words := make([]string, len(call.Args))
	for i, word := range call.Args {
		words[i] = literal(word.Parts)
	}
	return unwrap(words)
}

func unwrap(words []string) []string {
	for slices.Contains(wrappers, program(words)) {
		words = words[1:]
		for len(words) > 0 && (strings.IndexAny(words[0], "-0123456789") == 0 || strings.Contains(words[0], "=")) {
			words = words[1:]
		}
	}
	return words
}

func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		value := "$"
		switch part := part.(type) {
		case *syntax.Lit:
			value = part.Value
		case *syntax.SglQuoted:
			value = part.Value
		case *syntax.DblQuoted:
			value = literal(part.Parts)
		}
		if value == "$" {
			return value
		}
		text.WriteString(value)
	}
	return text.String()
}
