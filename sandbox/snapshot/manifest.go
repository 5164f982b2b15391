package snapshot

import (
	"bufio"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"conduct/internal/git"
)

// manifestEntry describes one file of a copy. The manifest is stored with gob, so the field names of the types in it
// must not change.
type manifestEntry struct {
	Path  string
	Mode  git.Mode
	Sum   [sha256.Size]byte
	Stamp stamp
}

// manifestHeader is the first value of the manifest. Files is the number of entries that follow it.
type manifestHeader struct {
	Project, Hash string
	Files         int
	Kept          withheldSet
	Added         []manifestEntry
	HasAgentFiles bool
}

// writeManifest is the last step of making a copy, so a copy without a manifest is incomplete. The file is not synced,
// because that would wait for the whole copy to reach the disk. OpenCopy checks the copy against it instead.
func (c *Copy) writeManifest() error {
	hash := sha256.New()
	for i := range c.files {
		f := &c.files[i]
		hash.Write([]byte(string(f.Mode) + f.Path + "\x00"))
		hash.Write(f.Sum[:])
	}
	c.Hash = hex.EncodeToString(hash.Sum(nil))
	file, err := os.OpenFile(c.Dir+manifestSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = c.encodeManifest(file)
	return errors.Join(err, file.Close())
}

// Hash is equal for listings whose files have equal names, modes and content.
func (l *Listing) Hash() string {
	hash := sha256.New()
	for _, f := range l.Files {
		if f.origin != nil && !f.isBlob() {
			f.sum = sha256.Sum256(f.origin.data)
		}
		hash.Write([]byte(string(f.Mode) + f.Path + "\x00"))
		hash.Write(f.sum[:])
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func (c *Copy) encodeManifest(w io.Writer) error {
	out := bufio.NewWriterSize(w, 1<<16)
	encoder := gob.NewEncoder(out)
	header := manifestHeader{Project: c.Project, Hash: c.Hash, Files: len(c.files), Kept: c.withheld, Added: c.added}
	header.HasAgentFiles = c.agentFiles != nil
	if err := encoder.Encode(header); err != nil {
		return err
	}
	for i := range c.files {
		if err := encoder.Encode(&c.files[i]); err != nil {
			return err
		}
	}
	return out.Flush()
}

func decodeManifest(r io.Reader, dir string) (*Copy, error) {
	decoder := gob.NewDecoder(r)
	var header manifestHeader
	if err := decoder.Decode(&header); err != nil {
		return nil, err
	}
	c := &Copy{Dir: dir, Project: header.Project, Hash: header.Hash, withheld: header.Kept, added: header.Added}
	if header.HasAgentFiles {
		var err error
		if c.agentFiles, err = OpenCopy(dir + agentSuffix); err != nil {
			return nil, err
		}
	}
	for range header.Files {
		var f manifestEntry
		if err := decoder.Decode(&f); err != nil {
			return nil, err
		}
		c.files = append(c.files, f)
	}
	return c, nil
}

// OpenCopy opens a copy made earlier. The error wraps fs.ErrNotExist if the copy is missing, incomplete or changed.
func OpenCopy(dir string) (*Copy, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(dir + manifestSuffix)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	incomplete := fmt.Errorf("the copy at %s is incomplete: %w", dir, fs.ErrNotExist)
	c, err := decodeManifest(file, dir)
	if err != nil {
		return nil, incomplete
	}
	if changed, err := c.Changed(); err != nil || len(changed) > 0 {
		return nil, incomplete
	}
	return c, nil
}

// Changed lists the paths that were added, edited or removed since the copy was made. It reads only the files whose
// time stamps have changed.
func (c *Copy) Changed() ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	missing := make(map[string]*manifestEntry, len(c.files))
	for _, files := range [][]manifestEntry{c.files, c.added} {
		for i := range files {
			missing[files[i].Path] = &files[i]
		}
	}
	var changed []string
	err := filepath.WalkDir(c.Dir, func(full string, entry fs.DirEntry, err error) error {
		if full == c.Dir || err == nil && entry.IsDir() {
			return err
		}
		name := full[len(c.Dir)+1:]
		if f, ok := missing[name]; !ok || !f.sameIn(c.Dir) {
			changed = append(changed, name)
		}
		delete(missing, name)
		return nil
	})
	for name := range missing {
		changed = append(changed, name)
	}
	slices.Sort(changed)
	return changed, err
}

// sameIn reports whether dir holds the file as it was copied.
func (f *manifestEntry) sameIn(dir string) bool {
	now, err := stampOf(dir + "/" + f.Path)
	if err != nil || now.Size != f.Stamp.Size || now.mode() != f.Mode {
		return false
	}
	if now == f.Stamp {
		return true
	}
	content, err := git.ReadFile(dir, f.Path)
	return err == nil && sha256.Sum256(content.Data) == f.Sum
}
