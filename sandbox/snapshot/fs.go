package snapshot

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"conduct/internal/git"
	"conduct/internal/lists"
)

// FS returns the regular files that the copy will contain, so that they can be read before it is made.
func (l *Listing) FS(ctx context.Context) fs.FS {
	files := lists.Filter(l.Files, func(f File) bool { return f.Mode != git.Symlink })
	return listedFS{files, func(f *File) ([]byte, error) { return l.content(ctx, f) }}
}

// listedFS finds a name by binary search, because the search for a project's checks tries hundreds of missing names.
type listedFS struct {
	files []File
	read  func(*File) ([]byte, error)
}

func (s listedFS) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	if i, ok := s.search(name); ok {
		return &listedFile{info: listedInfo{path.Base(name), &s.files[i]}, read: s.read}, nil
	}
	entries := s.entries(strings.TrimPrefix(name+"/", "./"))
	if len(entries) == 0 && name != "." {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return &listedFile{info: listedInfo{name: path.Base(name)}, entries: entries}, nil
}

func (s listedFS) search(name string) (int, bool) {
	return slices.BinarySearchFunc(s.files, name, compareToPath)
}

// entries lists the folder whose files start with prefix.
func (s listedFS) entries(prefix string) (entries []fs.DirEntry) {
	for i, _ := s.search(prefix); i < len(s.files) && strings.HasPrefix(s.files[i].Path, prefix); {
		name, _, isFolder := strings.Cut(s.files[i].Path[len(prefix):], "/")
		info := listedInfo{name: name}
		if isFolder {
			i, _ = s.search(prefix + name + string('/'+1)) // the first path after the folder's contents
		} else {
			info.file = &s.files[i]
			i++
		}
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	return entries
}

// listedFile is an open file or folder. The content is loaded on the first Read, because a glob opens every file that
// it visits.
type listedFile struct {
	info    listedInfo
	read    func(*File) ([]byte, error)
	data    io.Reader
	entries []fs.DirEntry
}

func (f *listedFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *listedFile) Close() error               { return nil }

func (f *listedFile) Read(p []byte) (int, error) {
	if f.info.IsDir() {
		return 0, &fs.PathError{Op: "read", Path: f.info.name, Err: fs.ErrInvalid}
	}
	if f.data == nil {
		data, err := f.read(f.info.file)
		if err != nil {
			return 0, err
		}
		f.data = bytes.NewReader(data)
	}
	return f.data.Read(p)
}

func (f *listedFile) ReadDir(n int) ([]fs.DirEntry, error) {
	if !f.info.IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: f.info.name, Err: fs.ErrInvalid}
	}
	if n > 0 && len(f.entries) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.entries) {
		n = len(f.entries)
	}
	entries := f.entries[:n:n]
	f.entries = f.entries[n:]
	return entries, nil
}

// listedInfo describes a file, or a folder if file is nil.
type listedInfo struct {
	name string
	file *File
}

func (i listedInfo) Name() string       { return i.name }
func (i listedInfo) IsDir() bool        { return i.file == nil }
func (i listedInfo) ModTime() time.Time { return time.Time{} }
func (i listedInfo) Sys() any           { return nil }

func (i listedInfo) Size() int64 {
	if i.IsDir() {
		return 0
	}
	return i.file.Size
}

func (i listedInfo) Mode() fs.FileMode {
	if i.IsDir() {
		return fs.ModeDir | 0o555
	}
	return fs.FileMode(readOnly(i.file.Mode))
}
