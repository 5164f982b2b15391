package harness

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"conduct/internal/plain"
)

// Errors holds case-insensitive regular expressions. The first four fields classify a failure by the CLI's message.
// Retry and LoginPrompt are matched while the CLI runs, to stop a call that cannot succeed.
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

// classifiedError is a failure whose class is known.
type classifiedError struct {
	failure Failure
	message string
}

func (e *classifiedError) Error() string { return e.message }

// errorResult returns r with the status Error and the class and message of err.
func (l *launch) errorResult(r Result, err *classifiedError) Result {
	r.Status = Error
	r.Failure = err.failure
	r.Message = l.messageLine(err.message)
	if err.failure == Auth && l.LoginHint != "" {
		r.Message += fmt.Sprintf(" (%s)", plain.Line(l.LoginHint))
	}
	if err.failure != Quota {
		r.ResetsAt = time.Time{}
	} else if now := time.Now(); !r.ResetsAt.After(now) { // A time that has passed may be that of an earlier retry.
		r.ResetsAt = cmp.Or(statedReset(err.message, now), r.ResetsAt)
	}
	return r
}

// maxMessageBytes is how much of a message is looked at.
const maxMessageBytes = 8 << 10

// oneLine shortens message to one line that is safe to print.
func oneLine(message string) string {
	return plain.Truncate(message[:min(len(message), maxMessageBytes)], 800)
}

// compiledPatterns caches the *regexp.Regexp of each pattern.
var compiledPatterns sync.Map

func compilePattern(pattern string) *regexp.Regexp {
	re, ok := compiledPatterns.Load(pattern)
	if !ok {
		re, _ = compiledPatterns.LoadOrStore(pattern, regexp.MustCompile("(?im)"+pattern))
	}
	return re.(*regexp.Regexp)
}

// findPattern returns the line of text that the first matching pattern matches. If that pattern has a group named
// "message", it returns only the text of the group.
func findPattern(patterns []string, text string) (match string, found bool) {
	for _, pattern := range patterns {
		re := compilePattern(pattern)
		at := re.FindStringSubmatchIndex(text)
		if at == nil {
			continue
		}
		if group := 2 * re.SubexpIndex("message"); group > 0 && at[group] >= 0 {
			return text[at[group]:at[group+1]], true
		}
		return lineAround(text, at[0]), true
	}
	return "", false
}

func lineAround(text string, at int) string {
	line, _, _ := strings.Cut(text[strings.LastIndexByte(text[:at], '\n')+1:], "\n")
	return line
}

// classify returns the class of a failure, and the line of text that shows it.
func (d *Definition) classify(text string) (Failure, string) {
	if failure, line := d.Errors.classify(text); failure != Other {
		return failure, line
	}
	return d.catalog.classify(text)
}

// These parts of a message say nothing about its class.
const (
	// An address or a path may hold any word, such as "billing", and an id any number.
	addressesAndIDs = `(?:url: )?[\w.:~-]*/[\w.~%-]*/[\w./~%?=&#-]*|(?:cf-ray|request[ _]id): [\w:-]+`
	// An amount may look like an HTTP status.
	amounts = `\b\d+(?:[.,]\d+)+\b|\b(?:limit|used|requested|line) \d[\d,]*|\b\d+ (?:ms|seconds|minutes|hours|tokens)\b`
)

// classify uses the patterns that all harnesses share. It hides the misleading parts of text from them, and keeps the
// position of everything else.
func (c *Catalog) classify(text string) (Failure, string) {
	masked := compilePattern(addressesAndIDs).ReplaceAllStringFunc(text, func(s string) string { return strings.Repeat(" ", len(s)) })
	masked = compilePattern(amounts).ReplaceAllStringFunc(masked, func(s string) string {
		return compilePattern(`\d`).ReplaceAllString(s, "0")
	})
	failure, line := c.errors.classify(masked)
	start := strings.Index(masked, line)
	return failure, text[start : start+len(line)]
}

func (e Errors) classify(text string) (Failure, string) {
	for _, class := range []struct {
		failure  Failure
		patterns []string
	}{{TooLarge, e.TooLarge}, {Auth, e.Auth}, {Quota, e.Quota}, {Transport, e.Transport}} {
		if line, found := findPattern(class.patterns, text); found {
			return class.failure, line
		}
	}
	return Other, ""
}

// errorText returns the last lines of output, without those that would mislead classify. A stack frame has line
// numbers that look like HTTP statuses, and an echo of the prompt may mention any error.
func errorText(output, prompt string) string {
	lines := slices.DeleteFunc(strings.Split(plain.Text(output), "\n"), func(line string) bool {
		bare := strings.TrimSpace(line)
		frame := bare != line && (strings.HasPrefix(bare, "at ") || strings.HasPrefix(bare, `File "`))
		return bare == "" || frame
	})
	lines = slices.DeleteFunc(lines[max(0, len(lines)-40):], func(line string) bool { return promptHasLine(prompt, line) })
	return strings.Join(lines, "\n")
}

// promptHasLine reports whether line is a whole line of the prompt.
func promptHasLine(prompt, line string) bool {
	return strings.HasPrefix(prompt, line+"\n") || strings.Contains(prompt, "\n"+line+"\n")
}

func lastLines(text string, n int) string {
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
