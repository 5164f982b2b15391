package report

import (
	"fmt"
	"slices"
	"strings"

	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Summary is the start of a Document, sorted by what a short view may leave out. The journal stores it.
type Summary struct {
	Title string `json:"title"`
	// Heading, Notices, Facts and Text are the first section and all that comes before it. Text is Markdown, and is
	// the only part that may be cut.
	Heading string   `json:"heading"`
	Notices []Notice `json:"notices,omitempty"`
	Facts   []string `json:"facts,omitempty"`
	Text    string   `json:"text"`
	// Others are the headings of the other sections, and Warnings are their warnings.
	Others   []string `json:"others,omitempty"`
	Warnings []Notice `json:"warnings,omitempty"`
}

// Summarize returns the summary of a document that starts with its answer.
func Summarize(d Document) Summary {
	p := splitSections(d)
	s := Summary{Title: d.Title}
	first := p.Opening
	for i, section := range p.Sections {
		if i == 0 {
			s.Heading = string(section.Heading)
			first = append(first, section.Blocks...)
		} else {
			s.Others = append(s.Others, string(section.Heading))
			s.Warnings = append(s.Warnings, section.warnings()...)
		}
	}
	var text Document
	for _, block := range first {
		facts, isFacts := block.(Facts)
		if notice, isNotice := block.(Notice); isNotice {
			s.Notices = lists.AppendNew(s.Notices, notice)
		} else if isFacts && s.Facts == nil {
			s.Facts = lists.Map(facts, func(f Field) string { return f.Name + ": " + plain.Truncate(f.text(), 60) })
		} else {
			text.Add(block)
		}
	}
	s.Text = strings.TrimSpace(string(Markdown(text)))
	return s
}

// warnings returns each different warning of a section once. It names the section, because it will be read outside of it.
func (s section) warnings() []Notice {
	var distinct []Notice
	for _, block := range s.Blocks {
		if notice, ok := block.(Notice); ok && slices.Contains([]Tone{Warning, Bad}, notice.Tone) {
			distinct = lists.AppendNew(distinct, notice)
		}
	}
	return lists.Map(distinct, func(notice Notice) Notice {
		place := string(s.Heading)
		repeats := lists.Filter(s.Blocks, func(b Block) bool { other, _ := b.(Notice); return other == notice })
		if len(repeats) > 1 {
			place += fmt.Sprintf(" (%d times)", len(repeats))
		}
		return Notice{Tone: notice.Tone, Text: place + ": " + notice.Text}
	})
}
