// Package complete gives shell completion from the command line's own grammar, so a new command or flag is
// completed as soon as it exists.
//
// Each shell's script is a few lines that pass the words typed so far back to conduct, which answers with
// Candidates, one a line: the word, a tab, a description. With no candidates the shell completes file names.
package complete

import (
	"embed"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

//go:embed conduct.bash conduct.zsh conduct.fish
var scripts embed.FS

// Script is the completion script of bash, zsh or fish.
func Script(shell string) ([]byte, error) { return scripts.ReadFile("conduct." + shell) }

// Candidate is a word that may come next.
type Candidate struct{ Word, Help string }

// Values returns what a flag or argument may be, where the grammar does not say: runs or harnesses.
type Values func(command string, value *kong.Value) []Candidate

// Candidates returns what the last of words may become. words leaves out the program's name, and ends with ""
// after a space.
func Candidates(root *kong.Node, words []string, values Values) []Candidate {
	if len(words) == 0 {
		words = []string{""}
	}
	at, typed := walk(root, words[:len(words)-1]), words[len(words)-1]
	var kept string // the part of the word that is settled: "--flag=" and "a,b,"
	if name, _, ok := strings.Cut(typed, "="); ok && at.flag == nil && strings.HasPrefix(name, "--") {
		at.flag, kept = flagNamed(at.node, name), name+"="
	}
	var all []Candidate
	switch {
	case at.flag != nil:
		kept = typed[:max(len(kept), strings.LastIndex(typed, ",")+1)]
		all = valuesOf(at.node, at.flag.Value, values)
	case strings.HasPrefix(typed, "-"):
		all = flags(at.node)
	case len(at.node.Children) > 0:
		all = commands(at.node)
	case len(at.node.Positional) > 0:
		last := len(at.node.Positional) - 1
		if argument := at.node.Positional[min(at.arguments, last)]; at.arguments <= last || argument.IsCumulative() {
			all = valuesOf(at.node, argument, values)
		}
	}
	var matching []Candidate
	for _, c := range all {
		if c.Word = kept + c.Word; strings.HasPrefix(c.Word, typed) {
			matching = append(matching, c)
		}
	}
	return matching
}

// position is where in the grammar the next word falls.
type position struct {
	node      *kong.Node
	flag      *kong.Flag // waits for its value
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

func valuesOf(node *kong.Node, value *kong.Value, values Values) []Candidate {
	if value.Enum == "" {
		return values(node.Name, value)
	}
	var all []Candidate
	for _, word := range value.EnumSlice() {
		if word != "" {
			all = append(all, Candidate{Word: word})
		}
	}
	return all
}
