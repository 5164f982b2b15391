package harness

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"conduct/internal/plain"
)

// Errors are regular expressions, in which letter case does not count. The first four class a failure by
// the CLI's message. Retry and LoginPrompt are looked for while the CLI runs, to end a call that cannot succeed.
type Errors struct {
	TooLarge  []string `toml:"too_large"`
	Auth      []string `toml:"auth"`
	Quota     []string `toml:"quota"`
	Transport []string `toml:"transport"`
	// Retry matches a line of stderr by which the CLI says that a request failed and it will try again.
	Retry []string `toml:"retry"`
	// LoginPrompt matches what the CLI prints before it waits for a person to log in.
	LoginPrompt []string `toml:"login_prompt"`
	// Sandbox matches what the definition's SandboxCheck prints when the CLI's own sandbox cannot start.
	Sandbox []string `toml:"sandbox"`
}

var compiled sync.Map

// findPattern returns the line that matches, or the part of it in a group named "message".
func findPattern(patterns []string, text string) (match string, found bool) {
	for _, pattern := range patterns {
		re, ok := compiled.Load(pattern)
		if !ok {
			re, _ = compiled.LoadOrStore(pattern, regexp.MustCompile("(?im)"+pattern))
		}
		if at := re.(*regexp.Regexp).FindStringSubmatchIndex(text); at != nil {
			if group := 2 * re.(*regexp.Regexp).SubexpIndex("message"); group > 0 && at[group] >= 0 {
				return text[at[group]:at[group+1]], true
			}
			return lineAround(text, at[0]), true
		}
	}
	return "", false
}

func lineAround(text string, at int) string {
	line, _, _ := strings.Cut(text[strings.LastIndexByte(text[:at], '\n')+1:], "\n")
	return line
}

// classify returns the class of a failure, and the line of text that shows it.
func (d *Definition) classify(text string) (Failure, string) {
	for _, e := range []Errors{d.Errors, d.catalog.errors} {
		for _, class := range []struct {
			failure  Failure
			patterns []string
		}{{TooLarge, e.TooLarge}, {Auth, e.Auth}, {Quota, e.Quota}, {Transport, e.Transport}} {
			if line, found := findPattern(class.patterns, text); found {
				return class.failure, line
			}
		}
	}
	return Other, ""
}

// complaint is the end of an output without the lines that would mislead classify: a stack frame has line
// numbers that look like HTTP statuses, and an echo of the prompt may speak of any error at all.
func complaint(output, prompt string) string {
	lines := slices.DeleteFunc(strings.Split(plain.Text(output), "\n"), func(line string) bool {
		bare := strings.TrimSpace(line)
		frame := bare != line && (strings.HasPrefix(bare, "at ") || strings.HasPrefix(bare, `File "`))
		return bare == "" || frame
	})
	lines = slices.DeleteFunc(lines[max(0, len(lines)-40):], func(line string) bool { return quotes(prompt, line) })
	return strings.Join(lines, "\n")
}

// quotes reports whether line is a whole line of the prompt.
func quotes(prompt, line string) bool {
	return strings.HasPrefix(prompt, line+"\n") || strings.Contains(prompt, "\n"+line+"\n")
}

func lastLines(text string, n int) string {
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
