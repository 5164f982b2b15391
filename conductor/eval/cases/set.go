package cases

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/fault"
	"conduct/internal/plain"
)

// Set is the cases of one folder.
type Set struct {
	Dir     string
	Shipped bool
	// Chosen are the cases to use, in order of name.
	Chosen []*Case

	all []*Case
}

func (s Set) String() string {
	if s.Shipped {
		return plain.Count(len(s.Chosen), "shipped case")
	}
	return plain.Count(len(s.Chosen), "case") + " in " + s.Dir
}

// Load reads the case in dir, or the cases directly inside it. If dir is "", it reads the shipped cases. If names are
// given, it chooses only those.
func Load(dir string, names ...string) (s Set, err error) {
	s.Shipped = dir == ""
	if s.Shipped {
		if dir, err = unpackShipped(); err != nil {
			return s, fmt.Errorf("unpacking the shipped cases: %w", err)
		}
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return s, unreadableFolder(err)
	}
	if s.Dir, err = filepath.EvalSymlinks(dir); err != nil {
		return s, unreadableFolder(err)
	}
	if s.all, err = readAll(s.Dir); err != nil {
		return s, err
	}
	var known []string
	for _, c := range s.all {
		known = append(known, c.Name)
		if len(names) == 0 || slices.Contains(names, c.Name) {
			s.Chosen = append(s.Chosen, c)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return s, fault.Usage("there is no case %q", name).Hint("the nearest is %q", fault.Nearest(name, known))
		}
	}
	return s, nil
}

func unreadableFolder(err error) error {
	return fault.Usage("cannot read the cases: %w", err).Hint("name a folder of cases, or none for the shipped ones")
}

func readAll(dir string) ([]*Case, error) {
	if isCase(dir) {
		c, err := Read(dir)
		return []*Case{c}, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, unreadableFolder(err)
	}
	var found []*Case
	for _, entry := range entries {
		if inner := filepath.Join(dir, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && isCase(inner) {
			c, err := Read(inner)
			if err != nil {
				return nil, err
			}
			found = append(found, c)
		}
	}
	if len(found) == 0 {
		return nil, fault.Usage("%s holds no case", dir).
			Hint(`a case is a folder with %s, %s, project/ and truth/; "conduct eval mine" makes them`, factsFile, symptomFile)
	}
	return found, nil
}
