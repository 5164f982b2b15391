package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"conduct/internal/lists"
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

const copyMessage = "The project as conduct copied it"

// CommitAll makes a repository in gitDir with one commit, which holds every file of workTree.
func CommitAll(ctx context.Context, gitDir, workTree string) error {
	r := Repo{Dir: workTree, gitDir: gitDir}
	if err := initialise(r.gitDir); err != nil {
		return err
	}
	// Files that count as big go into one pack, which avoids creating an object file for each. Compressing it would take
	// longer than all the rest.
	if _, err := r.Run(ctx, "-c", "core.bigFileThreshold=1", "-c", "core.compression=0", "add", "--all", "--force"); err != nil {
		return err
	}
	return r.commitIndex(ctx)
}

// InitFrom makes dir a repository with one commit, without reading every file. dir must hold the files that [CommitAll]
// stored in model, except for the changed paths. The repository borrows model's objects. What is added later and
// matches exclude stays out of git status.
func InitFrom(ctx context.Context, model, dir string, changed, exclude []string) error {
	r := Repo{Dir: dir, gitDir: filepath.Join(dir, ".git")}
	if err := initialise(r.gitDir); err != nil {
		return err
	}
	files := map[string][]byte{
		"info/exclude":            []byte(strings.Join(exclude, "\n") + "\n"),
		"objects/info/alternates": []byte(filepath.Join(model, "objects") + "\n"),
	}
	for _, name := range []string{"index", "refs/heads/main"} {
		data, err := os.ReadFile(filepath.Join(model, name))
		if err != nil {
			return err
		}
		files[name] = data
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(r.gitDir, name), data, 0o600); err != nil {
			return err
		}
	}
	if len(changed) == 0 {
		return nil
	}
	// A path may have changed between a file and a folder, so all are removed before those that are files come back.
	present := lists.Filter(changed, func(name string) bool {
		info, err := Lstat(dir, name)
		return err == nil && !info.IsDir()
	})
	if err := r.updateIndex(ctx, "--force-remove", changed); err != nil {
		return err
	}
	if err := r.updateIndex(ctx, "--add", present); err != nil {
		return err
	}
	return r.commitIndex(ctx)
}

func (r Repo) updateIndex(ctx context.Context, action string, paths []string) error {
	var input strings.Builder
	for _, path := range paths {
		input.WriteString(path + "\x00")
	}
	_, err := r.RunWithInput(ctx, strings.NewReader(input.String()), "update-index", action, "-z", "--stdin")
	return err
}

// commitIndex makes the index the only commit. Unlike git commit, it does not look at the work tree.
func (r Repo) commitIndex(ctx context.Context) error {
	tree, err := r.Line(ctx, "write-tree")
	if err != nil {
		return err
	}
	commit, err := r.Line(ctx, "commit-tree", "-m", copyMessage, tree)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.gitDir, "refs/heads/main"), []byte(commit+"\n"), 0o600)
}

// initialise writes what git init would, without its process or the user's templates.
func initialise(gitDir string) error {
	for _, dir := range []string{"objects/info", "refs/heads", "info"} {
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
		// Without spare room, glibc grows and shrinks the heap for every file that git stores, which doubles the time.
		"MALLOC_TOP_PAD_=4194304",
	}
}

// scratchSettings give up size and durability for speed, because these repositories exist only for minutes.
func scratchSettings() [][2]string {
	return [][2]string{{"core.compression", "0"}, {"core.fsync", "none"}, {"fastimport.unpackLimit", "0"}}
}
