package harness

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"conduct"
	"conduct/internal/fault"
	"conduct/internal/textfile"
	"conduct/internal/tomlfile"
	"conduct/internal/xdg"
)

const maxFileBytes = 1 << 20

// Catalog is every harness that conduct knows.
type Catalog struct {
	layers      []layer
	definitions []*Definition
	// errors are the patterns for any harness, tried after its own.
	errors Errors
}

// layer is one file. Its tables are decoded onto a definition in turn, which overrides it key by key.
type layer struct {
	name, text string
	builtIn    bool
	meta       toml.MetaData
	tables     struct {
		Harness map[string]toml.Primitive `toml:"harness"`
		Errors  toml.Primitive            `toml:"errors"`
	}
}

// UserFile holds the user's own definitions, if it exists.
func UserFile() string { return filepath.Join(xdg.Config(), "harnesses.toml") }

// Load reads the built-in definitions, then the user's harnesses.toml if there is one, then files.
func Load(files ...string) (*Catalog, error) {
	layers := []layer{{name: "built-in harnesses.toml", text: conduct.Harnesses, builtIn: true}}
	for i, path := range append([]string{UserFile()}, files...) {
		if path == "" {
			continue
		}
		text, err := textfile.Read(path, maxFileBytes)
		if i == 0 && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer{name: path, text: text})
	}
	return assemble(layers)
}

// With returns a catalog in which text, the content of a file called name, overrides c.
func (c *Catalog) With(name, text string) (*Catalog, error) {
	return assemble(append(slices.Clone(c.layers), layer{name: name, text: text}))
}

func assemble(layers []layer) (*Catalog, error) {
	c := &Catalog{layers: layers}
	var names []string
	for i := range layers {
		l := &layers[i]
		if err := l.parse(); err != nil {
			return nil, err
		}
		if l.meta.IsDefined("errors") {
			if err := l.meta.PrimitiveDecode(l.tables.Errors, &c.errors); err != nil {
				return nil, fault.Usage("%s: %v", l.name, err)
			}
		}
		for _, key := range l.meta.Keys() {
			if len(key) > 1 && key[0] == "harness" && !slices.Contains(names, key[1]) {
				names = append(names, key[1])
			}
		}
	}
	for _, name := range names {
		d, err := c.define(name, names)
		if err != nil {
			return nil, err
		}
		c.definitions = append(c.definitions, d)
	}
	return c, nil
}

// parse checks a user's file in full. The built-in one is checked by a test, not at every start.
func (l *layer) parse() (err error) {
	if !l.builtIn {
		if err := l.check(); err != nil {
			return err
		}
	}
	l.tables.Harness = nil
	l.meta, err = toml.Decode(l.text, &l.tables)
	return err
}

func (c *Catalog) define(name string, names []string) (*Definition, error) {
	d := &Definition{Name: name, catalog: c}
	if err := c.apply(d, name, names, nil); err != nil {
		return nil, err
	}
	d.Vendor = cmp.Or(d.Vendor, name)
	d.Locality = cmp.Or(d.Locality, "cloud")
	d.Answer = cmp.Or(d.Answer, "stdout")
	d.MaxRetries = cmp.Or(d.MaxRetries, 3)
	if d.Dialect != "" || d.Answer == "file" {
		d.Linger = cmp.Or(d.Linger, 2*time.Second)
	}
	// Plain stdout has no mark of a final answer, so silence after one has to stand in for it.
	d.Linger = cmp.Or(d.Linger, 5*time.Second)
	if key, problem := d.problem(); problem != "" {
		return nil, fault.Usage("%s: harness %q: %s", c.place(name, key), name, problem)
	}
	return d, nil
}

// apply decodes onto d the tables of the harness that name is like, and then those of name.
func (c *Catalog) apply(d *Definition, name string, names, heirs []string) error {
	var own struct {
		Like string `toml:"like"`
	}
	if err := c.decode(name, &own); err != nil {
		return err
	}
	if own.Like != "" {
		if !slices.Contains(names, own.Like) || slices.Contains(heirs, name) {
			return fault.Usage("%s: harness %q: like = %q must name another harness, which is not like this one",
				c.place(name, "like"), name, own.Like)
		}
		if err := c.apply(d, own.Like, names, append(heirs, name)); err != nil {
			return err
		}
		d.Vendor, d.Auto = cmp.Or(d.Vendor, own.Like), false
	}
	if l := c.lastToSet(name, "command"); l != nil {
		d.folder, _ = filepath.Abs(filepath.Dir(l.name))
	}
	return c.decode(name, d)
}

func (c *Catalog) decode(name string, into any) error {
	for i := range c.layers {
		l := &c.layers[i]
		if table, ok := l.tables.Harness[name]; ok {
			if err := l.meta.PrimitiveDecode(table, into); err != nil {
				return fault.Usage("%s: %v", l.name, err)
			}
		}
	}
	return nil
}

func (c *Catalog) lastToSet(path ...string) *layer {
	for i := range slices.Backward(c.layers) {
		if c.layers[i].meta.IsDefined(append([]string{"harness"}, path...)...) {
			return &c.layers[i]
		}
	}
	return nil
}

// place is file:line of a harness's key, or of its table if the key is not set.
func (c *Catalog) place(name, key string) string {
	if l := c.lastToSet(name, key); l != nil {
		return tomlfile.Place(l.name, l.text, "harness", name, key)
	}
	l := c.lastToSet(name)
	return tomlfile.Place(l.name, l.text, "harness", name)
}

// Get returns a harness by name.
func (c *Catalog) Get(name string) (*Definition, error) {
	var names []string
	for _, d := range c.definitions {
		if d.Name == name {
			return d, nil
		}
		names = append(names, d.Name)
	}
	return nil, fault.Usage("unknown harness %q; the nearest is %q", name, fault.Nearest(name, names)).
		Hint("the harnesses are %s; add one in %s", strings.Join(names, ", "), filepath.Join(xdg.Config(), "harnesses.toml"))
}

// All returns the harnesses in the order of their files.
func (c *Catalog) All() []*Definition { return slices.Clone(c.definitions) }

// StateOfOthers returns the logins and state of every vendor but d's, which a call of d must not read.
// With a nil d, or one that is isolated, it returns everyone's.
func (c *Catalog) StateOfOthers(d *Definition) []string {
	var all, own []string
	for _, other := range c.definitions {
		state := expandPaths(slices.Concat(other.Writable, other.Private, other.LoginFiles))
		all = append(all, state...)
		if d != nil && !d.Isolated && other.Vendor == d.Vendor {
			own = append(own, state...)
		}
	}
	// A harness that is like d, under another vendor's name, lists d's paths too.
	all = slices.DeleteFunc(all, func(path string) bool { return slices.Contains(own, path) })
	slices.Sort(all)
	return slices.Compact(all)
}

// InAgentSession reports whether conduct was started by an agent CLI.
func (c *Catalog) InAgentSession() bool {
	return slices.ContainsFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return value != "" && c.isSessionMarker(name)
	})
}

func (c *Catalog) isSessionMarker(variable string) bool {
	return slices.ContainsFunc(c.definitions, func(d *Definition) bool { return matchesAny(d.SessionMarkers, variable) })
}
