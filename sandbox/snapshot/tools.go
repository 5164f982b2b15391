package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/tree"
	"conduct/sandbox"
	"conduct/sandbox/home"
)

var cacheVariables = []string{
	"GOCACHE", "GOLANGCI_LINT_CACHE", "STATICCHECK_CACHE", "npm_config_cache", "UV_CACHE_DIR", "PIP_CACHE_DIR", "CCACHE_DIR",
}

// toolEnv moves the tools' caches to writable folders, because their default locations in the user's home are
// read-only.
func (t *Throwaway) toolEnv(workDir string) []string {
	// Python validates bytecode by the source's size and its time in whole seconds, so it could run stale code after a
	// quick edit.
	env := []string{"PYTHONDONTWRITEBYTECODE=1", "npm_config_update_notifier=false"}
	for _, name := range cacheVariables {
		env = append(env, name+"="+filepath.Join(t.cache(), strings.ToLower(name)))
	}
	if t.Dir != t.root {
		env = append(env, "CARGO_TARGET_DIR="+filepath.Join(workDir, "target")) // the workspace's own is read-only
	}
	return slices.Concat(env, t.env, t.pythonEnv(workDir))
}

// confinedToolEnv adapts the tools that fail where a level can only forbid a path, and cannot replace it.
func (t *Throwaway) confinedToolEnv(p sandbox.Policy) (env []string) {
	if p.Level == sandbox.Bubblewrap || p.Level == sandbox.CopyOnly {
		return nil
	}
	java := `JAVA_TOOL_OPTIONS=-Djava.io.tmpdir="` + p.Scratch + `"` // Java ignores TMPDIR
	if p.Level == sandbox.Seatbelt && p.NoNetwork {
		java += " -Djava.net.preferIPv4Stack=true" // Seatbelt does not take ::ffff:127.0.0.1 for loopback
	}
	env = append(env, java)
	if tree.Exists(t.side(yarnSettings)) {
		env = append(env, "YARN_CONFIG="+t.side(yarnSettings))
	}
	return env
}

const yarnSettings = "tools/yarnrc"

// addToolFolders prepares the tools that must write next to the packages that they have downloaded.
func (t *Throwaway) addToolFolders(ctx context.Context) error {
	userHome := os.Getenv("HOME")
	if len(t.manifests("Cargo.toml")) > 0 {
		cargoHome := cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(userHome, ".cargo"))
		t.overlayInPlace(ctx, cargoHome, t.hiddenInCargoHome(cargoHome)...) // Cargo can also work with a read-only one
	}
	if len(t.manifests("pom.xml")) > 0 {
		if err := t.addMavenRepository(ctx, filepath.Join(userHome, ".m2", "repository")); err != nil {
			return err
		}
	}
	if len(t.manifests("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")) > 0 {
		if err := t.addGradleHome(cmp.Or(os.Getenv("GRADLE_USER_HOME"), filepath.Join(userHome, ".gradle"))); err != nil {
			return err
		}
	}
	if !t.usesYarn1() {
		return nil
	}
	t.env = append(t.env, "YARN_CACHE_FOLDER="+filepath.Join(t.cache(), "yarn"))
	// Yarn 1 stops if it sees a ~/.npmrc that it cannot read. Later versions refuse the variable that prevents this.
	if tree.Exists(filepath.Join(userHome, ".npmrc")) {
		return os.WriteFile(t.side(yarnSettings), []byte("--no-default-rc true\n"), 0o600)
	}
	return nil
}

// hiddenInCargoHome lists the entries that an overlay of Cargo's folder leaves out. A model's code gets only what a build needs.
func (t *Throwaway) hiddenInCargoHome(dir string) []string {
	hidden := []string{"credentials", "credentials.toml"}
	if t.options.OwnCode {
		return hidden
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		isPlainConfig := (name == "config" || name == "config.toml") && !home.HoldsCredential(filepath.Join(dir, name))
		if !isPlainConfig && !slices.Contains([]string{"bin", "registry", "git"}, name) {
			hidden = lists.AppendNew(hidden, name)
		}
	}
	return hidden
}

func (t *Throwaway) usesYarn1() bool {
	return slices.ContainsFunc(t.manifests("yarn.lock"), func(file string) bool {
		lock, _ := git.ReadFile(t.Dir, file)
		return bytes.Contains(lock.Data, []byte("# yarn lockfile v1"))
	})
}

