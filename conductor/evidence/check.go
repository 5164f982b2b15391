package evidence

import (
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"unicode"
)

const (
	excerptMargin = 3
	excerptLines  = 30
	excerptWidth  = 240
)

// Sources are what an answer may cite.
type Sources struct {
	// Dir is the copy. An absolute path under it, or under one of OtherNames such as the project's own path, is made relative.
	Dir        string
	OtherNames []string
	// Dependency returns the text of a file that Dir lacks, and whether that path is in a folder of dependencies. It may be nil.
	Dependency func(name string) (text string, ok bool)
	Commands   []Command
}

// Mark checks citations, and sets their Check, Line, Excerpt and Command.
func (s Sources) Mark(citations []*Citation) {
	files := map[string]*source{}
	for _, c := range citations {
		*c = Citation{File: c.File, Line: c.Line, Quote: c.Quote, Note: c.Note, CitedLine: c.Line, Check: Unfound}
		// A seat may copy the whole line "[command:ID exit N]".
		if name := strings.Trim(c.File, "[] \t\r\n"); strings.HasPrefix(name, CommandPrefix) {
			c.File, _, _ = strings.Cut(name, " exit ")
			s.markCommand(c)
			continue
		}
		c.File = relative(c.File, append([]string{s.Dir}, s.OtherNames...))
		if _, opened := files[c.File]; !opened {
			files[c.File] = s.open(c.File)
		}
		if file := files[c.File]; file != nil {
			file.mark(c)
		} else {
			c.Check = Outside
		}
	}
}

// open returns nil for a path that conduct cannot check.
func (s Sources) open(name string) *source {
	text := ReadFile(s.Dir, name)
	if text == "" && s.Dependency != nil {
		if text, ok := s.Dependency(name); ok {
			return newSource(text)
		}
	}
	if name != "" && (!filepath.IsLocal(name) || strings.HasPrefix(name, "~/")) {
		return nil
	}
	return newSource(text)
}

// markCommand accepts 0 as the line, because a seat sees the output without line numbers.
func (s Sources) markCommand(c *Citation) {
	i := slices.IndexFunc(s.Commands, func(command Command) bool { return command.Name() == c.File })
	if i < 0 {
		return
	}
	c.Command = new(s.Commands[i].WithoutOutput())
	newSource(s.Commands[i].Transcript()).mark(c)
	if c.Check == Moved && c.CitedLine == 0 {
		c.Check = Verified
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

// mark changes c only if its quote is found.
func (s *source) mark(c *Citation) {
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
