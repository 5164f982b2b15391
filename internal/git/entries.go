package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"conduct/internal/fault"
)

// Mode is the kind of a file, as git writes it.
type Mode string

// The modes.
const (
	Regular    Mode = "100644"
	Executable Mode = "100755"
	Symlink    Mode = "120000"
	Submodule  Mode = "160000"
)

// ModeOf returns the mode of a file on disk, or "" for a kind of file that git cannot hold.
func ModeOf(mode fs.FileMode) Mode {
	switch {
	case mode&fs.ModeSymlink != 0:
		return Symlink
	case !mode.IsRegular():
		return ""
	case mode&0o100 != 0:
		return Executable
	}
	return Regular
}

// Entry is a file of a commit or of the index.
type Entry struct {
	Path string
	Mode Mode
	ID   string
	// Repo is the folder of the repository that holds the object: the project's, or a submodule's.
	Repo string
}

// IsSafePath reports whether a slash-separated path stays in a work tree and out of every .git.
func IsSafePath(path string) bool {
	for part := range strings.SplitSeq(path, "/") {
		if part == "" || part == "." || part == ".." || strings.EqualFold(part, ".git") {
			return false
		}
	}
	return true
}

// Tree lists a commit's files under r.Dir. A submodule is replaced by its own files if its commit is available, and
// otherwise stays as one entry.
func (r Repo) Tree(ctx context.Context, commit string) ([]Entry, error) {
	lines, err := r.Records(ctx, "ls-tree", "-r", "-z", commit)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(lines))
	for _, line := range lines {
		head, path, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(head); len(fields) == 3 && IsSafePath(path) {
			entries = append(entries, Entry{Path: path, Mode: Mode(fields[0]), ID: fields[2], Repo: r.Dir})
		}
	}
	return r.withSubmodules(ctx, entries)
}

// Staged lists what a commit made now would hold, as Tree does.
func (r Repo) Staged(ctx context.Context) ([]Entry, error) {
	entries, unmerged, err := r.index(ctx)
	if err != nil {
		return nil, err
	}
	if len(unmerged) > 0 {
		return nil, fault.Usage("%q has a merge conflict that is not resolved", unmerged[0]).Hint("resolve it and run git add")
	}
	// A file marked by git add -N is in the index as an empty blob, yet would not be committed.
	intended, err := r.Records(ctx, "diff-files", "-z", "--name-only", "--relative", "--diff-filter=A", "--ignore-submodules")
	if err != nil {
		return nil, err
	}
	slices.Sort(intended)
	return r.withSubmodules(ctx, slices.DeleteFunc(entries, func(e Entry) bool {
		_, found := slices.BinarySearch(intended, e.Path)
		return found
	}))
}

func (r Repo) index(ctx context.Context) (entries []Entry, unmerged []string, err error) {
	lines, err := r.Records(ctx, "ls-files", "-z", "--stage")
	for _, line := range lines {
		head, path, _ := strings.Cut(line, "\t")
		switch fields := strings.Fields(head); {
		case len(fields) != 3 || !IsSafePath(path):
		case fields[2] != "0":
			unmerged = append(unmerged, path)
		default:
			entries = append(entries, Entry{Path: path, Mode: Mode(fields[0]), ID: fields[1], Repo: r.Dir})
		}
	}
	return entries, slices.Compact(unmerged), err
}

func (r Repo) withSubmodules(ctx context.Context, entries []Entry) ([]Entry, error) {
	all := make([]Entry, 0, len(entries))
	for _, e := range entries {
		if e.Mode == Submodule {
			if sub, ok := r.Nested(e.Path); ok {
				if _, ok := sub.Commit(ctx, e.ID); ok {
					inner, err := sub.Tree(ctx, e.ID)
					if err != nil {
						return nil, err
					}
					all = append(all, withPrefix(e.Path, inner)...)
					continue
				}
			}
		}
		all = append(all, e)
	}
	return all, ctx.Err()
}

func withPrefix(dir string, entries []Entry) []Entry {
	for i := range entries {
		entries[i].Path = dir + "/" + entries[i].Path
	}
	return entries
}

