// Package cases reads and writes the bugs that an evaluation is run on. A case is a folder:
//
//	case.toml        the command of the hidden test, and where the case came from
//	symptom.md       all that the seats are told
//	project/         the project with the bug in it
//	truth/fix.patch  the real fix; the lines that it changes are the cause
//	truth/tests/     files copied into the project before the hidden test runs
//
// Seats get the symptom and a copy of the project. [Set.Secrets] names what must be hidden from them.
package cases

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"conduct/conductor/brief"
	"conduct/conductor/privacy"
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/markdown"
	"conduct/internal/textfile"
	"conduct/internal/tomlfile"
	"conduct/sandbox/snapshot"
)

// The parts of a case's folder.
const (
	factsFile   = "case.toml"
	symptomFile = "symptom.md"
	projectDir  = "project"
	fixFile     = "truth/fix.patch"
	testsDir    = "truth/tests"
)

const (
	maxText = 1 << 20
	maxFix  = 32 << 20
)

// Facts is the content of case.toml.
type Facts struct {
	// Origin says who made the case, such as "model-written" or "mined".
	Origin    string `toml:"origin,omitempty"`
	Language  string `toml:"language,omitempty"`
	Dimension string `toml:"dimension,omitempty"`
	// Test is a shell line that fails before the fix and passes after it.
	Test string `toml:"test"`
	// Cause explains the bug to a person. It is not scored.
	Cause string `toml:"cause,omitempty"`
	// Repository is a work tree whose history holds the fix. It is hidden from seats. The hidden test uses its
	// dependency folders.
	Repository string `toml:"repository,omitempty"`
	Commit     string `toml:"commit,omitempty"`
	// LocalOnly makes every evaluation that includes the case local-only.
	LocalOnly bool `toml:"local_only,omitempty"`
}

// Case is one bug together with its truth: the real fix and the hidden test.
type Case struct {
	Facts
	Name    string
	Dir     string
	Symptom string
	Fix     []byte
	// Lines are the lines of the buggy project that Fix changes.
	Lines []Span
}

// Project is the folder of the buggy project.
func (c *Case) Project() string { return filepath.Join(c.Dir, projectDir) }

// Tests is the folder of the hidden test's files.
func (c *Case) Tests() string { return filepath.Join(c.Dir, testsDir) }

// List lists the files for a copy of the project. Its throwaway copies get the dependency folders of Repository.
// The copy has no history, because a repository that stores the case also stores its truth.
func (c *Case) List(ctx context.Context, options snapshot.CopyOptions) (*snapshot.Listing, error) {
	rules, err := c.privacy()
	if err != nil {
		return nil, err
	}
	options = rules.Apply(options)
	options.Project, options.NoHistory = c.Project(), true
	if filepath.IsAbs(c.Repository) && git.IsTop(c.Repository) {
		options.Installed = c.Repository
		options.RestrictedPaths = slices.Concat(options.RestrictedPaths, c.currentlyRestricted())
	}
	return snapshot.List(ctx, options)
}

// privacy asks about the case's own settings together with the current ones of Repository.
func (c *Case) privacy() (*privacy.Rules, error) {
	question := privacy.Question{Project: c.Project(), Standalone: true}
	if filepath.IsAbs(c.Repository) {
		question = privacy.Question{Project: c.Repository, OldCheckout: c.Project()}
	}
	question.Earlier.LocalOnly = c.LocalOnly
	return privacy.Ask(question)
}

// currentlyRestricted lists the paths in the project that belong to a bug which is restricted in Repository's work tree.
// The project is an old snapshot, so its own files may have no marking.
func (c *Case) currentlyRestricted() (places []string) {
	var currentFiles []string
	_ = fs.WalkDir(os.DirFS(c.Project()), ".", func(name string, _ fs.DirEntry, _ error) error {
		if markdown.IsFileName(name) {
			currentFiles = append(currentFiles, snapshot.Originals(filepath.Join(c.Repository, name))...)
		}
		return nil
	})
	for _, place := range brief.RestrictedAmong(c.Repository, currentFiles) {
		if name, err := filepath.Rel(c.Repository, place); err == nil && filepath.IsLocal(name) {
			places = append(places, filepath.Join(c.Project(), name))
		}
	}
	return places
}

