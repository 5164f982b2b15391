// Package settings reads the two files that hold a project's and a user's settings.
//
// A project's conduct.toml ([LoadProject]) is untrusted: it can name seats, add criteria and checks, and
// make a run stricter, but it has no key that defines a harness, loosens confinement or gives consent.
// The user's own config.toml ([LoadUser]) holds default seats, caps and standing consent.
//
// A missing file gives the zero value. Anything else that cannot be understood is a usage error that names the line.
package settings

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"conduct/internal/fault"
	"conduct/internal/textfile"
	"conduct/internal/tomlfile"
)

const maxFileSize = 1 << 20

// file is a decoded settings file, kept so that an error about a value can give its line.
type file struct{ name, text string }

// errorAt returns a usage error that starts with the line of a key.
func (f file) errorAt(key []string, format string, args ...any) *fault.Error {
	return fault.Usage("%s: "+format, append([]any{tomlfile.Position(f.name, f.text, key...)}, args...)...)
}

func decode(name string, data []byte, into any) (file, error) {
	text, err := textfile.Decode(name, data)
	if err != nil {
		return file{name, text}, err
	}
	_, err = tomlfile.Decode(name, text, into)
	return file{name, text}, err
}

// read returns nil for a missing file. A broken link is an error, because its target may have set local_only.
func read(path string) ([]byte, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fault.Usage("%s is not a regular file", path).Hint("remove it, or put a TOML file there")
	}
	return textfile.ReadBytes(path, maxFileSize)
}
