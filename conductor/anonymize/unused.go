package anonymize

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Unused returns the names that appear in none of the texts, and in no path or file under dir.
// It may read every file, so callers should remember the result.
func Unused(ctx context.Context, names, texts []string, dir string) ([]string, error) {
	patterns := map[string]*regexp.Regexp{}
	for _, name := range names {
		pattern := anyName([]string{strings.ToLower(name)})
		if strings.TrimRight(name, "0123456789") != name {
			// A use of solver-21 is not one of solver-2.
			pattern = `\b` + regexp.QuoteMeta(strings.ToLower(name)) + `\b`
		}
		patterns[name] = regexp.MustCompile(pattern)
	}
	unused := slices.Clone(names)
	dropUsedIn := func(text string) {
		text = strings.ToLower(text)
		unused = slices.DeleteFunc(unused, func(name string) bool {
			return strings.Contains(text, strings.ToLower(name)) && patterns[name].MatchString(text)
		})
	}
	for _, text := range texts {
		dropUsedIn(text)
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if len(unused) == 0 {
			return fs.SkipAll
		}
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			dropUsedIn(strings.TrimPrefix(path, dir) + "\n" + string(data))
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, fmt.Errorf("searching the copy for the names of vendors and seats: %w", err)
	}
	return unused, nil
}
