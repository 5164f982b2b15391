package harness

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/BurntSushi/toml"

	"conduct"
	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/internal/textfile"
	"conduct/internal/tomlfile"
	"conduct/internal/xdg"
)

const maxFileBytes = 1 << 20

// Catalog is every harness that conduct knows.
type Catalog struct {
	layers      []layer
	definitions []*Definition
	// errors are the patterns that apply to every harness. A harness's own patterns are tried first.
	errors Errors
	// namedBySettings is read once, before the first call starts, so a seat that changes a setting cannot open a file for
	// a later call. Its keys are the names of harnesses.
	namedBySettings func() map[string]settingsFiles
}

// layer is one file of definitions. The layers are decoded onto a definition in order, so a later file overrides an
// earlier one key by key.
type layer struct {
	name, text string
	builtIn    bool
	meta       toml.MetaData
	tables     struct {
		Harness map[string]toml.Primitive `toml:"harness"`
		Errors  toml.Primitive            `toml:"errors"`
	}
}

// UserFile returns the path of the user's own definitions. The file may not exist.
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
	return newCatalog(layers)
}

// With returns a catalog in which text, the content of a file called name, overrides c.
func (c *Catalog) With(name, text string) (*Catalog, error) {
	return newCatalog(append(slices.Clone(c.layers), layer{name: name, text: text}))
}

func newCatalog(layers []layer) (*Catalog, error) {
	c := &Catalog{layers: layers}
	c.namedBySettings = sync.OnceValue(c.readSettingsFiles)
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
			if len(key) > 1 && key[0] == "harness" {
				names = lists.AppendNew(names, key[1])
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

// parse decodes the layer, and checks it first if it is a user's file. The built-in file is checked by a test instead.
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

// define builds and validates the definition called name. names lists every harness in the catalog.
func (c *Catalog) define(name string, names []string) (*Definition, error) {
	d := &Definition{Name: name, catalog: c}
	if err := c.apply(d, name, names, nil); err != nil {
		return nil, err
	}
	d.Vendor = cmp.Or(d.Vendor, name)
	d.Locality = cmp.Or(d.Locality, "cloud")
	d.Answer = cmp.Or(d.Answer, "stdout")
	d.MaxRetries = cmp.Or(d.MaxRetries, 3)
	if d.Efforts == nil && len(d.EffortArgs) > 0 {
		d.Efforts = EffortLevels
	}
	if d.Dialect != "" || d.Answer == "file" {
		d.Linger = cmp.Or(d.Linger, 2*time.Second)
	}
	// Plain stdout does not mark an answer as final, so a longer silence after the answer is taken as that mark.
	d.Linger = cmp.Or(d.Linger, 5*time.Second)
	if key, problem := d.findProblem(); problem != "" {
		return nil, fault.Usage("%s: harness %q: %s", c.position(name, key), name, problem)
	}
	return d, nil
}

// apply decodes the tables of name onto d. If name has a "like" key, the harness that it names is applied first.
// visited holds the harnesses whose "like" led here, to detect a cycle.
func (c *Catalog) apply(d *Definition, name string, names, visited []string) error {
	var own struct {
		Like string `toml:"like"`
	}
	if err := c.decode(name, &own); err != nil {
		return err
	}
	if own.Like != "" {
		if !slices.Contains(names, own.Like) || slices.Contains(visited, name) {
			return fault.Usage("%s: harness %q: like = %q must name another harness, which is not like this one",
				c.position(name, "like"), name, own.Like)
		}
		if err := c.apply(d, own.Like, names, append(visited, name)); err != nil {
			return err
		}
		d.Vendor = cmp.Or(d.Vendor, own.Like)
		d.Auto = false
	}
	if l := c.lastToSet(name, "command"); l != nil {
		d.folder, _ = filepath.Abs(filepath.Dir(l.name))
		d.builtInCommand = l.builtIn
	}
	return c.decode(name, d)
}

func (c *Catalog) decode(name string, into any) error {
	for i := range c.layers {
		l := &c.layers[i]
		if table, ok := l.tables.Harness[name]; ok {
			d, isDefinition := into.(*Definition)
			if isDefinition {
				d.dropInheritedFlagCheck(l, name)
			}
			if err := l.meta.PrimitiveDecode(table, into); err != nil {
				return fault.Usage("%s: %v", l.name, err)
			}
			if isDefinition {
				d.checkToolOverride(l, name)
			}
		}
	}
	return nil
}

// lastToSet returns the last layer that sets the key at path under [harness], or nil.
func (c *Catalog) lastToSet(path ...string) *layer {
	for i := range slices.Backward(c.layers) {
		if c.layers[i].meta.IsDefined(append([]string{"harness"}, path...)...) {
			return &c.layers[i]
		}
	}
	return nil
}

// BuiltIn reports whether conduct itself defines a harness of this name.
func (d *Definition) BuiltIn() bool { return d.catalog.layers[0].meta.IsDefined("harness", d.Name) }

// Overrides reports whether one of the user's files sets this key of the harness, or with no key, any of them.
func (d *Definition) Overrides(key ...string) bool {
	l := d.catalog.lastToSet(append([]string{d.Name}, key...)...)
	return l != nil && !l.builtIn
}

// position returns the file:line of a harness's key, or of its table if the key is not set.
func (c *Catalog) position(name, key string) string {
	if l := c.lastToSet(name, key); l != nil {
		return tomlfile.Position(l.name, l.text, "harness", name, key)
	}
	l := c.lastToSet(name)
	return tomlfile.Position(l.name, l.text, "harness", name)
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
		Hint("the harnesses are %s; add one in %s", strings.Join(names, ", "), UserFile())
}

// All returns the harnesses in the order of their files.
func (c *Catalog) All() []*Definition { return slices.Clone(c.definitions) }

// StateOfOthers returns the paths of the logins and state of every vendor except d's. A call of d must not read them.
// If d is nil or isolated, it returns the paths of all vendors.
func (c *Catalog) StateOfOthers(d *Definition) []string {
	var all, own []string
	for _, other := range c.definitions {
		state := expandPaths(slices.Concat(other.Writable, other.Private, other.LoginFiles))
		all = append(all, state...)
		if d != nil && !d.Isolated && other.Vendor == d.Vendor {
			own = append(own, state...)
		}
	}
	// A harness that inherits from d through "like" lists d's paths too, even if it names another vendor.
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
