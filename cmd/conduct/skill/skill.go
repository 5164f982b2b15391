// Package skill holds the page that tells an agent when and how to call conduct, and puts it in an agent
// CLI's skills folder. It never overwrites or removes a page that the user wrote or edited.
package skill

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"conduct/internal/fault"
)

//go:embed SKILL.md
var page string

const sealStart = "\n<!-- Written by \"conduct skill\": "

// Text is the skill as it is installed.
func Text() string { return sealed(page) }

// sealed ends a page with its own checksum, by which a later conduct knows that nobody has edited it.
func sealed(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s%s%x -->\n", text, sealStart, sum[:6])
}

// Path is the skill's file in a CLI's skills folder.
func Path(skills string) string { return filepath.Join(skills, "conduct", "SKILL.md") }

// Install writes the skill, or brings it up to date. With force it replaces an edited one too.
func Install(skills string, force bool) error {
	if _, err := ours(skills, force); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(Path(skills)), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(Path(skills), []byte(Text()), 0o644)
}

// Remove takes the skill away, and reports whether it was there.
func Remove(skills string, force bool) (bool, error) {
	if found, err := ours(skills, force); !found || err != nil {
		return false, err
	}
	if err := os.Remove(Path(skills)); err != nil {
		return false, err
	}
	_ = os.Remove(filepath.Dir(Path(skills))) // stays if the user keeps other files there
	return true, nil
}

func ours(skills string, force bool) (found bool, err error) {
	data, err := os.ReadFile(Path(skills))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if text, _, _ := strings.Cut(string(data), sealStart); !force && sealed(text) != string(data) {
		return true, fault.Usage("%s has been edited, or is not conduct's", Path(skills)).Hint("move it away, or pass --force to lose it")
	}
	return true, nil
}
