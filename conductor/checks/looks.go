package checks

import (
	"path"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// LooksAt reports whether a line names a file in a command that only reads, such as `test -f` or `grep`. Quoted text and
// here-documents are read as shell too, because the line may write them to a script.
func LooksAt(line, file string) (found bool) {
	parsed, err := parse(line)
	if err != nil {
		return false
	}
	isFile := func(arg string) bool { return path.Base(arg) == path.Base(file) }
	syntax.Walk(parsed, func(node syntax.Node) bool {
		if call := wordsOf(node); slices.Contains(readingPrograms, program(call)) {
			found = found || slices.ContainsFunc(call[1:], isFile)
		}
		if word, ok := node.(*syntax.Word); ok {
			text := literal(word.Parts)
			found = found || len(text) < len(line) && LooksAt(text, file)
		}
		return true
	})
	return found
}
