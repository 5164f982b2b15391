package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// These name the parts of the folder that [Throwaway.SaveBuilds] fills.
const (
	goBuilds    = "gocache"
	cargoBuilds = "cargo"
)

// UserBuildCache returns the folder that the user has named for the build caches of all runs, or "".
func UserBuildCache() string {
	if dir := os.Getenv("CONDUCT_BUILD_CACHE"); filepath.IsAbs(dir) {
		return dir
	}
	return ""
}

// cache returns the writable folder of the caches that have no layer. A run's throwaway copies share it, so that only the
// first build is slow.
func (t *Throwaway) cache() string {
	if t.options.OwnCaches {
		return t.side("cache")
	}
	return cmp.Or(t.base.Cache, UserBuildCache(), t.base.Dir+cacheSuffix)
}

// addBuildCaches gives Go and Cargo what they have compiled before.
func (t *Throwaway) addBuildCaches(ctx context.Context) error {
	if err := t.addGoCache(ctx); err != nil {
		return err
	}
	own := t.crateNames()
	for _, dir := range t.topFolders("Cargo.toml") {
		if err := t.addCargoTarget(ctx, dir, own); err != nil {
			return err
		}
	}
	return nil
}

// topFolders returns the folders of the throwaway copy that have this manifest, and are not inside another such folder.
func (t *Throwaway) topFolders(manifest string) (top []string) {
	dirs := lists.Map(t.manifests(manifest), path.Dir)
	for _, dir := range dirs {
		isAbove := func(other string) bool { return other != dir && (other == "." || tree.IsBeneath(dir, other)) }
		if info, err := git.Lstat(t.Dir, dir); err == nil && info.IsDir() && !slices.ContainsFunc(dirs, isAbove) {
			top = lists.AppendNew(top, dir)
		}
	}
	return top
}

// buildSource chooses between the user's build cache, which may be "", and a part of the one that conduct keeps. The
// user's holds other projects and may embed withheld files, so a model's code never gets it. It is also too large to copy.
func (t *Throwaway) buildSource(ctx context.Context, users, part string) *source {
	if t.options.OwnCode {
		if s := t.mountableSource(ctx, users); s != nil {
			return s
		}
	}
	if t.options.KeptBuilds == nil {
		return nil
	}
	if kept := t.options.KeptBuilds(); kept != "" && tree.IsDir(filepath.Join(kept, part)) {
		return t.base.source(filepath.Join(kept, part), nil)
	}
	return nil
}

// mountableSource returns nil unless dir can be an overlay.
func (t *Throwaway) mountableSource(ctx context.Context, dir string) *source {
	if s := t.base.source(dir, nil); tree.IsDir(dir) && t.canMount(ctx, s) {
		return s
	}
	return nil
}

func (t *Throwaway) addGoCache(ctx context.Context) error {
	userCache, _ := os.UserCacheDir()
	users := cmp.Or(os.Getenv("GOCACHE"), filepath.Join(userCache, "go-build"))
	if !filepath.IsAbs(users) {
		users = ""
	}
	if !t.options.OwnCode && tree.IsDir(users) && !tree.IsBeneath(users, t.cache()) {
		t.hide = append(t.hide, users)
	}
	if len(t.manifests("go.mod")) == 0 || t.cache() == UserBuildCache() {
		return nil
	}
	from := t.buildSource(ctx, users, goBuilds)
	if named := filepath.Join(UserBuildCache(), goBuilds); from == nil && t.options.OwnCaches && filepath.IsAbs(named) {
		from = t.mountableSource(ctx, named)
	}
	if from == nil {
		return nil
	}
	at := t.side("tools/" + goBuilds)
	t.env = append(t.env, "GOCACHE="+at)
	return t.addLayer(ctx, &layer{source: from, at: at})
}

func (t *Throwaway) addCargoTarget(ctx context.Context, dir string, own []string) error {
	target := path.Join(dir, "target")
	if tree.Exists(filepath.Join(t.Dir, target)) {
		return nil
	}
	users := ""
	if _, err := git.Lstat(t.base.Project, target+"/.rustc_info.json"); err == nil && !t.base.withheld.covers(target+"/") {
		users = filepath.Join(t.base.Project, target)
	}
	from := t.buildSource(ctx, users, path.Join(cargoBuilds, target))
	if from == nil {
		return nil
	}
	t.dependencies = append(t.dependencies, target)
	hide := staleBuilds(os.DirFS(from.dir), ".", own)
	return t.addLayer(ctx, &layer{source: from, at: filepath.Join(t.Dir, target), hide: hide, large: true})
}

