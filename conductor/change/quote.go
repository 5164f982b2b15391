package change

import (
	"path"
	"slices"
	"strings"

	"conduct/conductor/evidence"
	"conduct/internal/lists"
)

// Place is the position of a quote in a Diff.
type Place struct {
	Path string `json:"file"`
	// Line is the line number on the new side. For a removed line, it is the number of the line that follows it there.
	Line    int  `json:"line"`
	Removed bool `json:"-"`
	// ProvesReading is set if the quote proves that the change was read: it contains enough of an added or removed
	// line that it could not have been guessed.
	ProvesReading bool `json:"-"`
	// Distance is the number of lines between the place and the line that was cited.
	Distance int `json:"-"`
}

// HasText reports whether the change adds or removes a line that could be quoted.
func (d *Diff) HasText() bool { return d.longestLine() > 0 }

func (d *Diff) longestLine() (longest int) {
	for _, f := range d.Files {
		for _, l := range f.lines {
			if l.sign != ' ' && len(l.text) > longest {
				longest = max(longest, len(evidence.StripSpace(l.text)))
			}
		}
	}
	return longest
}

// Locate finds a quote among a file's lines in the diff. It ignores white space and the diff's + and - signs. If the quote
// occurs in several places, Locate prefers one that proves that the change was read, and then the nearest to line.
func (d *Diff) Locate(file string, line int, quote string) (best Place, found bool) {
	var quoted []string
	for text := range strings.Lines(quote) {
		if text = evidence.StripSpace(text); text != "" {
			quoted = append(quoted, text)
		}
	}
	if len(quoted) == 0 {
		return Place{}, false
	}
	minWhole := min(minWholeLine, d.longestLine())
	for _, f := range d.Files {
		if !f.hasName(file) {
			continue
		}
		// A quote may come from the diff, the new file or the old one.
		for _, without := range []byte{0, '-', '+'} {
			lines := f.squeezed(without)
			for start := 0; start+len(quoted) <= len(lines); start++ {
				place, ok := f.match(lines[start:], quoted, line, minWhole)
				if ok && (!found || place.betterThan(best)) {
					best, found = place, true
				}
			}
		}
	}
	return best, found
}

// match reports whether each quoted line is a part of the line at the same index in lines, and returns that place.
func (f File) match(lines []line, quoted []string, cited, minWhole int) (Place, bool) {
	place := Place{Path: f.Path, Line: lines[0].number, Removed: lines[0].sign == '-'}
	for i, text := range quoted {
		if lines[i].matchLength(text) < 0 {
			return Place{}, false
		}
		place.ProvesReading = place.ProvesReading || f.provesReading(lines[i], text, cited, minWhole)
	}
	place.Distance = f.distance(lines[0], cited)
	return place, true
}

// distance returns how far a line is from the cited number. A removed line may be cited by its number on either side.
func (f File) distance(l line, cited int) int {
	between := func(a, b int) int { return max(a-b, b-a) }
	nearest := between(l.number, cited)
	if l.sign != '-' {
		return nearest
	}
	shift := 0 // This is the number on the old side minus the number on the new side.
	for _, other := range f.lines {
		if other.sign == '-' && other.number == l.number && evidence.StripSpace(other.text) == l.text {
			nearest = min(nearest, between(other.number+shift, cited))
		}
		switch other.sign {
		case '-':
			shift++
		case '+':
			shift--
		}
	}
	return nearest
}

func (p Place) betterThan(other Place) bool {
	if p.ProvesReading != other.ProvesReading {
		return p.ProvesReading
	}
	if p.Distance != other.Distance {
		return p.Distance < other.Distance
	}
	return other.Removed && !p.Removed
}

// These are the numbers of bytes that a quote of a changed line needs, so that it could not have been guessed.
const (
	// minWholeLine applies to a quote of the whole line.
	minWholeLine = 4
	// minAnyPart applies to any part of the line.
	minAnyPart = 10
	// minUniquePart applies to a part that is in no other line of the file, and is cited with the right line number.
	minUniquePart = 3
)

// provesReading reports whether a quote from l, with the cited line number, proves that l was read.
func (f File) provesReading(l line, quoted string, cited, minWhole int) bool {
	switch n := l.matchLength(quoted); {
	case l.sign == ' ':
		return false
	case n >= minAnyPart || n == len(l.text) && n >= minWhole:
		return true
	case n < minUniquePart || f.distance(l, cited) != 0:
		return false
	}
	matching := lists.Filter(f.squeezed(0), func(other line) bool { return other.matchLength(quoted) >= 0 })
	return len(matching) == 1
}

func (f File) hasName(name string) bool {
	name = path.Clean(name)
	return slices.Contains([]string{f.Path, "a/" + f.Path, "b/" + f.Path}, name) || f.From != "" && (name == f.From || name == "a/"+f.From)
}

// squeezed returns the file's lines with their white space removed. It skips blank lines, and lines with the sign without.
func (f File) squeezed(without byte) []line {
	var lines []line
	for _, l := range f.lines {
		l.text = evidence.StripSpace(l.text)
		if l.text != "" && l.sign != without {
			lines = append(lines, l)
		}
	}
	return lines
}

// matchLength returns how many bytes of l are quoted, or -1 if quoted is not a part of l. The quote may start with l's sign.
func (l line) matchLength(quoted string) int {
	if strings.Contains(l.text, quoted) {
		return len(quoted)
	}
	unsigned := strings.TrimPrefix(quoted, string(l.sign))
	if unsigned == "" || !strings.Contains(l.text, unsigned) {
		return -1
	}
	return len(unsigned)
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
