package cases

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"conduct/internal/xdg"
)

// Each shipped case is one archive, so that Go's tools do not treat its project as a part of this module.
//
//go:embed shipped/*.txtar
var shipped embed.FS

// WriteShipped writes the cases that come with conduct into dir, a folder for each. It overwrites nothing.
func WriteShipped(dir string) error {
	archives, err := shipped.ReadDir("shipped")
	if err != nil {
		return err
	}
	for _, archive := range archives {
		data, err := shipped.ReadFile("shipped/" + archive.Name())
		if err != nil {
			return err
		}
		if err := txtar.Write(txtar.Parse(data), filepath.Join(dir, strings.TrimSuffix(archive.Name(), ".txtar"))); err != nil {
			return err
		}
	}
	return nil
}

// unpackShipped returns a folder of the shipped cases, in conduct's state, which no seat of any run can read.
// The folder's name is a hash of its content, so that an evaluation can be resumed after an upgrade.
func unpackShipped() (string, error) {
	hash := sha256.New()
	names, _ := fs.Glob(shipped, "shipped/*")
	for _, name := range names {
		data, _ := shipped.ReadFile(name)
		hash.Write(data)
	}
	dir := filepath.Join(xdg.State(), "cases", fmt.Sprintf("%x", hash.Sum(nil)[:8]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), ".draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	if err := WriteShipped(draft); err != nil {
		return "", err
	}
	// If dir exists, another process has just written the same cases.
	if err := os.Rename(draft, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return dir, nil
}