// Settings returns the checks of the project's conduct.toml, and its privacy settings combined with the current ones of
// Repository. It leaves out the rest, so a case cannot choose the seats.
func (c *Case) Settings() (settings.Project, error) {
	old, err := settings.LoadProject(c.Project())
	if err != nil {
		return settings.Project{}, err
	}
	rules, err := c.privacy()
	if err != nil {
		return settings.Project{}, err
	}
	return settings.Project{LocalOnly: rules.LocalOnly, Withhold: rules.Decided().Withhold, Include: old.Include, Checks: old.Checks}, nil
}

// Digest returns a hash of the names and contents of the case's files.
func (c *Case) Digest() (string, error) {
	hash := sha256.New()
	files := os.DirFS(c.Dir)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		fmt.Fprintf(hash, "%q %x\n", name, sha256.Sum256(data))
		return err
	})
	if err != nil {
		return "", fmt.Errorf("reading case %s: %w", c.Name, err)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// isCase reports whether dir has case.toml or symptom.md. One is enough, so that an incomplete case causes an error and
// is not silently skipped.
func isCase(dir string) bool {
	_, factsErr := os.Stat(filepath.Join(dir, factsFile))
	_, symptomErr := os.Stat(filepath.Join(dir, symptomFile))
	return factsErr == nil || symptomErr == nil
}

// Read reads one case and checks that it can be scored.
func Read(dir string) (*Case, error) {
	c := &Case{Name: filepath.Base(dir), Dir: dir}
	facts := filepath.Join(dir, factsFile)
	text, err := textfile.Read(facts, maxText)
	if err != nil {
		return nil, err
	}
	if _, err := tomlfile.Decode(facts, text, &c.Facts); err != nil {
		return nil, err
	}
	if c.Symptom, err = textfile.Read(filepath.Join(dir, symptomFile), maxText); err != nil {
		return nil, err
	}
	if c.Fix, err = textfile.ReadBytes(filepath.Join(dir, fixFile), maxFix); err != nil {
		return nil, err
	}
	c.Lines = ChangedLines(c.Fix)
	return c, c.check()
}

func (c *Case) check() error {
	if strings.TrimSpace(c.Symptom) == "" {
		return fault.Usage("case %s: %s is empty", c.Name, symptomFile).Hint("describe what goes wrong, as a bug report would")
	}
	symptom, err := brief.Read(brief.Source{Project: c.Dir, File: filepath.Join(c.Dir, symptomFile)})
	if err != nil {
		return err
	}
	if symptom.Restricted {
		return fault.Usage("case %s: %s describes a restricted bug, and an evaluation cannot keep its text private", c.Name, symptomFile).
			Hint("leave the case out; nothing was sent")
	}
	if strings.TrimSpace(c.Test) == "" {
		return fault.Usage("case %s: %s has no test", c.Name, factsFile).Hint(`add a line such as: test = "go test ./..."`)
	}
	if len(c.Lines) == 0 {
		return fault.Usage("case %s: %s changes no existing line", c.Name, fixFile).Hint(`write it with "git diff", from the project's root`)
	}
	for _, span := range c.Lines {
		if _, err := os.Stat(filepath.Join(c.Project(), span.File)); err != nil || !filepath.IsLocal(span.File) {
			return fault.Usage("case %s: %s changes %q, which is not in project/", c.Name, fixFile, span.File).
				Hint(`write it with "git diff", from the project's root`)
		}
	}
	return nil
}

// Save writes the case's fix, symptom and facts. The caller writes the files of its project and its tests.
func (c *Case) Save() error {
	var facts bytes.Buffer
	if err := toml.NewEncoder(&facts).Encode(c.Facts); err != nil {
		return err
	}
	if err := os.MkdirAll(c.Tests(), 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.Dir, fixFile), c.Fix, 0o666); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.Dir, symptomFile), []byte(c.Symptom), 0o666); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.Dir, factsFile), facts.Bytes(), 0o666)
}

// copyTests copies the hidden test's files into the project in dir, and replaces any that exist. A model may have
// written there, so it follows no link out of dir.
func (c *Case) copyTests(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	tests := os.DirFS(c.Tests())
	return fs.WalkDir(tests, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == "." && errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case entry.IsDir():
			return root.MkdirAll(name, 0o777)
		}
		data, err := fs.ReadFile(tests, name)
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if err := root.RemoveAll(name); err != nil {
			return err
		}
		return root.WriteFile(name, data, info.Mode().Perm()|0o600)
	})
}
