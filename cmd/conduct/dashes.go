package main

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// keepDashes rewrites the two kinds of argument that start with a dash and that kong would misread as flags:
// the value of a flag that takes a list, and a problem of several lines, such as a bug file with its front matter.
func keepDashes(model *kong.Application, args []string) []string {
	listFlags := map[string]bool{}
	_ = kong.Visit(model.Node, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok && flag.IsSlice() && flag.Tag.Sep < 0 {
			listFlags["--"+flag.Name] = true
		}
		return next(nil)
	})
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, _, _ := strings.Cut(args[i], "=")
		switch {
		case listFlags[args[i]] && i+1 < len(args) && strings.HasPrefix(args[i+1], "-"):
			args = slices.Replace(args, i, i+2, args[i]+"="+args[i+1])
		case strings.HasPrefix(name, "-") && strings.ContainsAny(name, "\r\n"):
			args[i] = "\n" + args[i] // A blank first line does not change the text.
		}
	}
	return args
}
