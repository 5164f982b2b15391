package brief

import (
	"io/fs"
	"os"
	"path/filepath"

	"conduct/internal/fault"
	"conduct/internal/textfile"
)

// attachmentsPerLimit bounds all attachments together, as a multiple of the limit on one.
const attachmentsPerLimit = 8

// checkSizesOf refuses files that are too large to attach, before any of them is read. A pipe has no size yet, so
// the limits are checked again while reading.
func (r *reader) checkSizesOf(paths []string) error {
	sum := r.attachedBytes
	seen := map[string]bool{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || path == "-" || !info.Mode().IsRegular() || seen[realPath(path)] {
			continue
		}
		seen[realPath(path)] = true
		if info.Size() > r.MaxAttachment {
			return fault.Usage("%w", textfile.TooLarge(path, r.MaxAttachment)).Hint(attachmentTooLargeHint)
		}
		sum += info.Size()
	}
	return r.checkSum(sum)
}

func (r *reader) checkSum(sum int64) error {
	if sum/attachmentsPerLimit > r.MaxAttachment {
		return textfile.TooLarge("the sum of the attachments", attachmentsPerLimit*r.MaxAttachment).Hint(attachmentTooLargeHint)
	}
	return nil
}

// regularFilesIn lists the files under dir, without links and git's own files.
func regularFilesIn(dir string) []string {
	var paths []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
