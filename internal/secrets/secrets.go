// Package secrets removes the values of known variables from text, before that text is journalled or shown.
//
// Programs rarely print a value as it is. They quote it, escape it, wrap it over lines or cut it short. So only letters
// and digits are compared, and a fragment is enough.
package secrets

import (
	"slices"
	"strings"
)

const (
	// minLength is the length of the shortest secret. A shorter value, such as "1" or "true", is a setting.
	minLength = 8
	// These are the numbers of letters and digits from which a fragment is removed. A plain word needs more, because it
	// may be in the text by chance. The start or the end of a secret needs fewer if it stands next to an ellipsis.
	minFragment, minWord, minCut = 8, 12, 4
)

// Known is a set of secrets. The zero value is empty.
type Known struct {
	// forms are the ways to write each secret.
	forms []form
	// fragments maps each short run of a form's letters and digits to the name of its variable.
	fragments map[string]string
}

type form struct{ name, text, letters string }

// New returns the secrets in variables, which are NAME=value entries.
func New(variables []string) Known {
	k := Known{fragments: map[string]string{}}
	for _, variable := range slices.Sorted(slices.Values(variables)) {
		name, value, _ := strings.Cut(variable, "=")
		if len(value) < minLength {
			continue
		}
		for _, text := range formsOf(value) {
			letters, _ := lettersOf(text)
			k.forms = append(k.forms, form{name, text, letters})
			k.addFragments(name, letters)
		}
	}
	return k
}

func (k Known) addFragments(name, letters string) {
	for start := 0; start+minFragment <= len(letters); start++ {
		end := start + minFragment
		if isWord(letters[start:end]) {
			end = start + minWord
		}
		if end <= len(letters) {
			k.fragments[letters[start:end]] = name
		}
	}
}

func isWord(letters string) bool {
	return !strings.ContainsFunc(letters[1:], func(r rune) bool { return r < 'a' })
}

// lettersOf returns the ASCII letters and digits of text, and the offset of each.
func lettersOf(text string) (letters string, offsets []int) {
	var kept []byte
	for i, c := range []byte(text) {
		if '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' {
			kept = append(kept, c)
			offsets = append(offsets, i)
		}
	}
	return string(kept), offsets
}

// span is a part of a text that shows the secret of the named variable.
type span struct {
	start, end int
	name       string
}

// Remove replaces every recognisable part of a secret with $NAME. Call it before a text is shortened.
func (k Known) Remove(text string) string {
	if len(k.forms) == 0 {
		return text
	}
	letters, offsets := lettersOf(text)
	spans := k.findWhole(text)
	for _, s := range slices.Concat(k.findFragments(letters), k.findCut(text, letters, offsets)) {
		spans = append(spans, span{offsets[s.start], offsets[s.end-1] + 1, s.name})
	}
	slices.SortStableFunc(spans, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for i, s := range spans {
		if i == 0 || s.start > done {
			out.WriteString(text[done:s.start] + "$" + s.name)
		}
		done = max(done, s.end)
	}
	return out.String() + text[done:]
}

// findWhole finds the forms as they are, which covers a secret that has few letters and digits.
func (k Known) findWhole(text string) (spans []span) {
	for _, f := range k.forms {
		for _, at := range indexes(text, f.text) {
			spans = append(spans, span{at, at + len(f.text), f.name})
		}
	}
	return spans
}

// findFragments returns spans of letters.
func (k Known) findFragments(letters string) (spans []span) {
	for start := range len(letters) {
		for _, length := range []int{minFragment, minWord} {
			end := min(start+length, len(letters))
			if name, found := k.fragments[letters[start:end]]; found {
				spans = append(spans, span{start, end, name})
			}
		}
	}
	return spans
}

// findCut returns the spans of letters that are a secret's start before an ellipsis, or its end after one.
func (k Known) findCut(text, letters string, offsets []int) (spans []span) {
	for _, ellipsis := range slices.Concat(indexes(text, "..."), indexes(text, "…")) {
		at, _ := slices.BinarySearch(offsets, ellipsis)
		for _, f := range k.forms {
			for n := minCut; n <= min(minWord, len(f.letters)); n++ {
				if strings.HasSuffix(letters[:at], f.letters[:n]) {
					spans = append(spans, span{at - n, at, f.name})
				}
				if strings.HasPrefix(letters[at:], f.letters[len(f.letters)-n:]) {
					spans = append(spans, span{at, at + n, f.name})
				}
			}
		}
	}
	return spans
}

// indexes returns the offset of each occurrence of part in text.
func indexes(text, part string) (offsets []int) {
	for from := 0; ; from += len(part) {
		i := strings.Index(text[from:], part)
		if i < 0 {
			return offsets
		}
		from += i
		offsets = append(offsets, from)
	}
}
