package prompt

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"conduct/fixtures/repo"
)

// Advice under a wrong name would never reach a seat, and nothing else would show that.
func TestAllAdviceBelongsToAStep(t *testing.T) {
	files, err := filepath.Glob("../protocols/*/prompts/advice.md")
	if err != nil || len(files) == 0 {
		t.Fatalf("no advice was found: %v", err)
	}
	for _, file := range append(files, "../eval/prompts/advice.md") {
		dir := filepath.Dir(file)
		templates := NewTemplates(os.DirFS(filepath.Dir(dir)))
		for _, name := range regexp.MustCompile(`define "(\S+) ?(.*?)"`).FindAllStringSubmatch(repo.Text(t, file), -1) {
			ifCommands, ifHistory := templates.Advice(name[1])
			text := map[string]string{"if commands": ifCommands, "if history": ifHistory}[name[2]]
			if text == "" || !repo.Exists(filepath.Join(dir, name[1]+".md")) {
				t.Errorf("%s: %s is the advice of no step", file, name[0])
			}
		}
	}
}
