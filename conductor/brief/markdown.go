package brief

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	mdtext "github.com/yuin/goldmark/text"
)

func eachNode(source []byte, visit func(ast.Node)) {
	_ = ast.Walk(goldmark.DefaultParser().Parse(mdtext.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			visit(node)
		}
		return ast.WalkContinue, nil
	})
}

// HasExample reports whether a text shows code or output: in a block, or as a session that was pasted without one.
func HasExample(text string) bool {
	source := []byte(text)
	found := regexp.MustCompile(`(?m)^(> )?[ \t]*(>>>? ?\w|In \[\d+]: |\$ \w|Traceback \(most recent|at .*:\d+(:\d+)?\)?$)`).Match(source)
	eachNode(source, func(node ast.Node) {
		isCode := node.Kind() == ast.KindFencedCodeBlock || node.Kind() == ast.KindCodeBlock
		found = found || isCode && strings.TrimSpace(string(node.Lines().Value(source))) != ""
	})
	return found
}

// Unquote removes one level of quoting, such as that of an issue's posts.
func Unquote(text string) string { return regexp.MustCompile(`(?m)^>( |$)`).ReplaceAllString(text, "") }

// withoutHidden removes what the seats would read although the user cannot see it on the page: HTML comments outside
// code, and Unicode's invisible tag characters.
func withoutHidden(text string) string {
	var html []mdtext.Segment
	span := func(lines *mdtext.Segments) mdtext.Segment {
		return mdtext.NewSegment(lines.At(0).Start, lines.At(lines.Len()-1).Stop)
	}
	eachNode([]byte(text), func(node ast.Node) {
		switch node := node.(type) {
		case *ast.RawHTML:
			html = append(html, span(node.Segments))
		case *ast.HTMLBlock:
			block := span(node.Lines())
			if node.HasClosure() {
				block.Stop = node.ClosureLine.Stop
			}
			html = append(html, block)
		}
	})
	comment := regexp.MustCompile(`(?s)<!--.*?(-->|$)`)
	for _, part := range slices.Backward(html) {
		text = text[:part.Start] + comment.ReplaceAllString(text[part.Start:part.Stop], "") + text[part.Stop:]
	}
	return regexp.MustCompile(`[\x{E0000}-\x{E007F}]`).ReplaceAllString(text, "")
}
