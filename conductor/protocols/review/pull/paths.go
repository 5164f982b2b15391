package pull

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"conduct/conductor/runfolder"
	"conduct/internal/plain"
	"conduct/internal/xdg"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// machinePaths replaces the folders of this machine in a text. Tests print them, and models repeat them.
type machinePaths []folderName

type folderName struct {
	pattern *regexp.Regexp
	name    string
}

func newMachinePaths(record *runfolder.Record) machinePaths {
	home, _ := os.UserHomeDir() // Without one, there is nothing to replace.
	return replacing([][2]string{
		{record.Project, "."}, {record.Dir, "[run]"}, {xdg.Cache(), "[cache]"}, {xdg.State(), "[state]"},
		{snapshot.ShortTempRoot(), "[tmp]"}, {os.Getenv("TMPDIR"), "[tmp]"}, {home, "~"},
	})
}

// replacing takes pairs of a folder and the name that stands for it.
func replacing(pairs [][2]string) machinePaths {
	for _, pair := range slices.Clone(pairs) {
		if filepath.IsAbs(pair[0]) {
			pairs = append(pairs, [2]string{sandbox.RealPath(pair[0]), pair[1]})
		}
	}
	slices.SortStableFunc(pairs, func(a, b [2]string) int { return cmp.Compare(len(b[0]), len(a[0])) })
	var paths machinePaths
	for _, pair := range pairs {
		dir := plain.Text(filepath.Clean(pair[0]))
		if !filepath.IsAbs(dir) || dir == "/" {
			continue
		}
		before := `()`
		if strings.Count(dir, "/") == 1 {
			before = `(^|[^\w.-])` // A folder such as /app is also a part of ordinary paths.
		}
		paths = append(paths, folderName{regexp.MustCompile(before + regexp.QuoteMeta(dir) + `($|[^\w-])`), pair[1]})
	}
	return paths
}

func (m machinePaths) remove(text string) string {
	text = plain.Text(text)
	for _, folder := range m {
		// One character may both end a match and start the next, as in a list of paths, and then a pass finds only the first.
		for range 2 {
			text = folder.pattern.ReplaceAllString(text, "${1}"+folder.name+"${2}")
		}
	}
	return text
}

// decode is json.Unmarshal, with the paths removed from every string.
func (m machinePaths) decode(data []byte, result any) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return fmt.Errorf("reading the verdict: %w", err)
	}
	cleaned, err := json.Marshal(m.removeFromAll(value))
	if err == nil {
		err = json.Unmarshal(cleaned, result)
	}
	if err != nil {
		return fmt.Errorf("reading the verdict: %w", err)
	}
	return nil
}

func (m machinePaths) removeFromAll(value any) any {
	switch v := value.(type) {
	case string:
		return m.remove(v)
	case []any:
		for i := range v {
			v[i] = m.removeFromAll(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = m.removeFromAll(v[key])
		}
	}
	return value
}
