package sandbox

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// watchSettings returns a function that lists the settings that have changed since.
func (p Policy) watchSettings() (changed func() []string) {
	digest := contentDigest
	if p.Level == Bubblewrap || p.Level == Seatbelt {
		// The content is safe there, and a change to it is the user's own. But a link can be replaced.
		digest = RealPath
	}
	before := make([]string, len(p.Settings))
	for i, path := range p.Settings {
		before[i] = digest(path)
	}
	return func() []string {
		var paths []string
		for i, path := range p.Settings {
			if digest(path) != before[i] {
				paths = append(paths, path)
			}
		}
		return paths
	}
}

// contentDigest sums up a file or a tree. Folders count only by their files, since CLIs make empty ones,
// and a placeholder of a call under bubblewrap counts as missing.
func contentDigest(root string) string {
	const maxRead = 1 << 20
	sum := sha256.New()
	_ = filepath.WalkDir(RealPath(root), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // what cannot be read is absent from the sum
		}
		info, err := entry.Info()
		if err != nil || isPlaceholder(info) {
			return nil //nolint:nilerr // as above
		}
		target, _ := os.Readlink(path)
		fmt.Fprintf(sum, "%q %q %v %d\n", path, target, info.Mode(), info.Size())
		if !info.Mode().IsRegular() {
			return nil
		}
		if info.Size() > maxRead {
			fmt.Fprintln(sum, info.ModTime().UnixNano())
		} else if file, err := os.Open(path); err == nil {
			_, _ = io.CopyN(sum, file, maxRead)
			file.Close()
		}
		return nil
	})
	return string(sum.Sum(nil))
}
