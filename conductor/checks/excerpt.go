package checks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Excerpt returns a few lines of the output. It has both ends, because some programs print their error first, and others last.
func (r Result) Excerpt() []string {
	const head, tail = 6, 8
	lines := r.outputLines()
	if len(lines) <= head+tail+1 {
		return lines
	}
	return slices.Concat(lines[:head], []string{fmt.Sprintf("[%d more lines]", len(lines)-head-tail)}, lines[len(lines)-tail:])
}

// WhyNotStarted returns the line of the output that says why a command has the status [CannotStart] or [Broken], or else
// its last line.
func (r Result) WhyNotStarted() string {
	lines := r.outputLines()
	if len(lines) == 0 {
		return fmt.Sprintf("it printed nothing, and exited with %d", r.Code)
	}
	signs := stopSigns()
	for _, sign := range []*regexp.Regexp{signs.missingDependency, signs.missingCommand, signs.unbuiltModule, signs.badCode} {
		if i := slices.IndexFunc(lines, sign.MatchString); i >= 0 {
			return lines[i]
		}
	}
	return lines[len(lines)-1]
}

// outputLines returns the lines that are not blank, without a terminal's control codes.
func (r Result) outputLines() []string {
	return lists.Filter(strings.Split(plain.Text(r.Output), "\n"), func(line string) bool { return strings.TrimSpace(line) != "" })
}
