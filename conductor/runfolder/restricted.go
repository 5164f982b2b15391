package runfolder

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"conduct/conductor/brief"
	"conduct/internal/lists"
	"conduct/internal/tree"
	"conduct/internal/xdg"
	"conduct/sandbox"
)

// placesFile has a line for each restricted run: its id, and the places that hold its text, each in quotes. It only grows.
// It is made from the index, and saves opening every run for every call.
func placesFile() string { return filepath.Join(xdg.State(), "restricted-places") }

// placesOf returns the real paths that hold the text of a restricted run: its folder, and the bugs that it was made from.
// All default folders of a project count as one place, and so does a registry, whose folder names would reveal titles.
func placesOf(entry Entry, b *brief.Brief) []string {
	dir := entry.Dir
	if dir == DefaultDir(entry.Project, entry.ID) {
		dir = filepath.Dir(dir)
	}
	places := append(b.RestrictedPaths(entry.Project), dir, filepath.Join(entry.Project, brief.RegistryFolder))
	return lists.Map(places, func(place string) string {
		if above, _, inRegistry := strings.Cut(place, "/"+brief.RegistryFolder+"/"); inRegistry {
			place = above + "/" + brief.RegistryFolder
		}
		return sandbox.RealPath(place)
	})
}

func savePlaces(id string, places []string) error {
	file, err := os.OpenFile(placesFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// The first line feed ends a line that a crash has cut off, and the last field shows that this one is whole.
	_, err = fmt.Fprintf(file, "\n%s\t%s\t.\n", id, strings.Join(lists.Map(places, strconv.Quote), "\t"))
	return errors.Join(err, file.Close())
}

// readPlaces returns the places of all restricted runs, sorted. It adds the runs that only the index knows, such as those of
// an older conduct.
func readPlaces() []string {
	ids, places := map[string]bool{}, map[string]bool{}
	data, _ := os.ReadFile(placesFile()) // what is missing comes from the index
	for line := range strings.Lines(string(data)) {
		line, whole := strings.CutSuffix(line, "\t.\n")
		if !whole {
			continue
		}
		fields := strings.Split(line, "\t")
		ids[fields[0]] = true
		for _, quoted := range fields[1:] {
			if place, err := strconv.Unquote(quoted); err == nil {
				places[place] = true
			}
		}
	}
	for _, name := range indexFiles() {
		if id, restricted := strings.CutSuffix(name, restrictedSuffix); restricted && !ids[id] {
			for _, place := range importPlaces(id) {
				places[place] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(places))
}

func importPlaces(id string) []string {
	entry, ok := readEntry(id + restrictedSuffix)
	if !ok {
		return nil
	}
	manifest, err := readManifest(entry.Dir)
	if err != nil {
		manifest.Brief = &brief.Brief{}
	}
	places := placesOf(entry, manifest.Brief)
	_ = savePlaces(id, places) // if this fails, the run is read again next time
	return places
}

// knownPlaces keeps the places until one of the files that they come from changes.
var knownPlaces struct {
	sync.Mutex
	version     string
	all, merged []string
}

func currentPlaces() (all, merged []string) {
	knownPlaces.Lock()
	defer knownPlaces.Unlock()
	version := placesFile()
	for _, path := range []string{placesFile(), indexDir()} {
		if info, err := os.Stat(path); err == nil {
			version += fmt.Sprint(" ", info.Size(), " ", info.ModTime().UnixNano())
		}
	}
	if version != knownPlaces.version {
		knownPlaces.version = version
		knownPlaces.all = readPlaces()
		knownPlaces.merged = mergePlaces(knownPlaces.all)
	}
	return knownPlaces.all, knownPlaces.merged
}

// mergePlaces replaces the places in a crowded folder by that folder, which ends in a slash. A sandbox needs a rule for each
// path, and cannot start with thousands. places are sorted, so those in one folder stand together.
func mergePlaces(places []string) []string {
	const crowd = 32
	var merged []string
	for _, place := range places {
		if n := len(merged); n > 0 && strings.HasSuffix(merged[n-1], "/") && strings.HasPrefix(place, merged[n-1]) {
			continue
		}
		merged = append(merged, place)
		if first := len(merged) - crowd; first >= 0 {
			if dir := commonFolder(merged[first], place); canHideWhole(dir) {
				merged = slices.DeleteFunc(merged, func(other string) bool { return strings.HasPrefix(other, dir+"/") })
				merged = append(merged, dir+"/")
			}
		}
	}
	return merged
}

func commonFolder(a, b string) string {
	dir := filepath.Dir(a)
	for !tree.IsBeneath(b, dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// canHideWhole reports whether seats can work without a folder.
func canHideWhole(dir string) bool {
	needed := append([]string{os.Getenv("HOME"), os.TempDir(), "/tmp", "/var/tmp"}, filepath.SplitList(os.Getenv("PATH"))...)
	holds := func(path string) bool { return tree.IsBeneath(path, dir) }
	return !slices.ContainsFunc(needed, holds) && !slices.ContainsFunc(lists.Map(needed, sandbox.RealPath), holds)
}

// stillPrivate reports whether a place still holds restricted text. Its path may be used for something else by now.
func stillPrivate(place string) bool {
	if !tree.Exists(place) {
		return false
	}
	holdsRuns := strings.HasSuffix(place, "/") || strings.HasSuffix(place, DefaultDir("/", ""))
	return holdsRuns || isRunFolder(place) || tree.Exists(filepath.Join(place, JournalFile)) || brief.StillRestricted(place)
}

// RestrictedPaths lists the paths to hide from every process, because they hold the text of this user's restricted runs.
// Where one folder has many of them, it lists that folder.
func RestrictedPaths() []string {
	_, merged := currentPlaces()
	return lists.Map(lists.Filter(merged, stillPrivate), filepath.Clean)
}

// RestrictedPathsIn lists exactly those paths in a project that hold the text of this user's restricted runs.
func RestrictedPathsIn(project string) []string {
	all, _ := currentPlaces()
	project = sandbox.RealPath(project)
	return lists.Filter(all, func(place string) bool { return tree.IsBeneath(place, project) && stillPrivate(place) })
}
