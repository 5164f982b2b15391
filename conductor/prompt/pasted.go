package prompt

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"conduct/conductor/evidence"
	"conduct/internal/lists"
)

// A harness without tools is usually a local model with a small context, so it gets only a limited amount of text.
const (
	maxNamedBytes   = 48 << 10
	maxUnnamedBytes = 6 << 10
	maxListedFiles  = 100
	maxWalkedFiles  = 20_000
)

// PastedFiles returns the part of a prompt that shows files of dir to a seat that cannot read any itself. It shows the
// files that the texts name, or a few small ones if they name none. Each file is shown whole, or only its name is listed.
func PastedFiles(dir string, texts ...string) string {
	words := wordsIn(strings.Join(texts, " "))
	names := filesUnder(dir)
	wanted := lists.Filter(names, func(name string) bool { return words[name] || words[path.Base(name)] })
	bytesLeft := maxNamedBytes
	if len(wanted) == 0 {
		wanted = names[:min(len(names), maxListedFiles)]
		bytesLeft = maxUnnamedBytes
	}
	type file struct{ Name, Text string }
	var pasted []file
	isPasted := map[string]bool{}
	for _, name := range wanted {
		text := evidence.ReadFile(dir, name)
		if text != "" && len(text) <= bytesLeft && utf8.ValidString(text) && !strings.Contains(text, "\x00") {
			bytesLeft -= len(text)
			isPasted[name] = true
			pasted = append(pasted, file{name, numberLines(text)})
		}
	}
	others := lists.Filter(names, func(name string) bool { return !isPasted[name] })
	if len(others) > maxListedFiles {
		others = append(others[:maxListedFiles], "and more")
	}
	return templates.Render("files", map[string]any{"Files": pasted, "Others": strings.Join(others, "\n")})
}

// wordsIn returns the words of text without the punctuation that usually surrounds a file name.
func wordsIn(text string) map[string]bool {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`()[]<>,;:#", r) }
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		words[strings.TrimPrefix(strings.TrimRight(word, ".?!"), "./")] = true
	}
	return words
}

func filesUnder(dir string) []string {
	var names []string
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case len(names) == maxWalkedFiles:
			return fs.SkipAll
		case err != nil:
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", ".venv"}, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular():
			names = append(names, name)
		}
		return nil
	})
	return names
}

func numberLines(text string) string {
	var b strings.Builder
	n := 0
	for line := range strings.Lines(text) {
		n++
		fmt.Fprintf(&b, "%d  %s", n, line)
	}
	return b.String()
}
