package dialect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tidwall/jsonc"
)

// Env is the environment that a CLI inherits, which says where the user's settings are.
type Env map[string]string

// folder returns the value of the variable, or else the folder at fallback inside HOME.
func (e Env) folder(variable, fallback string) string {
	return cmp.Or(e[variable], filepath.Join(e["HOME"], fallback))
}

// Call is the information about a call that a dialect gets before the call starts.
type Call struct {
	Env   Env
	Model string
	// Files are the definition's files, by name.
	Files map[string]string
	// Dir is where the CLI starts. Scratch is a folder that the CLI can write to, which is removed after the call.
	Dir, Scratch string
	Images       []Image
}

// Image is an attached image, which is also a file in the CLI's working folder.
type Image struct {
	// Path is relative to that folder. It must not contain a comma or a brace, which some CLIs would interpret.
	Path string
	Data []byte
}

// Setup is what a call needs that depends on the user's own settings, and so cannot be in harnesses.toml.
type Setup struct {
	// Args follow the definition's command.
	Args []string
	// Env changes the inherited environment. An empty value removes a variable.
	Env map[string]string
	// Hide lists files that the CLI would load, and that no option turns off.
	Hide []string
	// Encode, if set, replaces the dialect's own.
	Encode func(prompt string) string
	// Finish, if set, runs after the process has exited.
	Finish func() error
}

// settings is a CLI's settings file.
type settings = map[string]any

// parseSettings reads JSON that may have a BOM, comments and trailing commas. Empty text gives empty settings.
func parseSettings(name string, text []byte) (settings, error) {
	s := settings{}
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	if len(text) == 0 || string(text) == "null" {
		return s, nil
	}
	if err := json.Unmarshal(jsonc.ToJSON(text), &s); err != nil {
		return nil, fmt.Errorf("cannot read the settings in %s: %w", name, err)
	}
	return s, nil
}

// readSettings reads a settings file. A missing file gives empty settings.
func readSettings(path string) (settings, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parseSettings(path, text)
}

// putFiles merges the definition's files into s, in the order of names. A file that it does not have adds nothing.
func (c Call) putFiles(s settings, names ...string) error {
	for _, name := range names {
		defined, err := parseSettings(name, []byte(c.Files[name]))
		if err != nil {
			return err
		}
		put(s, defined)
	}
	return nil
}

func writeSettings(path string, s settings) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return writeFile(path, text)
}

func writeFile(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// lookup returns the value at a path of keys, or nil.
func lookup(s settings, keys ...string) any {
	var value any = s
	for _, key := range keys {
		table, _ := value.(settings)
		value = table[key]
	}
	return value
}

// put sets the value at a path of keys, merging tables. A nil value changes nothing.
func put(s settings, value any, keys ...string) {
	if table, ok := value.(settings); ok && len(table) > 0 {
		for key, inner := range table {
			put(s, inner, append(keys[:len(keys):len(keys)], key)...)
		}
		return
	}
	if value == nil || len(keys) == 0 {
		return
	}
	for _, key := range keys[:len(keys)-1] {
		if _, ok := s[key].(settings); !ok {
			s[key] = settings{}
		}
		s = s[key].(settings)
	}
	s[keys[len(keys)-1]] = value
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