// crateNames returns the names of the Rust packages whose source is in the throwaway copy.
func (t *Throwaway) crateNames() (names []string) {
	for _, file := range t.manifests("Cargo.toml") {
		var manifest struct{ Package struct{ Name string } }
		content, _ := git.ReadFile(t.Dir, file)
		if toml.Unmarshal(content.Data, &manifest) != nil {
			return []string{anyCrate}
		}
		names = append(names, manifest.Package.Name)
	}
	return names
}

// anyCrate stands for every package, if the name of one cannot be read.
const anyCrate = "*"

// staleBuilds lists what must be hidden in a folder of Cargo's target, because it may have been built from other source.
// Cargo goes by file times, which say nothing about that. So it loses its records of the project's own packages, and
// every finished program. It keeps the dependencies, and the compiler's incremental cache, which goes by content.
func staleBuilds(target fs.FS, dir string, own []string) (stale []string) {
	entries, _ := fs.ReadDir(target, dir)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch {
		case entry.Type() == fs.ModeSymlink:
			stale = append(stale, name)
		case slices.Contains([]string{"deps", "incremental", ".rustc_info.json", "CACHEDIR.TAG"}, entry.Name()):
		case entry.Name() == ".fingerprint" || entry.Name() == "build":
			stale = append(stale, ownUnits(target, name, own)...)
		case hasProfile(target, name):
			stale = append(stale, staleBuilds(target, name, own)...)
		default:
			stale = append(stale, name)
		}
	}
	return stale
}

// ownUnits lists the entries of dir that belong to one of the packages. Cargo names them NAME-HASH.
func ownUnits(target fs.FS, dir string, own []string) (units []string) {
	entries, _ := fs.ReadDir(target, dir)
	for _, entry := range entries {
		crate := entry.Name()[:max(strings.LastIndex(entry.Name(), "-"), 0)]
		if slices.Contains(own, crate) || slices.Contains(own, entry.Name()) || slices.Contains(own, anyCrate) {
			units = append(units, path.Join(dir, entry.Name()))
		}
	}
	return units
}

// hasProfile reports whether dir is a profile's folder, such as debug, or holds those of one platform.
func hasProfile(target fs.FS, dir string) bool {
	sub, _ := fs.Sub(target, dir)
	own, _ := fs.Glob(sub, ".fingerprint")
	inner, _ := fs.Glob(sub, "*/.fingerprint")
	return len(own)+len(inner) > 0
}

// BuildManifests are the files that say what a project's builds depend on.
var BuildManifests = []string{"go.mod", "go.sum", "Cargo.toml", "Cargo.lock"}

// SaveBuilds compiles the project and its tests without the network, runs no test, and leaves the build caches in the
// folder [Copy.Cache]. What does not compile is missing from them.
func (t *Throwaway) SaveBuilds(ctx context.Context, base sandbox.Policy) error {
	lines := map[string]string{
		"go.mod":     "go test -exec true ./...; go vet ./...",
		"Cargo.toml": "cargo test --offline --workspace --no-run",
	}
	for manifest, line := range lines {
		for _, dir := range t.topFolders(manifest) {
			const limit = 30 * time.Minute
			build := Command{Line: `cd "./$FOLDER" && { ` + line + "; }", Env: []string{"FOLDER=" + dir}, Timeout: limit, Output: io.Discard}
			if _, err := t.Command(ctx, base, build); err != nil {
				return fmt.Errorf("filling the build cache: %w", err)
			}
		}
	}
	for _, dir := range t.topFolders("Cargo.toml") {
		target := path.Join(dir, "target")
		if info, err := git.Lstat(t.Dir, target); err != nil || !info.IsDir() {
			continue
		}
		if err := moveInto(filepath.Join(t.Dir, target), filepath.Join(t.cache(), cargoBuilds, target)); err != nil {
			return fmt.Errorf("filling the build cache: %w", err)
		}
	}
	return nil
}

func moveInto(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.Rename(from, to)
}