// Nested returns the repository that is checked out at path. It refuses a path that passes through a link.
func (r Repo) Nested(path string) (Repo, bool) {
	dir := filepath.Join(r.Dir, path)
	if !IsTop(dir) {
		return Repo{}, false
	}
	info, err := Lstat(r.Dir, path)
	return Repo{Dir: dir}, err == nil && info.IsDir()
}

// isOtherCheckout reports whether the untracked folder at path was made by git worktree add. Such a folder is another
// checkout of some repository, and not a part of this project.
func (r Repo) isOtherCheckout(ctx context.Context, path string) bool {
	nested, ok := r.Nested(path)
	if !ok {
		return false
	}
	dirs, err := nested.Line(ctx, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
	own, common, _ := strings.Cut(dirs, "\n")
	return err == nil && own != common
}

// Lstat describes the file at path under dir. As in git, a path that passes through a link does not exist.
func Lstat(dir, path string) (info fs.FileInfo, err error) {
	for part := range strings.SplitSeq(path, "/") {
		if info != nil && !info.IsDir() {
			return nil, &fs.PathError{Op: "lstat", Path: path, Err: fs.ErrNotExist}
		}
		dir = filepath.Join(dir, part)
		if info, err = os.Lstat(dir); err != nil {
			return nil, err
		}
	}
	return info, nil
}

// Files lists the tracked and the unignored files under r.Dir. It returns submodules and other nested repositories
// separately. A tracked file may be missing from the disk.
func (r Repo) Files(ctx context.Context) (files, repositories []string, err error) {
	lines, err := r.Records(ctx, "ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard")
	for _, line := range lines {
		path, untracked := strings.CutPrefix(line, "? ")
		path, isRepository := strings.CutSuffix(path, "/")
		if !untracked {
			_, path, _ = strings.Cut(path, "\t")
			isRepository = strings.HasPrefix(line[2:], string(Submodule))
		}
		switch {
		case !IsSafePath(path):
		case isRepository && untracked && r.isOtherCheckout(ctx, path):
		case isRepository:
			repositories = append(repositories, path)
		default:
			files = append(files, strings.Clone(path))
		}
	}
	return files, repositories, err
}

// Read calls each with the index, size and content of every entry. The content is valid during the call, and
// nil if it is longer than limit.
func Read(ctx context.Context, entries []Entry, limit int64, each func(i int, size int64, content []byte) error) error {
	byRepo := map[string][]int{}
	for i, e := range entries {
		byRepo[e.Repo] = append(byRepo[e.Repo], i)
	}
	for dir, indexes := range byRepo {
		var ids bytes.Buffer
		for _, i := range indexes {
			ids.WriteString(entries[i].ID + "\n")
		}
		out, in := io.Pipe()
		done := make(chan struct{})
		go func() {
			defer close(done)
			in.CloseWithError(Repo{Dir: dir}.stream(ctx, &ids, in, "cat-file", "--batch", "--buffer"))
		}()
		err := readBatch(bufio.NewReaderSize(out, 1<<16), entries, indexes, limit, each)
		_ = out.Close()
		<-done
		if err != nil {
			return err
		}
	}
	return nil
}

func readBatch(out *bufio.Reader, entries []Entry, indexes []int, limit int64, each func(int, int64, []byte) error) error {
	buffer := []byte{}
	for _, i := range indexes {
		header, err := out.ReadString('\n')
		if _, failed := errors.AsType[*Error](err); err != nil && !failed {
			return err
		}
		fields := strings.Fields(header)
		if len(fields) != 3 {
			return fault.Usage("git does not have the content of %q", entries[i].Path).
				Hint("conduct fetches nothing; in a partial clone, run: git fetch --refetch --no-filter")
		}
		size, err := strconv.ParseInt(fields[2], 10, 64)
		if err != nil {
			return fmt.Errorf("git cat-file printed %q", header)
		}
		var content []byte
		skip := int(size) + 1
		if size <= limit {
			buffer = slices.Grow(buffer[:0], int(size))
			content = buffer[:size]
			skip = 1 // only the line feed after the content
		}
		if _, err := io.ReadFull(out, content); err != nil {
			return err
		}
		if _, err := out.Discard(skip); err != nil {
			return err
		}
		if err := each(i, size, content); err != nil {
			return err
		}
	}
	return nil
}
