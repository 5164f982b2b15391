package main

import (
	_ "embed"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kong"

	"conduct/cmd/conduct/view"
)

// examplesText has a paragraph for each command that is not a protocol: its name, and then its examples.
//
//go:embed examples.txt
var examplesText string

func examplesOf(command string) string {
	for _, entry := range protocols {
		if entry.name() == command {
			return strings.TrimSpace(entry.examples)
		}
	}
	for paragraph := range strings.SplitSeq(examplesText, "\n\n") {
		if name, examples, _ := strings.Cut(paragraph, "\n"); name == command {
			return strings.TrimSpace(examples)
		}
	}
	return ""
}

// printHelp puts the examples last, where they stay on the screen after a long list of flags.
func printHelp(options kong.HelpOptions, parsed *kong.Context) error {
	if err := kong.DefaultHelpPrinter(options, parsed); err != nil {
		return err
	}
	command := parsed.Model.Name
	for node := parsed.Selected(); node != nil && node.Parent != nil; node = node.Parent {
		command = node.Name
	}
	paint := view.PainterFor(parsed.Stdout)
	fmt.Fprintln(parsed.Stdout, "\nExamples:")
	for line := range strings.SplitSeq(examplesOf(command), "\n") {
		style := view.Cyan
		if strings.HasPrefix(line, "#") {
			style = view.Faint
		}
		fmt.Fprintln(parsed.Stdout, " ", paint.Paint(style, line))
	}
	return nil
}

// fullVersion returns the release's version, or else the version that Go derived from the commit.
func fullVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "dev" && strings.HasPrefix(info.Main.Version, "v") {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return version
}
