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

const checksumPrefix = "\n<!-- Written by \"conduct skill\": "

// Text returns the skill as it is installed.
func Text() string { return withChecksum(page) }

// withChecksum ends a page with its own checksum, so that a later conduct can tell whether somebody has edited it.
func withChecksum(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s%s%x -->\n", text, checksumPrefix, sum[:6])
}

// Path returns the skill's file in a CLI's skills folder.
func Path(skills string) string { return filepath.Join(skills, "conduct", "SKILL.md") }

// Install writes the skill, or updates it. With force it replaces an edited one too.
func Install(skills string, force bool) error {
	if _, err := checkUnedited(skills, force); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(Path(skills)), 0o755); err != nil {
		return fmt.Errorf("installing the skill: %w", err)
	}
	if err := renameio.WriteFile(Path(skills), []byte(Text()), 0o644); err != nil {
		return fmt.Errorf("installing the skill: %w", err)
	}
	return nil
}

// Remove removes the skill, and reports whether it was there.
func Remove(skills string, force bool) (bool, error) {
	if found, err := checkUnedited(skills, force); !found || err != nil {
		return false, err
	}
	if err := os.Remove(Path(skills)); err != nil {
		return false, err
	}
	_ = os.Remove(filepath.Dir(Path(skills))) // This fails if the user keeps other files there.
	return true, nil
}

// checkUnedited reports whether the skill is installed. Without force, a file that conduct did not write is an error.
func checkUnedited(skills string, force bool) (found bool, err error) {
	data, err := os.ReadFile(Path(skills))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading the installed skill: %w", err)
	}
	if text, _, _ := strings.Cut(string(data), checksumPrefix); !force && withChecksum(text) != string(data) {
		return true, fault.Usage("%s has been edited, or is not conduct's", Path(skills)).Hint("move it away, or pass --force to discard it")
	}
	return true, nil
}
