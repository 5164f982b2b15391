package change

import (
	"path"
	"slices"
	"strings"

	"conduct/conductor/evidence"
)

// Place is where a quote stands in a Diff.
type Place struct {
	Path string `json:"file"`
	// Line is on the new side. For a removed line, it is where the gap is.
	Line    int  `json:"line"`
	Removed bool `json:"-"`
	// Telling is whether the quote shows that the change was read: it holds enough of an added or removed
	// line that it could not have been guessed.
	Telling bool `json:"-"`
}

// HasText reports whether the change adds or removes a line that could be quoted.
func (d *Diff) HasText() bool { return d.longestLine() > 0 }

func (d *Diff) longestLine() (longest int) {
	for _, f := range d.Files {
		for _, l := range f.lines {
			if l.sign != ' ' && len(l.text) > longest {
				longest = max(longest, len(evidence.Squeeze(l.text)))
			}
		}
	}
	return longest
}

// Locate finds a quote among a file's lines of the diff, ignoring white space and the diff's own signs. Of
// several places, it prefers a telling one, and then the nearest to line.
func (d *Diff) Locate(file string, line int, quote string) (best Place, found bool) {
	var quoted []string
	for text := range strings.Lines(quote) {
		if text = evidence.Squeeze(text); text != "" {
			quoted = append(quoted, text)
		}
	}
	if len(quoted) == 0 {
		return Place{}, false
	}
	whole := min(enoughWhole, d.longestLine())
	distance := func(p Place) int { return max(p.Line-line, line-p.Line) }
	for _, f := range d.Files {
		if !f.isCalled(file) {
			continue
		}
		// A quote may come from the diff, the new file or the old one.
		for _, without := range []byte{0, '-', '+'} {
			lines := f.squeezed(without)
			for start := 0; start+len(quoted) <= len(lines); start++ {
				place, ok := Place{Path: f.Path, Line: lines[start].number, Removed: lines[start].sign == '-'}, true
				for i := 0; ok && i < len(quoted); i++ {
					l := lines[start+i]
					ok = l.holds(quoted[i]) >= 0
					place.Telling = place.Telling || ok && f.tells(l, quoted[i], line, whole)
				}
				if ok && (!found || place.Telling && !best.Telling || place.Telling == best.Telling && distance(place) < distance(best)) {
					best, found = place, true
				}
			}
		}
	}
	return best, found
}

// How many bytes of a changed line could not have been guessed: as the whole line, as any part of it, and as
// the part that sets it apart from the file's other lines, given with its number.
const enoughWhole, enoughPart, enoughExact = 4, 10, 3

// tells reports whether a quote that l holds, cited at a line number, shows that l was read.
func (f File) tells(l line, quoted string, cited, whole int) bool {
	switch n := l.holds(quoted); {
	case l.sign == ' ':
		return false
	case n >= enoughPart || n == len(l.text) && n >= whole:
		return true
	case n < enoughExact || l.number != cited:
		return false
	}
	return len(slices.DeleteFunc(f.squeezed(0), func(other line) bool { return other.holds(quoted) < 0 })) == 1
}

func (f File) isCalled(name string) bool {
	name = path.Clean(name)
	return slices.Contains([]string{f.Path, "a/" + f.Path, "b/" + f.Path}, name) || f.From != "" && (name == f.From || name == "a/"+f.From)
}

// squeezed returns the lines that are not blank, without white space, leaving out those with one sign.
func (f File) squeezed(without byte) []line {
	var lines []line
	for _, l := range f.lines {
		if l.text = evidence.Squeeze(l.text); l.text != "" && l.sign != without {
			lines = append(lines, l)
		}
	}
	return lines
}

// holds returns how many bytes of the line a quoted line gives, or -1 if it is not a part of it.
func (l line) holds(quoted string) int {
	if !strings.Contains(l.text, quoted) {
		if quoted = strings.TrimPrefix(quoted, string(l.sign)); quoted == "" || !strings.Contains(l.text, quoted) {
			return -1
		}
	}
	return len(quoted)
}

// FirstLine returns the first changed line of the change, for a finding that names no place of its own.
func (d *Diff) FirstLine() Place {
	for _, f := range d.Files {
		for _, l := range f.lines {
			if l.sign != ' ' && f.Status != "deleted" {
				return Place{Path: f.Path, Line: l.number}
			}
		}
	}
	if len(d.Files) > 0 {
		return Place{Path: d.Files[0].Path, Line: 1}
	}
	return Place{}
}
