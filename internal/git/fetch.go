package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Fetch adds commits to the repository's objects, unless it has them. It changes nothing else: no ref, and not the depth of
// a shallow clone. helper is the only credential helper that git may ask.
//
// A repository's settings can name programs and addresses for a fetch. So git runs in an empty repository that shares only the
// objects, where the user's own settings apply and the project's do not.
func (r Repo) Fetch(ctx context.Context, url, helper string, commits []string) error {
	if _, err := r.Run(ctx, slices.Concat([]string{"rev-list", "--objects", "--quiet"}, commits, []string{"--not", "--all"})...); err == nil {
		return nil
	}
	common, err := r.Line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return err
	}
	// With these refs, only what is new is sent.
	refs, err := r.Run(ctx, "for-each-ref", "--format=create %(refname) %(objectname)", "refs/heads", "refs/remotes")
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "conduct-fetch-")
	if err != nil {
		return fmt.Errorf("making a folder to fetch in: %w", err)
	}
	defer os.RemoveAll(dir)
	empty := fetcher{dir: dir, helper: helper}
	if err := empty.run(ctx, nil, "init", "--quiet", "--bare", "--template="); err != nil {
		return err
	}
	if err := copyIfPresent(filepath.Join(common, "shallow"), filepath.Join(dir, "shallow")); err != nil {
		return fmt.Errorf("reading the depth of the clone: %w", err)
	}
	empty.objects = filepath.Join(common, "objects")
	if err := empty.run(ctx, refs, "update-ref", "--stdin"); err != nil {
		return err
	}
	return empty.run(ctx, nil, slices.Concat([]string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", url}, commits)...)
}

func copyIfPresent(from, to string) error {
	data, err := os.ReadFile(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}

// fetcher is the empty repository of [Repo.Fetch].
type fetcher struct{ dir, objects, helper string }

func (f fetcher) run(ctx context.Context, stdin []byte, args ...string) error {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		isAboutConnection := strings.HasPrefix(variable, "GIT_SSL_") || strings.HasPrefix(variable, "GIT_SSH")
		return Repo{}.redirects(variable) && !isAboutConnection
	})
	env = append(env, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_DIR="+f.dir)
	if f.objects != "" {
		env = append(env, "GIT_OBJECT_DIRECTORY="+f.objects)
	}
	// safeSettings turn off git's clean-up, which from here would take the project's own objects for unused.
	settings := slices.Concat(safeSettings, [][2]string{
		{"fetch.writeCommitGraph", "false"}, {"credential.helper", ""}, {"credential.helper", f.helper},
	})
	var options []string
	for _, s := range settings {
		options = append(options, "-c", s[0]+"="+s[1])
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Dir = f.dir
	cmd.Env = env
	cmd.WaitDelay = time.Second
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	err := cmd.Run()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && ctx.Err() == nil {
		return &Error{Command: args[0], Code: exit.ExitCode(), Stderr: stderr.String()}
	}
	return errors.Join(err, ctx.Err())
}
