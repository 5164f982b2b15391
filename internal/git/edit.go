package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/fault"
)

// Content is one version of a file. A link's Data is its target. The zero value means that there is no file.
type Content struct {
	Mode Mode
	Data []byte
	// TooLarge says that Data was not read.
	TooLarge bool
}

// Exists reports whether there is a file.
func (c Content) Exists() bool { return c.Mode != "" }

// Equal reports whether two versions are the same.
func (c Content) Equal(other Content) bool {
	return c.Mode == other.Mode && bytes.Equal(c.Data, other.Data)
}

// Edit is a file before and after a change. A rename is two edits.
type Edit struct {
	Path     string
	Old, New Content
}

// ReadFile reads path below dir without following any link. For a missing file, a folder or a pipe it returns
// the zero Content.
func ReadFile(dir, path string) (Content, error) {
	info, err := Lstat(dir, path)
	if errors.Is(err, fs.ErrNotExist) {
		return Content{}, nil
	} else if err != nil {
		return Content{}, err
	}
	c := Content{Mode: ModeOf(info.Mode())}
	switch c.Mode {
	case Symlink:
		var target string
		target, err = os.Readlink(filepath.Join(dir, path))
		c.Data = []byte(target)
	case Regular, Executable:
		c.Data, err = os.ReadFile(filepath.Join(dir, path))
	}
	return c, err
}

// Create makes a new file with this content in root, and the folders above it.
func (c Content) Create(root *os.Root, path string) error {
	if err := root.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if c.Mode == Symlink {
		return root.Symlink(string(c.Data), path)
	}
	perm := fs.FileMode(0o666)
	if c.Mode == Executable {
		perm = 0o777
	}
	f, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = f.Write(c.Data)
	return errors.Join(err, f.Close())
}

// Diff writes edits as a git patch, with renames found. The flags are git diff's, such as --binary.
func Diff(ctx context.Context, edits []Edit, flags ...string) ([]byte, error) {
	if len(edits) == 0 {
		return nil, nil
	}
	scratch, err := NewScratch(ctx, "")
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()
	var stream bytes.Buffer
	for _, side := range []string{"old", "new"} {
		fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter conduct <> 0 +0000\ndata 0\n", side)
		for _, e := range edits {
			c := e.Old
			if side == "new" {
				c = e.New
			}
			if c.Exists() {
				fmt.Fprintf(&stream, "M %s inline %s\ndata %d\n%s\n", c.Mode, quote(e.Path), len(c.Data), c.Data)
			}
		}
	}
	if _, err := scratch.RunWithInput(ctx, &stream, "fast-import", "--quiet"); err != nil {
		return nil, err
	}
	return scratch.Run(ctx, slices.Concat([]string{"diff-tree", "-r", "-p", "--find-renames"}, flags, []string{"old", "new", "--"})...)
}

// quote writes a path in git's C style.
func quote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace(path) + `"`
}

// PatchEdits returns what a patch would do to the files in dir, in order of path, and changes nothing.
// A patch that is malformed, does not fit, or names a path outside dir or inside .git is a usage fault.
func PatchEdits(ctx context.Context, dir string, patch []byte) ([]Edit, error) {
	scratch, err := NewScratch(ctx, "")
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()
	paths, err := scratch.patchPaths(ctx, patch)
	if err != nil {
		return nil, err
	}
	edits := make([]Edit, len(paths))
	for i, path := range paths {
		edits[i].Path = path
		if edits[i].Old, err = ReadFile(dir, path); err != nil {
			return nil, err
		}
	}
	err = scratch.apply(ctx, edits, patch, false)
	if fault.Is(err, fault.BadInput) && scratch.apply(ctx, edits, patch, true) == nil {
		err = nil // the patch fits once CRLF is read as LF
	}
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(edits, func(e Edit) bool { return e.Old.Equal(e.New) }), nil
}

// patchPaths lists the files that a patch reads or writes. Only the reversed patch names a rename's source.
func (s Scratch) patchPaths(ctx context.Context, patch []byte) ([]string, error) {
	var paths []string
	for _, direction := range []string{"--no-reverse", "--reverse"} {
		out, err := s.RunWithInput(ctx, bytes.NewReader(patch), "apply", "--numstat", "-z", direction)
		if gitErr, ok := errors.AsType[*Error](err); ok {
			return nil, fault.Usage("the patch cannot be read: %s", gitErr.Message()).Hint("make it with: git diff --binary")
		} else if err != nil {
			return nil, err
		}
		for _, line := range records(out) {
			fields := strings.SplitN(line, "\t", 3)
			path := fields[len(fields)-1]
			if !IsSafePath(path) {
				return nil, fault.Usage("the patch names %q, which is outside the project or inside .git", path)
			}
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// apply fills in each edit's New. With asLF, a file that has CRLF throughout is patched as if it had LF, which
// is how git stores it under core.autocrlf, and keeps its line ends.
func (s Scratch) apply(ctx context.Context, edits []Edit, patch []byte, asLF bool) error {
	if err := os.RemoveAll(s.Dir); err != nil {
		return err
	}
	if err := os.Mkdir(s.Dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	converts := func(c Content) bool { return asLF && allCRLF(c.Data) }
	for _, e := range edits {
		if converts(e.Old) {
			e.Old.Data = ToLF(e.Old.Data)
		}
		if e.Old.Exists() {
			if err := e.Old.Create(root, e.Path); err != nil {
				return err
			}
		}
	}
	_, err = s.RunWithInput(ctx, bytes.NewReader(patch), "apply", "--whitespace=nowarn")
	if gitErr, ok := errors.AsType[*Error](err); ok {
		return fault.Usage("the patch does not fit the project's files: %s", gitErr.Message())
	}
	if err != nil {
		return err
	}
	for i := range edits {
		e := &edits[i]
		if e.New, err = ReadFile(s.Dir, e.Path); err != nil {
			return err
		}
		if converts(e.Old) {
			e.New.Data = bytes.ReplaceAll(ToLF(e.New.Data), []byte("\n"), []byte("\r\n"))
		}
	}
	return nil
}

// ToLF turns CRLF into LF.
func ToLF(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) }

func allCRLF(data []byte) bool {
	n := bytes.Count(data, []byte("\r\n"))
	return n > 0 && n == bytes.Count(data, []byte("\n")) && bytes.IndexByte(data, 0) < 0
}
