package reach

import (
	"regexp"
	"strings"
)

// javaThrow is a last member for a class. The semicolon ends the constants of an enum, and is an empty member elsewhere.
const javaThrow = `; static { if (java.lang.Boolean.TRUE) ` +
	`throw new java.lang.Error("conduct made this file " + "fail when it is loaded"); } `

var (
	javaCommentOrLiteral = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`)
	// javaType matches the text before a brace if it declares a type. The groups are its modifiers and its kind.
	javaType = regexp.MustCompile(`(?s)^(.*[^.\w]|)(class|enum|record|interface)\s+\w+\s*([<(]|extends\s|implements\s|permits\s|$)`)
	// javaMethod matches the text before a brace if it declares a method or a constructor.
	javaMethod = regexp.MustCompile(`\)\s*(throws\s[^()]*)?$`)
)

// throwingJava returns source in which each class throws when it is initialised. It still compiles, so the tests run.
//
// ok is false if the tests could use the file without initialising any of those classes. That is so for an interface, and for
// a class without a method, since the compiler copies constants to where they are used.
func throwingJava(source string) (text string, ok bool) {
	type block struct {
		start              int
		isType, canThrow   bool
		isMethodOfThrowing bool
	}
	code := javaCommentOrLiteral.ReplaceAllStringFunc(source, func(s string) string { return strings.Repeat(" ", len(s)) })
	var out strings.Builder
	var open []block
	headStart := 0
	for i := range len(code) {
		switch code[i] {
		case '{':
			head := code[headStart:i]
			b := block{start: i + 1}
			if match := javaType.FindStringSubmatch(head); match != nil {
				isInner := len(open) > 0 && match[2] == "class" && !strings.Contains(match[1], "static")
				if len(open) == 0 && match[2] == "interface" {
					return "", false
				}
				b.isType = true
				// Before Java 16, an inner or a local class may have no static block.
				b.canThrow = match[2] != "interface" && !isInner && (len(open) == 0 || open[len(open)-1].canThrow)
			}
			b.isMethodOfThrowing = !b.isType && len(open) > 0 && open[len(open)-1].canThrow && javaMethod.MatchString(head)
			open = append(open, b)
		case '}':
			if len(open) == 0 {
				return "", false
			}
			b := open[len(open)-1]
			open = open[:len(open)-1]
			if b.canThrow {
				out.WriteString(javaThrow)
			}
			ok = ok || b.isMethodOfThrowing && strings.TrimSpace(code[b.start:i]) != ""
		}
		if strings.IndexByte("{};", code[i]) >= 0 {
			headStart = i + 1
		}
		out.WriteByte(source[i])
	}
	return out.String(), ok
}
