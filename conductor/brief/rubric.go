package brief

import (
	"regexp"
	"slices"
	"strings"

	"conduct/internal/fault"
	"conduct/internal/plain"
	"conduct/internal/textfile"
)

// Rubric reads criteria from a file: the items of its Markdown list if it has one, or else its lines.
// Headings, front matter and repeats are not criteria.
func Rubric(path string) ([]string, error) {
	data, err := textfile.ReadBytes(path, DefaultMaxProblem)
	if err != nil {
		return nil, err
	}
	return ParseRubric(path, data)
}

// ParseRubric is [Rubric] for another version of the file at path.
func ParseRubric(path string, data []byte) ([]string, error) {
	text, err := decode(path, data)
	if err != nil {
		return nil, err
	}
	r := newReader(Source{Project: "."})
	if err := r.applyVisibility(path, text, false); err != nil {
		return nil, err
	}
	if err := r.inherit(path); err != nil {
		return nil, err
	}
	if r.brief.Restricted {
		return nil, fault.Usage("%s is restricted, so it cannot be a rubric", path).
			Hint("put the criteria in a file of their own, and pass this one with --attach")
	}
	if doc := splitFrontMatter(text); doc.keys != nil {
		text = doc.body
	}
	var criteria []string
	for _, c := range criteriaIn(text) {
		c = plain.Line(c)
		if c != "" && !slices.ContainsFunc(criteria, func(seen string) bool { return strings.EqualFold(seen, c) }) {
			criteria = append(criteria, c)
		}
	}
	if len(criteria) == 0 {
		return nil, fault.Usage("the rubric %s is empty: it has no criteria", path).Hint("write one criterion a line, or a Markdown list")
	}
	return criteria, nil
}

func criteriaIn(text string) []string {
	bullet := regexp.MustCompile(`^(\s*)([-*+•]|\d+[.)])(\s+|$)(\[[ xX]\]\s+)?`)
	var (
		lines, items []string
		indent       int
		inItem       bool
	)
	commentOrTitle := regexp.MustCompile(`(?s:<!--.*?-->)|(?m:^.+\n={3,}[ \t]*$)`)
	for line := range strings.Lines(commentOrTitle.ReplaceAllString(plainSpaces(plain.Text(text)), "")) {
		m := bullet.FindStringSubmatch(line)
		level, _, _ := headingOf(line, "")
		switch {
		case level > 0 || strings.Trim(line, " \t\n-=*") == "":
			inItem = false
		case m != nil && (len(items) == 0 || len(m[1]) < indent+2):
			items = append(items, line[len(m[0]):])
			indent = len(m[1])
			inItem = true
		case len(items) > 0 && (inItem || m != nil):
			items[len(items)-1] += " " + line // This is a wrapped line, or a nested item.
		default:
			lines = append(lines, line)
		}
	}
	if len(items) > 0 {
		return items
	}
	return lines
}