// overlayInPlace makes a folder of the user writable at its own path, without the named entries. It reports whether that
// works here.
func (t *Throwaway) overlayInPlace(ctx context.Context, dir string, hide ...string) bool {
	if !filepath.IsAbs(dir) || !tree.IsDir(dir) || tree.IsBeneath(sandbox.RealPath(dir), sandbox.RealPath(t.base.Project)) {
		return false
	}
	l := &layer{source: t.base.source(dir, nil), at: dir, hide: hide}
	t.layers = append(t.layers, l)
	return t.canMount(ctx, l.source) && t.prepareOverlay(ctx, l) == nil
}

// addMavenRepository gives Maven a writable local repository with the user's downloads. Without an overlay it is a new
// folder, with links to the packages and copies of the records that Maven rewrites.
func (t *Throwaway) addMavenRepository(ctx context.Context, users string) error {
	for _, name := range []string{"wrapper", "toolchains.xml"} {
		if err := linkIfPresent(filepath.Join(users, "..", name), t.side(mavenHome+"/.m2/"+name)); err != nil {
			return err
		}
	}
	t.mavenRepository = users
	if t.overlayInPlace(ctx, users) {
		return nil
	}
	own := t.side("tools/maven")
	t.mavenRepository = own
	if !tree.IsDir(users) {
		return nil
	}
	from := t.base.source(users, nil)
	if err := from.scan(); err != nil {
		return err
	}
	if err := makeFolders(ctx, own, parentFolders(slices.Values(from.names))); err != nil {
		return err
	}
	var records []string
	for _, name := range from.names {
		switch base := path.Base(name); {
		case strings.HasPrefix(base, "maven-metadata") || base == "resolver-status.properties":
			records = append(records, name)
		case base == "_remote.repositories" || slices.Contains([]string{".lastUpdated", ".sha1", ".lock"}, path.Ext(name)):
		default:
			if err := os.Symlink(filepath.Join(users, name), filepath.Join(own, name)); err != nil {
				return err
			}
		}
	}
	return cloneFiles(ctx, users, own, records)
}

// mavenHome stands in for the home folder when Maven must not look at the user's settings.
const mavenHome = "tools/maven-home"

// mavenEnv tells Maven where its repository is, and keeps it away from settings that it could see and not read. Without those
// settings it does not know the mirror from which a package came, so it must not ask.
func (t *Throwaway) mavenEnv(p sandbox.Policy) (env []string) {
	if t.mavenRepository == "" {
		return nil
	}
	var options []string
	isClosed := p.Closes(filepath.Join(os.Getenv("HOME"), ".m2", "settings.xml"))
	if isClosed {
		options = append(options, "-Duser.home="+t.side(mavenHome), "-Daether.enhancedLocalRepository.trackingFilename=untracked")
	}
	if isClosed || t.mavenRepository == t.side("tools/maven") {
		env = append(env, "MAVEN_OPTS="+strings.Join(append(options, "-Dmaven.repo.local="+t.mavenRepository), " "))
	}
	return env
}

func linkIfPresent(target, link string) error {
	if !tree.Exists(target) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return err
	}
	return os.Symlink(target, link)
}

// addGradleHome gives Gradle a home folder of its own, from which it can read the user's downloads. The user's build
// cache and gradle.properties, which often holds passwords, are not part of it.
func (t *Throwaway) addGradleHome(users string) error {
	own := t.side("tools/gradle")
	t.env = append(t.env, "GRADLE_USER_HOME="+own)
	if tree.IsDir(filepath.Join(users, "caches", "modules-2")) {
		t.env = append(t.env, "GRADLE_RO_DEP_CACHE="+filepath.Join(users, "caches"))
	}
	scripts, _ := fs.Glob(os.DirFS(users), "init.d/*")
	for _, script := range scripts {
		if path := filepath.Join(users, script); !home.HoldsCredential(path) {
			t.needs = append(t.needs, path)
		}
	}
	for _, pattern := range []string{"wrapper/dists/*/*", "jdks", "init.d"} {
		dirs, _ := fs.Glob(os.DirFS(users), pattern)
		for _, dir := range dirs {
			if !tree.IsDir(filepath.Join(users, dir)) {
				continue
			}
			if err := linkEntries(filepath.Join(users, dir), filepath.Join(own, dir), isLockFile); err != nil {
				return err
			}
		}
	}
	return nil
}

func isLockFile(name string) bool {
	return strings.HasSuffix(name, ".lck") || strings.HasSuffix(name, ".lock")
}
