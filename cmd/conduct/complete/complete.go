// Package complete provides shell completion from the command line's own grammar, so a new command or flag is
// completed as soon as it exists.
//
// Each shell's script is a few lines that pass the words typed so far back to conduct, which prints the
// candidates, one per line: the word, a tab and a description. With no candidates the shell completes file names.
package complete

import (
	"embed"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

//go:embed conduct.bash conduct.zsh conduct.fish
var scripts embed.FS

// Script returns the completion script of bash, zsh or fish.
func Script(shell string) ([]byte, error) { return scripts.ReadFile("conduct." + shell) }

// Candidate is a word that may come next.
type Candidate struct{ Word, Help string }

// Values returns the values to offer for a flag or argument of a command.
type Values func(command string, value *kong.Value) []Candidate

// Candidates returns the completions of the last word. words does not include the program's name. If the line ends
// with a space, the last word is "".
func Candidates(root *kong.Node, words []string, values Values) []Candidate {
	if len(words) == 0 {
		words = []string{""}
	}
	at := walk(root, words[:len(words)-1])
	typed := words[len(words)-1]
	var prefix string // the start of the word that is already complete, such as "--flag=" or "a,b,"
	if name, _, ok := strings.Cut(typed, "="); ok && at.flag == nil && strings.HasPrefix(name, "--") {
		at.flag = flagNamed(at.node, name)
		prefix = name + "="
	}
	var all []Candidate
	switch {
	case at.flag != nil:
		prefix = typed[:max(len(prefix), strings.LastIndex(typed, ",")+1)]
		all = values(at.node.Name, at.flag.Value)
	case strings.HasPrefix(typed, "-"):
		all = flags(at.node)
	case len(at.node.Children) > 0:
		all = commands(at.node)
	case len(at.node.Positional) > 0:
		last := len(at.node.Positional) - 1
		if argument := at.node.Positional[min(at.arguments, last)]; at.arguments <= last || argument.IsCumulative() {
			all = values(at.node.Name, argument)
		}
	}
	var matching []Candidate
	for _, c := range all {
		c.Word = prefix + c.Word
		if strings.HasPrefix(c.Word, typed) {
			matching = append(matching, c)
		}
	}
	return matching
}

// position is the place of the next word in the grammar.
type position struct {
	node      *kong.Node
	flag      *kong.Flag // the flag whose value comes next, or nil
	arguments int
}

func walk(root *kong.Node, words []string) position {
	at := position{node: root}
	for _, word := range words {
		child := slices.IndexFunc(at.node.Children, func(n *kong.Node) bool { return n.Name == word })
		switch {
		case at.flag != nil:
			at.flag = nil
		case len(word) > 1 && word[0] == '-':
			if f := flagNamed(at.node, word); f != nil && !f.IsBool() && !f.IsCounter() {
				at.flag = f
			}
		case child >= 0:
			at.node = at.node.Children[child]
		default:
			at.arguments++
		}
	}
	return at
}

func flagNamed(node *kong.Node, word string) *kong.Flag {
	for _, f := range slices.Concat(node.AllFlags(false)...) {
		if word == "--"+f.Name || f.Short != 0 && word == "-"+string(f.Short) {
			return f
		}
	}
	return nil
}

func flags(node *kong.Node) []Candidate {
	var all []Candidate
	for _, f := range slices.Concat(node.AllFlags(true)...) {
		all = append(all, Candidate{"--" + f.Name, f.Help})
		if f.Tag.Negatable != "" {
			all = append(all, Candidate{"--no-" + f.Name, ""})
		}
	}
	return all
}

func commands(node *kong.Node) []Candidate {
	var all []Candidate
	for _, child := range node.Children {
		if !child.Hidden {
			all = append(all, Candidate{child.Name, child.Help})
		}
	}
	return all
}
