package brief

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"
)

// maxFrontMatter avoids parsing the whole of a large YAML attachment, which starts with the same dashes as front matter.
const maxFrontMatter = 256 << 10

// document is a Markdown text split at the end of its front matter.
type document struct {
	front, body string
	// keys is the front matter's mapping. It is nil if there is no front matter, or if parseErr is set.
	keys     *yaml.Node
	parseErr error
	// ambiguous is set when the opening dashes may be just a horizontal rule or the start of a YAML file.
	ambiguous bool
}

func splitFrontMatter(text string) document {
	start := len(text) - len(strings.TrimLeftFunc(text, isBlank))
	first, rest, _ := strings.Cut(text[start:], "\n")
	if !isFence(first) {
		return document{body: text}
	}
	end := 0
	for line := range strings.Lines(rest) {
		if closesFront(line) {
			// Blank lines replace the text above, so that a YAML error has the line number of the file.
			above := strings.Repeat("\n", strings.Count(text[:start], "\n")+1)
			return parseFront(above+rest[:end], rest[end+len(line):])
		}
		end += len(line)
	}
	return document{front: rest, body: text, parseErr: errors.New("it has no closing --- line"), ambiguous: true}
}

func parseFront(front, body string) document {
	doc := document{front: front, body: body}
	if len(front) > maxFrontMatter {
		doc.parseErr = errors.New("it is too long")
		return doc
	}
	var root yaml.Node
	switch err := yaml.Unmarshal([]byte(plainSpaces(front)), &root); {
	case err != nil:
		doc.parseErr = errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	case len(root.Content) == 0:
	case root.Content[0].Kind != yaml.MappingNode:
		doc.parseErr = errors.New(`it is not "key: value" lines`)
		doc.ambiguous = true
	default:
		if doc.parseErr = repeatedKey(root.Content[0]); doc.parseErr == nil {
			doc.keys = root.Content[0]
		}
	}
	return doc
}

func repeatedKey(mapping *yaml.Node) error {
	seen := map[string]bool{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := keyName(mapping.Content[i])
		if seen[key] {
			return fmt.Errorf("line %d: the key %q is repeated", mapping.Content[i].Line, key)
		}
		seen[key] = true
	}
	return nil
}

func isFence(line string) bool {
	line, _, _ = strings.Cut(line, "#")
	line = strings.TrimFunc(line, isBlank)
	return len(line) >= 3 && strings.Trim(line, "-") == ""
}

// closesFront reports whether line ends the front matter. Indented dashes do not: they belong to a text value, and more
// keys may follow them.
func closesFront(line string) bool {
	return strings.HasPrefix(line, "---") && isFence(line) || strings.TrimRightFunc(line, isBlank) == "..."
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// lookup follows keys down from a mapping. It returns nil if a key is missing.
func lookup(node *yaml.Node, keys ...string) *yaml.Node {
	node = unalias(node)
	if node == nil || len(keys) == 0 {
		return node
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if keyName(node.Content[i]) == keys[0] {
			return lookup(node.Content[i+1], keys[1:]...)
		}
	}
	return nil
}

func unalias(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// scalar is a node's text, or "" for a null, a list, a mapping or no node.
func scalar(node *yaml.Node) string {
	node = unalias(node)
	if node == nil || node.Kind != yaml.ScalarNode || node.Tag == "!!null" {
		return ""
	}
	return strings.TrimSpace(node.Value)
}

// scalars reads a list of texts, or one text given in place of a list.
func scalars(node *yaml.Node) []string {
	items := []*yaml.Node{node}
	if node != nil && node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	var texts []string
	for _, item := range items {
		if text := scalar(item); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func keyName(node *yaml.Node) string { return normalize(scalar(node)) }

// normalize makes the different spellings of a key or a value equal. It converts to lower case, removes invisible
// characters, trims white space and quotes of any style, and turns each hyphen or inner space into an underscore.
func normalize(s string) string {
	s = strings.TrimFunc(fold(s), func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Quotation_Mark, r) || r == '`' })
	return strings.Map(func(r rune) rune {
		if r == '-' || r == ' ' {
			return '_'
		}
		return r
	}, s)
}

// fold converts to lower case, replaces variant characters such as a full-width colon, and removes invisible ones.
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(s))
}
