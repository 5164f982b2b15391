package git

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/fault"
)

// Working lists the work tree as git add --all would stage it, including the repositories inside it. A file that may
// differ from the index has no ID, and its content is on disk.
func (r Repo) Working(ctx context.Context) ([]Entry, error) {
	entries, unmerged, err := r.index(ctx)
	if err != nil {
		return nil, err
	}
	dirty, err := r.Records(ctx, "diff-files", "-z", "--raw", "--relative", "--no-renames", "--ignore-submodules")
	if err != nil {
		return nil, err
	}
	untracked, err := r.Records(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	untracked = slices.DeleteFunc(untracked, func(path string) bool {
		folder, isRepository := strings.CutSuffix(path, "/")
		return isRepository && r.isOtherCheckout(ctx, folder)
	})
	// The mode that git reports wins over the mode on disk, because core.fileMode may tell git to ignore the latter.
	onDisk := map[string]Mode{}
	for ; len(dirty) >= 2; dirty = dirty[2:] {
		onDisk[dirty[1]] = Mode(strings.Fields(dirty[0])[1])
	}
	for _, path := range append(untracked, unmerged...) {
		onDisk[strings.TrimSuffix(path, "/")] = ""
	}
	entries = slices.DeleteFunc(entries, func(e Entry) bool {
		if e.Mode == Submodule {
			if _, checkedOut := r.Nested(e.Path); checkedOut {
				onDisk[e.Path] = ""
			}
		}
		_, listed := onDisk[e.Path]
		return listed
	})
	for path, mode := range onDisk {
		if nested, ok := r.Nested(path); ok {
			inner, err := nested.Working(ctx)
			if err != nil {
				return nil, err
			}
			entries = append(entries, withPrefix(path, inner)...)
		} else if info, err := Lstat(r.Dir, path); err == nil && ModeOf(info.Mode()) != "" && IsSafePath(path) {
			if mode != Regular && mode != Executable || ModeOf(info.Mode()) == Symlink {
				mode = ModeOf(info.Mode())
			}
			entries = append(entries, Entry{Path: path, Mode: mode, Repo: r.Dir})
		}
	}
	return entries, nil
}

// Limits bound what [Repo.Between] holds in memory, in bytes.
type Limits struct{ File, Total int64 }

// Between returns what differs between two listings of r.Dir, in order of path. A file over the limit has
// its Mode, no Data, and TooLarge set.
func (r Repo) Between(ctx context.Context, before, after []Entry, limits Limits) ([]Edit, error) {
	sides := map[string][2]Entry{}
	for side, entries := range [][]Entry{before, after} {
		for _, e := range entries {
			pair := sides[e.Path]
			pair[side] = e
			sides[e.Path] = pair
			if pair[0].ID == pair[1].ID && pair[0].Mode == pair[1].Mode {
				delete(sides, e.Path)
			}
		}
	}
	paths := slices.Sorted(maps.Keys(sides))
	edits := make([]Edit, len(paths))
	l := loader{dir: r.Dir, limits: limits}
	for i, path := range paths {
		edits[i].Path = path
		for side, into := range []*Content{&edits[i].Old, &edits[i].New} {
			if err := l.load(sides[path][side], into); err != nil {
				return nil, err
			}
		}
	}
	keepBlob := func(i int, size int64, data []byte) error { return l.keep(l.into[i], size, bytes.Clone(data)) }
	if err := Read(ctx, l.blobs, limits.File, keepBlob); err != nil {
		return nil, err
	}
	for i := range edits {
		if e := sides[paths[i]][1]; e.Mode != "" && e.ID == "" {
			if err := undoCheckout(ctx, r.Dir, e, &edits[i]); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(edits, func(e Edit) bool { return e.Old.Equal(e.New) && !e.New.TooLarge }), nil
}

// loader reads files on disk immediately, and collects blobs so that they can be read in one batch.
type loader struct {
	dir    string
	limits Limits
	total  int64
	blobs  []Entry
	into   []*Content
}

func (l *loader) load(e Entry, into *Content) error {
	into.Mode = e.Mode
	switch {
	case e.Mode == "":
	case e.Mode == Submodule:
		into.Data = []byte(e.ID)
	case e.ID != "":
		l.blobs = append(l.blobs, e)
		l.into = append(l.into, into)
	default:
		info, err := Lstat(l.dir, e.Path)
		if err != nil {
			return err
		}
		var content Content
		if info.Size() <= l.limits.File {
			if content, err = ReadFile(l.dir, e.Path); err != nil {
				return fault.Usage("a changed file cannot be read: %w", err)
			}
		}
		return l.keep(into, info.Size(), content.Data)
	}
	return nil
}

func (l *loader) keep(into *Content, size int64, data []byte) error {
	into.Data = data
	into.TooLarge = size > l.limits.File
	l.total += int64(len(data))
	if l.total > l.limits.Total {
		return fault.Usage("the changed files hold more than %d bytes", l.limits.Total).
			Hint("ignore what is generated, review the change in parts, or raise --max-attachment")
	}
	return nil
}

// undoCheckout reverses what a checkout did to a file on disk, so that Git LFS and core.autocrlf do not look like
// edits.
func undoCheckout(ctx context.Context, dir string, entry Entry, e *Edit) error {
	if e.New.Mode != Symlink && matchesLFSPointer(filepath.Join(dir, e.Path), e.Old.Data) {
		e.New = Content{Mode: e.New.Mode, Data: e.Old.Data}
		return nil
	}
	if e.New.Mode == Symlink || !bytes.Contains(e.New.Data, []byte("\r\n")) || bytes.Contains(e.Old.Data, []byte("\r")) {
		return nil
	}
	repo := Repo{Dir: entry.Repo}
	path := strings.TrimPrefix(dir+"/"+e.Path, entry.Repo+"/")
	stored, err := repo.Line(ctx, "hash-object", "--", path)
	if err != nil {
		return err
	}
	raw, err := repo.Line(ctx, "hash-object", "--no-filters", "--", path)
	if err != nil {
		return err
	}
	if stored != raw {
		e.New.Data = ToLF(e.New.Data)
	}
	return nil
}

// matchesLFSPointer reports whether pointer is the Git LFS pointer of a file, which may be of any size.
func matchesLFSPointer(path string, pointer []byte) bool {
	if !bytes.HasPrefix(pointer, []byte("version https://git-lfs.")) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return err == nil && bytes.Contains(pointer, fmt.Appendf(nil, "\noid sha256:%x\n", sum.Sum(nil)))
}
