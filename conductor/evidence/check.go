package evidence

import (
	"os"
	"path/filepath"
	"sort"
	"strings"
	"unicode"
)

const (
	excerptMargin = 3
	excerptLines  = 30
	excerptWidth  = 240
)

// Mark checks citations against the folder dir and sets their Check, Line and Excerpt. An absolute path under dir, or
// under one of otherNames such as the project's own path, is made relative first.
func Mark(citations []*Citation, dir string, otherNames ...string) {
	sources := map[string]*source{}
	for _, c := range citations {
		c.File = relative(c.File, append([]string{dir}, otherNames...))
		if sources[c.File] == nil {
			sources[c.File] = newSource(ReadFile(dir, c.File))
		}
		sources[c.File].mark(c)
	}
}

// ReadFile returns the text of a file under dir, or "" if the path or a link on it leaves dir.
func ReadFile(dir, name string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := root.ReadFile(name)
	return string(data)
}

func relative(file string, roots []string) string {
	if file == "" {
		return ""
	}
	for _, root := range roots {
		if rel, err := filepath.Rel(root, file); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return filepath.Clean(file)
}

// source is a file prepared for searching. compact is its text without white space, and starts holds the offset in
// compact of each line.
type source struct {
	lines   []string
	compact string
	starts  []int
}

func newSource(text string) *source {
	s := &source{lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n")}
	var compact strings.Builder
	for _, line := range s.lines {
		s.starts = append(s.starts, compact.Len())
		compact.WriteString(StripSpace(line))
	}
	s.compact = compact.String()
	return s
}

// StripSpace removes the characters that a quote need not match: white space and byte order marks.
func StripSpace(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '\uFEFF' {
			return -1
		}
		return r
	}, text)
}

// lineAt returns the number, counted from 1, of the line that contains an offset in compact.
func (s *source) lineAt(offset int) int {
	return sort.SearchInts(s.starts, offset+1)
}

func (s *source) mark(c *Citation) {
	c.Check = Unfound
	c.CitedLine = c.Line
	c.Excerpt, c.ExcerptLine = "", 0
	quote := StripSpace(c.Quote)
	at := s.nearest(quote, min(max(c.Line, 1), len(s.lines)))
	if quote == "" || at < 0 {
		return
	}
	first, last := s.lineAt(at), s.lineAt(at+len(quote)-1)
	c.Check = Moved
	if first == c.Line {
		c.Check = Verified
	}
	c.Line = first
	c.ExcerptLine = max(first-excerptMargin, 1)
	var excerpt []string
	for _, line := range s.lines[c.ExcerptLine-1 : min(last+excerptMargin, first+excerptLines, len(s.lines))] {
		excerpt = append(excerpt, strings.ToValidUTF8(strings.TrimRight(line[:min(len(line), excerptWidth)], "\r"), ""))
	}
	c.Excerpt = strings.Join(excerpt, "\n")
}

// nearest returns the offset of the occurrence of quote that starts closest to line, or -1.
func (s *source) nearest(quote string, line int) int {
	start := s.starts[line-1]
	before := strings.LastIndex(s.compact[:min(max(start+len(quote)-1, 0), len(s.compact))], quote)
	after := strings.Index(s.compact[start:], quote)
	if after < 0 || before >= 0 && line-s.lineAt(before) < s.lineAt(start+after)-line {
		return before
	}
	return start + after
}
