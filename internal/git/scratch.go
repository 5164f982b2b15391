package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// Scratch is an empty, temporary repository that stores files byte for byte.
type Scratch struct{ Repo }

type scratchParent struct{}

// WithScratchDir returns a context under which scratch repositories are made in dir instead of TMPDIR. This matters because
// they contain the patches that they work on, and a process that is killed leaves them behind.
func WithScratchDir(ctx context.Context, dir string) context.Context {
	return context.WithValue(ctx, scratchParent{}, dir)
}

// NewScratch makes a repository for workTree, stored outside it. If workTree is "", the repository gets an empty work
// tree of its own. The caller must remove it.
func NewScratch(ctx context.Context, workTree string) (Scratch, error) {
	parent, _ := ctx.Value(scratchParent{}).(string)
	gitDir, err := os.MkdirTemp(parent, "conduct-git-")
	if err != nil {
		return Scratch{}, fmt.Errorf("making a temporary git repository: %w", err)
	}
	if gitDir, err = filepath.Abs(gitDir); err != nil {
		return Scratch{}, err
	}
	s := Scratch{Repo{Dir: workTree, gitDir: gitDir}}
	if workTree == "" {
		s.Dir = filepath.Join(gitDir, "tree")
		if err := os.Mkdir(s.Dir, 0o700); err != nil {
			s.Remove()
			return Scratch{}, err
		}
	}
	if err := initialise(gitDir); err != nil {
		s.Remove()
		return Scratch{}, err
	}
	return s, nil
}

// Remove deletes the repository, but not a work tree that it was given.
func (s Scratch) Remove() { _ = os.RemoveAll(s.gitDir) }

// InitAndCommit makes dir a repository with one commit, which holds every file in it. What is added later and
// matches exclude stays out of git status.
func InitAndCommit(ctx context.Context, dir string, exclude []string) error {
	r := Repo{Dir: dir, gitDir: filepath.Join(dir, ".git")}
	if err := initialise(r.gitDir); err != nil {
		return err
	}
	var patterns []byte
	for _, pattern := range exclude {
		patterns = append(patterns, pattern+"\n"...)
	}
	if err := os.WriteFile(filepath.Join(r.gitDir, "info", "exclude"), patterns, 0o600); err != nil {
		return err
	}
	// Files that count as big go into one pack, which avoids creating an object file for each.
	if _, err := r.Run(ctx, "-c", "core.bigFileThreshold=1", "add", "--all", "--force"); err != nil {
		return err
	}
	_, err := r.Run(ctx, "commit", "--quiet", "--allow-empty", "--message", "The project as conduct copied it")
	return err
}

// initialise writes what git init would, without its process or the user's templates.
func initialise(gitDir string) error {
	for _, dir := range []string{"objects", "refs", "info"} {
		if err := os.MkdirAll(filepath.Join(gitDir, dir), 0o700); err != nil {
			return err
		}
	}
	for name, text := range map[string]string{
		"HEAD":            "ref: refs/heads/main\n",
		"config":          "[core]\n\trepositoryformatversion = 0\n[user]\n\tname = conduct\n\temail = conduct@localhost\n",
		"info/attributes": "* -text -eol -filter -ident -working-tree-encoding !diff !whitespace\n",
	} {
		if err := os.WriteFile(filepath.Join(gitDir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (r Repo) scratchEnvironment() []string {
	return []string{
		"GIT_DIR=" + r.gitDir, "GIT_WORK_TREE=.", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
		"HOME=" + r.gitDir, "XDG_CONFIG_HOME=" + r.gitDir,
	}
}

// scratchSettings give up size and durability for speed, because these repositories exist only for minutes.
func scratchSettings() [][2]string {
	return [][2]string{{"core.compression", "0"}, {"core.fsync", "none"}, {"fastimport.unpackLimit", "0"}}
}
