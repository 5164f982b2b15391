package checks

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"conduct/internal/lists"
)

// walkProject visits the regular files below dir, without dependencies and git's own files. It skips what it cannot read.
func walkProject(project fs.FS, dir string, visit func(name string, entry fs.DirEntry)) {
	_ = fs.WalkDir(project, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", ".venv", "venv", "vendor"}, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular():
			visit(name, entry)
		}
		return nil
	})
}

// locate sets the file of each test that is named after its function or class, unless the runner gave a usable one.
func locate(project fs.FS, tests []Test) {
	var index definitions
	for i, test := range tests {
		if _, err := fs.Stat(project, test.File); err == nil {
			continue
		}
		if index == nil {
			index = readDefinitions(project)
		}
		tests[i].File = index.fileOf(test.Name)
	}
}

// definitions maps the name of a function or class to the test files that define it.
type definitions map[string][]string

func readDefinitions(project fs.FS) definitions {
	index := definitions{}
	walkProject(project, ".", func(file string, _ fs.DirEntry) {
		// Rust keeps unit tests beside the code.
		if !IsSource(file) || !IsTest(file) && path.Ext(file) != ".rs" {
			return
		}
		for line := range strings.Lines(readText(project, file)) {
			if name := definedName(line); name != "" {
				index[name] = lists.AppendNew(index[name], file)
			}
		}
	})
	return index
}

func definedName(line string) string {
	defines := false
	for word := range strings.FieldsSeq(line) {
		if defines {
			return word[:len(word)-len(strings.TrimLeftFunc(word, isIdentifierRune))]
		}
		defines = slices.Contains([]string{"func", "fn", "def", "fun", "function", "void", "class"}, word)
	}
	return ""
}

// fileOf returns the file that defines most parts of a test's name and, among those, the one whose path is most like the
// name. It returns "" if two fit equally.
func (d definitions) fileOf(name string) string {
	const pointsPerDefinition = 100
	name, _, _ = strings.Cut(name, "[")
	words := identifiers(name)
	scores := map[string]int{}
	for _, word := range words {
		for _, file := range d[word] {
			scores[file] += pointsPerDefinition
		}
	}
	best, bestScore := "", 0
	for file, score := range scores {
		for _, part := range identifiers(file) {
			score--
			if slices.Contains(words, part) {
				score += 3
			}
		}
		switch {
		case score > bestScore:
			best, bestScore = file, score
		case score == bestScore:
			best = ""
		}
	}
	return best
}

func identifiers(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !isIdentifierRune(r) })
}

func isIdentifierRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
