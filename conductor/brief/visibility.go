package brief

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/internal/plain"
	"conduct/internal/textfile"
)

type visibility int

const (
	normal visibility = iota
	internal
	restricted
)

const (
	visibilityKey = "visibility"
	suspectedKey  = "security_suspected"
)

// RestrictedFile reports whether a file must be withheld: it is marked restricted, or it may be and its marking cannot be
// read. Other uses of the word visibility do not count, and neither does an example in a code block. The name, which may
// be empty, can show that the file is a bug.
func RestrictedFile(name string, content []byte) bool {
	doc := splitFrontMatter(decodeLossy(content))
	v, err := doc.visibility(false, isBugFile(name))
	return err != nil || v == restricted || doc.strayMarking(withoutCode(doc.body), isBugFile(name)) > 0
}

func isBugFile(name string) bool { return strings.EqualFold(filepath.Base(name), bugFile) }

// decode is [textfile.Decode], but refuses UTF-16 that was joined to a marked file in another encoding.
// Decoding all of it as UTF-16 would hide the marking, although a reader could still recover the restricted text.
func decode(name string, data []byte) (string, error) {
	if bytes.IndexByte(data, 0) >= 0 || bytes.HasPrefix(data, []byte("\xFF\xFE")) || bytes.HasPrefix(data, []byte("\xFE\xFF")) {
		if lower := bytes.ToLower(data); bytes.Contains(lower, []byte(visibilityKey)) || bytes.Contains(lower, []byte("suspected")) {
			return "", fault.Usage("%s is %w in any one encoding", name, textfile.ErrBinary).Hint("save it as UTF-8 text")
		}
	}
	return textfile.Decode(name, data)
}

// decodeLossy returns the text in data even if data is damaged, so that one bad byte cannot hide a marking.
func decodeLossy(data []byte) string {
	if text, err := decode("", data); err == nil {
		return text
	}
	data = lists.Filter(data, func(b byte) bool { return b >= ' ' || b == '\n' || b == '\r' || b == '\t' })
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(string(data), ""))
}

// applyVisibility applies the visibility of one input to the brief. With strict, broken front matter is an error
// even if it does not mention visibility.
func (r *reader) applyVisibility(name, text string, strict bool) error {
	doc := splitFrontMatter(text)
	v, err := doc.visibility(strict, r.readingBug || isBugFile(name))
	if err != nil {
		return fault.Usage("%s: cannot tell whether it is restricted: %s", name, plain.Truncate(err.Error(), 200)).
			Hint(`fix the front matter, so that it has one "visibility:" of normal, internal or restricted; nothing was sent`)
	}
	if line := doc.strayMarking(doc.body, r.readingBug || isBugFile(name)); v != restricted && line > 0 {
		v = restricted
		line += strings.Count(text[:len(text)-len(doc.body)], "\n")
		r.warn("%s counts as restricted, since line %d has that marking outside its front matter", name, line)
	}
	r.brief.Restricted = r.brief.Restricted || v == restricted
	r.brief.Internal = r.brief.Internal || v == internal
	return nil
}

// visibility reads the marking. In a bug, any doubt about it is an error. Other files use the same key for other things, so
// there only a value that may mean "restricted" is one.
func (d document) visibility(strict, isBug bool) (visibility, error) {
	if d.parseErr != nil && (strict && !d.ambiguous || d.mayHideMarking(isBug)) {
		return 0, fmt.Errorf("its front matter does not parse: %w", d.parseErr)
	}
	if d.keys == nil {
		return normal, nil
	}
	v, err := declaredVisibility(d.keys)
	if err != nil && !isBug && !d.looksLikeBug() && !mayMeanRestricted(lookup(d.keys, visibilityKey)) {
		v, err = normal, nil
	}
	if err != nil || v == restricted {
		return v, err
	}
	if line := misplacedMarking(d.keys, true); line > 0 {
		return 0, fmt.Errorf("line %d looks like its visibility, but is misspelt or indented under another key", line)
	}
	return v, nil
}

// mayHideMarking reports whether front matter that does not parse may have been meant to restrict the file.
func (d document) mayHideMarking(isBug bool) bool {
	front := fold(d.front)
	if mention().MatchString(front) && (isBug || d.looksLikeBug()) {
		return true
	}
	return slices.ContainsFunc(visibilityPair().FindAllStringSubmatch(front, -1), func(pair []string) bool {
		return resembles(pair[1], visibilityKey) && isNearRestricted(pair[2])
	})
}

// looksLikeBug reports whether the document has a key or a heading that only a bug has.
func (d document) looksLikeBug() bool {
	return bugKey().MatchString(fold(d.front)) || bugHeading().MatchString(d.body)
}

