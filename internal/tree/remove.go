package tree

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
)

// Remove deletes a folder, including its read-only parts. It follows no link.
func Remove(dir string) error {
	// The user waits for the copy to be removed at the end of every run, so folders are emptied in parallel.
	folders, files := makeWritable(dir)
	if len(folders) > 1 {
		if root, err := os.OpenRoot(dir); err == nil {
			_ = InParallel(context.Background(), len(folders), func(i int, _ *[]byte) error {
				removeFiles(root, folders[i], files[folders[i]])
				return nil
			})
			_ = root.Close()
		}
	}
	return os.RemoveAll(dir) // removes the folders, and reports whatever could not be removed
}

// makeWritable makes each folder under dir writable, and lists them, relative to dir, with the files in each.
func makeWritable(dir string) (folders []string, files map[string][]string) {
	files = map[string][]string{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch name, _ := filepath.Rel(dir, path); {
		case err != nil:
		case entry.IsDir():
			_ = os.Chmod(path, 0o700)
			folders = append(folders, name)
		default:
			files[filepath.Dir(name)] = append(files[filepath.Dir(name)], entry.Name())
		}
		return nil
	})
	return folders, files
}

// removeFiles goes through root, so that a folder that has become a link cannot lead it outside.
func removeFiles(root *os.Root, folder string, names []string) {
	inner, err := root.OpenRoot(folder)
	if err != nil {
		return
	}
	defer inner.Close()
	for _, name := range names {
		_ = inner.Remove(name)
	}
}
