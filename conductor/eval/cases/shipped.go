package cases

import (
	"embed"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

// Each shipped case is one archive, so that Go's tools do not take its project for a part of this module.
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