// mayMeanRestricted reports whether the value of a visibility key is empty, or has a word that is close to "restricted".
func mayMeanRestricted(node *yaml.Node) bool {
	if node == nil {
		return true
	}
	words := scalars(node)
	if node.Kind == yaml.MappingNode {
		words = lists.Map(node.Content, scalar)
	}
	return node.Kind == yaml.ScalarNode && len(words) == 0 || slices.ContainsFunc(words, isNearRestricted)
}

func isNearRestricted(word string) bool {
	word = normalize(word)
	hasPart := func(part string) bool { return strings.Contains(word, part) }
	meansSecret := slices.ContainsFunc([]string{"restri", "secret", "confiden", "embargo"}, hasPart)
	return (meansSecret || levenshtein.ComputeDistance(word, "restricted") <= 3) && word != "unrestricted"
}

// declaredVisibility reads the two keys that set a bug's visibility.
func declaredVisibility(keys *yaml.Node) (visibility, error) {
	suspected := false
	if node := lookup(keys, suspectedKey); node != nil {
		switch normalize(scalar(node)) {
		case "true", "yes", "on":
			suspected = true
		case "false", "no", "off":
		default:
			return 0, fmt.Errorf("line %d: %s is %q, not true or false", node.Line, suspectedKey, scalar(node))
		}
	}
	node := lookup(keys, visibilityKey)
	switch value := normalize(scalar(node)); {
	case node == nil && suspected, value == "restricted":
		return restricted, nil
	case node == nil, value == "normal":
		return normal, nil
	case value == "internal":
		return internal, nil
	}
	return 0, fmt.Errorf("line %d: unknown %s %q", node.Line, visibilityKey, scalar(node))
}

// misplacedMarking returns the line of a marking that YAML does not read as one, or 0: a misspelt key, or one that
// its indentation made part of another value.
func misplacedMarking(node *yaml.Node, top bool) int {
	if node.Kind == yaml.ScalarNode && slices.ContainsFunc(strings.Split(node.Value, "\n"), isMarking) {
		return node.Line
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			key, value := keyName(child), normalize(scalar(node.Content[i+1]))
			recognized := top && (key == visibilityKey || key == suspectedKey)
			if !recognized && resemblesMarking(key, value) {
				return child.Line
			}
		}
		if line := misplacedMarking(child, false); line > 0 {
			return line
		}
	}
	return 0
}

func resemblesMarking(key, value string) bool {
	return resembles(key, visibilityKey) && strings.HasPrefix(value, "restri") ||
		resembles(key, suspectedKey) && (value == "true" || value == "yes")
}

func resembles(key, known string) bool {
	return len(key) < 2*len(known) && levenshtein.ComputeDistance(key, known) <= 4
}

// strayMarking returns the line number of a marking in front matter that is not at the start of the file, or 0. This
// happens when two files are joined, a title is put above a bug, a bug is in a diff, or the dashes are forgotten. In a bug,
// any marking above the first section counts, because people write such fields under the title.
func (d document) strayMarking(text string, isBug bool) int {
	number := 0
	found := 0 // This marking counts only if closing dashes follow it.
	opening := true
	started := false
	aboveSections := true
	looksLikeBug := sync.OnceValue(d.looksLikeBug)
	for line := range strings.Lines(text) {
		number++
		bare := strings.TrimFunc(strings.TrimLeft(line, "+>"), isBlank)
		switch {
		case isMarking(bare) && (opening || aboveSections && (isBug || looksLikeBug())):
			return number
		case isMarking(bare):
			found = number
		case found > 0 && isFence(bare):
			return found
		case strings.HasPrefix(bare, "## "):
			found = 0
			opening, aboveSections = false, false
		case bare == "" && started:
			opening = false
		}
		started = started || bare != ""
	}
	return 0
}

func isMarking(line string) bool {
	const maxLength = 120
	line, _, _ = strings.Cut(line, "#")
	line = strings.TrimLeftFunc(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(line) < len(visibilityKey) || len(line) > maxLength {
		return false
	}
	// Checking the first letters rejects nearly every line of a large log without running the regular expression.
	start := line[:3]
	isASCII := max(start[0], start[1], start[2]) < utf8.RuneSelf
	if isASCII && !strings.EqualFold(start, "vis") && !strings.EqualFold(start, "sec") {
		return false
	}
	return marking().MatchString(fold(line))
}

var (
	marking = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\W*(visibility\W*[:=]\W*restricted|security[_ -]suspected\W*[:=]\W*(true|yes))\W*$`)
	})
	visibilityPair = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(v\w+)["' \t]*[:=]\W*(\w+)`) })
	bugKey         = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)security[_ -]suspected|^(id:\W*bug|(display_number|traceability|severity):)`)
	})
	bugHeading = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?im)^#+\W*(steps to reproduce|(expected|actual) behaviou?r)`)
	})
	mention = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)(^|[^\w/.])(visibility|security[_ -]suspected)|[:=]\W*restricted\W*$`)
	})
)
