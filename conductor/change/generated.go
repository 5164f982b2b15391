package change

import (
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"

	"conduct/internal/git"
)

var (
	lockFile = regexp.MustCompile(`(\.lock(file)?|[.-]lock\.(json|ya?ml|hcl)|(^|/)go(\.work)?\.sum|shrinkwrap\.json|\.resolved)$`)
	// generatedHeader matches a comment with which a tool says that it wrote a file.
	generatedHeader = regexp.MustCompile(`(?im)^\W*(.*@generated\b|.*\bgenerated\b.*\bdo not (edit|modify)\b|` +
		`(this file (is|was) )?(auto-?|automatically )generated\b)`)
)

// Generated returns the paths, among edits, of lock files and generated files. A change cannot make an existing file
// generated: linguist-generated is read on the old side, and a header must be on both.
func (c *Change) Generated(ctx context.Context, edits []git.Edit) ([]string, error) {
	marked, err := c.oldAttribute(ctx, "linguist-generated", git.Paths(edits))
	if err != nil {
		return nil, fmt.Errorf("reading .gitattributes on the old side: %w", err)
	}
	var generated []string
	for _, e := range edits {
		isMarked := marked[e.Path] == "set" || marked[e.Path] == "true"
		if isMarked || lockFile.MatchString(e.Path) || lacksOrHasHeader(e.Old) && lacksOrHasHeader(e.New) {
			generated = append(generated, e.Path)
		}
	}
	return generated, nil
}

func lacksOrHasHeader(c git.Content) bool {
	const headerBytes = 500
	return !c.Exists() || generatedHeader.Match(c.Data[:min(len(c.Data), headerBytes)])
}

// oldAttribute returns the values that the old side's .gitattributes files give to an attribute of paths.
func (c *Change) oldAttribute(ctx context.Context, name string, paths []string) (map[string]string, error) {
	scratch, err := git.NewScratch(ctx, "")
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()
	root, err := os.OpenRoot(scratch.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var folders []string
	for _, file := range paths {
		for dir := path.Dir(file); !slices.Contains(folders, dir); dir = path.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	for _, dir := range folders {
		file := path.Join(dir, ".gitattributes")
		// A file that cannot be read marks nothing, which only makes the parts smaller.
		if old, _, err := c.Sides(ctx, file); err == nil && old.Mode == git.Regular {
			if err := old.Create(root, file); err != nil {
				return nil, err
			}
		}
	}
	return scratch.Attribute(ctx, name, paths)
}
