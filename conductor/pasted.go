package conductor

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
)

// A harness without tools is usually a local model with a small context, so what it is given is bounded.
const (
	namedBudget   = 48 << 10
	unnamedBudget = 6 << 10
	mostOthers    = 100
	mostWalked    = 20_000
)

type pasted struct {
	Files  []pastedFile
	Others string
}

type pastedFile struct{ Name, Text string }

// pastedFiles chooses the files for a seat that cannot read any: those that the texts name, or if they name
// none, as many as fit a small budget. A file is given whole or only listed.
func pastedFiles(dir string, texts ...string) pasted {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.Join(texts, " "), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`()[]<>,;:#", r) }) {
		words[strings.TrimPrefix(strings.TrimRight(word, ".?!"), "./")] = true
	}
	files := filesUnder(dir)
	wanted, budget := slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !words[name] && !words[path.Base(name)] }), namedBudget
	if len(wanted) == 0 {
		wanted, budget = files[:min(len(files), mostOthers)], unnamedBudget
	}
	var result pasted
	given := map[string]bool{}
	for _, name := range wanted {
		if text := evidence.ReadFile(dir, name); text != "" && len(text) <= budget && utf8.ValidString(text) && !strings.Contains(text, "\x00") {
			budget, given[name] = budget-len(text), true
			result.Files = append(result.Files, pastedFile{name, numbered(text)})
		}
	}
	others := slices.DeleteFunc(files, func(name string) bool { return given[name] })
	if len(others) > mostOthers {
		others = append(others[:mostOthers], "and more")
	}
	result.Others = strings.Join(others, "\n")
	return result
}

func filesUnder(dir string) []string {
	var files []string
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case len(files) == mostWalked:
			return fs.SkipAll
		case err != nil:
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", ".venv"}, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular():
			files = append(files, name)
		}
		return nil
	})
	return files
}

func numbered(text string) string {
	var b strings.Builder
	n := 0
	for line := range strings.Lines(text) {
		n++
		fmt.Fprintf(&b, "%d  %s", n, line)
	}
	return b.String()
}
