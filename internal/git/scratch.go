package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// Scratch is an empty, temporary repository that takes files byte for byte.
type Scratch struct{ Repo }

type scratchParent struct{}

// ScratchIn has the scratch repositories of all work under the returned context made in dir, not in TMPDIR.
// They hold the patches that they work on, and a process that is killed leaves them behind.
func ScratchIn(ctx context.Context, dir string) context.Context {
	return context.WithValue(ctx, scratchParent{}, dir)
}

// NewScratch makes a repository for workTree, and keeps it outside. With no workTree it has an empty one of
// its own. The caller removes it.
func NewScratch(ctx context.Context, workTree string) (Scratch, error) {
	parent, _ := ctx.Value(scratchParent{}).(string)
	gitDir, err := os.MkdirTemp(parent, "conduct-git-")
	if err != nil {
		return Scratch{}, err
	}
	if gitDir, err = filepath.Abs(gitDir); err != nil {
		return Scratch{}, err
	}
	s := Scratch{Repo{Dir: workTree, gitDir: gitDir}}
	if workTree == "" {
		s.Dir = filepath.Join(gitDir, "tree")
		err = os.Mkdir(s.Dir, 0o700)
	}
	if err = errors.Join(err, initialise(gitDir)); err != nil {
		s.Remove()
		return Scratch{}, err
	}
	return s, nil
}

// Remove deletes the repository, but not a work tree that it was given.
func (s Scratch) Remove() { _ = os.RemoveAll(s.gitDir) }

// Snapshot makes dir a repository with one commit, which holds every file in it. What is added later and
// matches exclude stays out of git status.
func Snapshot(ctx context.Context, dir string, exclude []string) error {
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
	// Files that count as big go into one pack, which spares the file system an object for each.
	if _, err := r.Run(ctx, "-c", "core.bigFileThreshold=1", "add", "--all", "--force"); err != nil {
		return err
	}
	_, err := r.Run(ctx, "commit", "--quiet", "--allow-empty", "--message", "The project as conduct copied it")
	return err
}

// initialise writes what git init would, without its process or the user's templates.
func initialise(gitDir string) error {
	var errs []error
	for _, dir := range []string{"objects", "refs", "info"} {
		errs = append(errs, os.MkdirAll(filepath.Join(gitDir, dir), 0o700))
	}
	for name, text := range map[string]string{
		"HEAD":            "ref: refs/heads/main\n",
		"config":          "[core]\n\trepositoryformatversion = 0\n[user]\n\tname = conduct\n\temail = conduct@localhost\n",
		"info/attributes": "* -text -eol -filter -ident -working-tree-encoding !diff !whitespace\n",
	} {
		errs = append(errs, os.WriteFile(filepath.Join(gitDir, name), []byte(text), 0o600))
	}
	return errors.Join(errs...)
}

func (r Repo) ownEnvironment() []string {
	return []string{
		"GIT_DIR=" + r.gitDir, "GIT_WORK_TREE=.", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
		"HOME=" + r.gitDir, "XDG_CONFIG_HOME=" + r.gitDir,
	}
}

// ownSettings trade size and durability for speed: these repositories live for minutes.
func ownSettings() [][2]string {
	return [][2]string{{"core.compression", "0"}, {"core.fsync", "none"}, {"fastimport.unpackLimit", "0"}}
}
