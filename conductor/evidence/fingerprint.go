package evidence

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"conduct/internal/lists"
)

// Files returns the text of one of a project's files, or "" if there is no such file.
type Files func(path string) string

// Fingerprint identifies the code that some citations are about, so that it can be recognised in a later version.
type Fingerprint []Span

// Span is some adjacent lines of a file, wherever in the file they are.
type Span struct {
	File string `json:"file"`
	// Lines is the number of lines. It is 0 if the span is the whole file, or the absence of the file.
	Lines int    `json:"lines"`
	Hash  string `json:"hash"`
	// Times is how often the file has these lines. Without it, an edit would go unnoticed if an equal line is elsewhere.
	Times int `json:"times"`
}

// NewFingerprint takes the whole lines of the citations that were found in the project. If there are none, it takes the
// whole of each file that a citation names. If none names a file, it takes the whole of the files in fallback.
func NewFingerprint(citations []Citation, files Files, fallback []string) Fingerprint {
	var spans Fingerprint
	var named []string
	for _, c := range citations {
		if c.File == "" || strings.HasPrefix(c.File, CommandPrefix) {
			continue
		}
		named = append(named, c.File)
		if text := files(c.File); c.Found() && text != "" {
			spans = lists.AppendNew(spans, citedSpan(c, splitLines(text)))
		}
	}
	if len(spans) > 0 {
		return spans
	}
	if len(named) == 0 {
		named = fallback
	}
	for _, name := range named {
		spans = lists.AppendNew(spans, wholeFile(name, splitLines(files(name))))
	}
	return spans
}

// Holds reports whether all of the lines are still in their files. They may have moved. An empty fingerprint never holds.
func (f Fingerprint) Holds(files Files) bool {
	return len(f) > 0 && !slices.ContainsFunc(f, func(s Span) bool { return s.count(splitLines(files(s.File))) < max(s.Times, 1) })
}

// Files returns the paths of the spans.
func (f Fingerprint) Files() []string { return lists.Map(f, func(s Span) string { return s.File }) }

// citedSpan returns the lines that hold a quote. For a removed line, that is the line which took its place.
func citedSpan(c Citation, lines []string) Span {
	const maxLines = 200
	rest := lines[min(max(c.Line-1, 0), len(lines)):]
	cited := rest[:min(strings.Count(strings.TrimSpace(c.Quote), "\n")+1, len(rest))]
	// A quote need not have the line breaks of the code.
	quote, seen := StripSpace(c.Quote), ""
	for i, line := range rest[:min(len(rest), maxLines)] {
		seen += StripSpace(line)
		if at := strings.Index(seen, quote); at >= 0 && at < len(StripSpace(rest[0])) {
			cited = rest[:i+1]
			break
		}
	}
	if strings.Join(cited, "") == "" {
		return wholeFile(c.File, lines)
	}
	span := Span{File: c.File, Lines: len(cited), Hash: hashLines(cited)}
	span.Times = span.count(lines)
	return span
}

func wholeFile(name string, lines []string) Span {
	return Span{File: name, Hash: hashLines(lines), Times: 1}
}

// count returns how often a file has the span.
func (s Span) count(lines []string) (times int) {
	size := s.Lines
	if size <= 0 {
		size = len(lines)
	}
	for start := 0; start+size <= len(lines); start++ {
		if hashLines(lines[start:start+size]) == s.Hash {
			times++
		}
	}
	return times
}

// splitLines leaves out what an editor changes by itself: a byte order mark, line ends and space at the end of a line.
func splitLines(text string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		lines = append(lines, strings.TrimRight(line, " \t\r\n"))
	}
	return lines
}

func hashLines(lines []string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}
