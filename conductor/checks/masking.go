package checks

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// exitCodes works out whether a failure can reach a statement's exit code.
type exitCodes struct {
	// masked holds the calls that run a script which always succeeds.
	masked   map[syntax.Node]bool
	pipefail bool
}

// hides reports whether a statement succeeds even when its commands fail.
func (e exitCodes) hides(stmt *syntax.Stmt) bool {
	if stmt.Background || stmt.Negated {
		return stmt.Background
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.Subshell:
		return e.allHide(cmd.Stmts)
	case *syntax.Block:
		return e.allHide(cmd.Stmts)
	case *syntax.IfClause:
		for ; cmd != nil; cmd = cmd.Else {
			if !e.allHide(cmd.Then) {
				return false
			}
		}
		return true
	case *syntax.BinaryCmd:
		switch cmd.Op {
		case syntax.OrStmt:
			return e.hides(cmd.Y)
		case syntax.AndStmt:
			return (e.hides(cmd.X) || program(wordsOf(cmd.X.Cmd)) == "cd") && e.hides(cmd.Y)
		default:
			return !e.pipefail && slices.Contains([]string{"tee", "cat", "head", "tail", "wc", "sort", "true"}, program(wordsOf(cmd.Y.Cmd)))
		}
	}
	return e.masked[stmt.Cmd] || succeeds(wordsOf(stmt.Cmd))
}

func (e exitCodes) allHide(stmts []*syntax.Stmt) bool {
	return !slices.ContainsFunc(stmts, func(stmt *syntax.Stmt) bool { return !e.hides(stmt) })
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

var inertLine = sync.OnceValue(func() *regexp.Regexp {
	const (
		text      = `("[^"]*"|'[^']*')?`
		statement = `(pass|0|import sys|(print|puts|console\.log)[( ]` + text + `\)?|(sys\.|process\.)?exit\(0?\))`
	)
	return regexp.MustCompile(`^(` + statement + `\s*;?\s*)*((#|//).*)?$`)
})

// isInert reports whether a program for an interpreter does nothing but print fixed text and exit with success.
func isInert(code string) bool {
	for line := range strings.Lines(code) {
		if !inertLine().MatchString(strings.TrimSpace(line)) {
			return false
		}
	}
	return true
}
