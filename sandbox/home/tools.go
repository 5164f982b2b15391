package home

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// toolFolders are the toolchains and downloaded packages that no folder on PATH leads to. Each names only the part of a
// tool's folder that holds no credential.
const toolFolders = `
	$SSL_CERT_DIR $LD_LIBRARY_PATH $NIX_LD_LIBRARY_PATH $PKG_CONFIG_PATH $NODE_PATH $SDKROOT $DEVELOPER_DIR
	$GOROOT $GOMODCACHE $GOPATH/pkg/mod ~/go/pkg/mod
	$RUSTUP_HOME ~/.rustup $CARGO_HOME/registry $CARGO_HOME/git ~/.cargo/registry ~/.cargo/git
	$JAVA_HOME ~/.sdkman/candidates ~/.jdks ~/.m2/repository ~/.m2/wrapper ~/.m2/toolchains.xml ~/.ivy2/cache $XDG_CACHE_HOME/coursier
	$GRADLE_USER_HOME/caches/modules-2 $GRADLE_USER_HOME/wrapper $GRADLE_USER_HOME/jdks
	~/.gradle/caches/modules-2 ~/.gradle/wrapper ~/.gradle/jdks
	$NVM_DIR/versions ~/.nvm/versions $VOLTA_HOME ~/.volta $COREPACK_HOME $XDG_CACHE_HOME/node/corepack
	~/.npm/_cacache ~/.yarn/berry/cache $XDG_DATA_HOME/pnpm ~/Library/pnpm $XDG_CACHE_HOME/ms-playwright $XDG_CACHE_HOME/Cypress
	$PYENV_ROOT ~/.pyenv $XDG_DATA_HOME/uv/python ~/.local/lib
	$RBENV_ROOT ~/.rbenv $GEM_HOME $GEM_PATH ~/.gem/ruby $XDG_DATA_HOME/gem/ruby
	$DOTNET_ROOT $NUGET_PACKAGES ~/.nuget/packages
	$ASDF_DIR $ASDF_DATA_DIR ~/.asdf $MISE_DATA_DIR $XDG_DATA_HOME/mise $XDG_STATE_HOME/mise`

// toolSettings say which version or mirror a tool uses. Each is opened only if it holds no credential.
const toolSettings = `
	$CARGO_HOME/config.toml $CARGO_HOME/config ~/.cargo/config.toml ~/.cargo/config $XDG_CONFIG_HOME/go/env
	~/.asdfrc $XDG_CONFIG_HOME/mise/config.toml $XDG_CONFIG_HOME/mise/settings.toml`

// versionFiles are the files that version managers look for in the project and in each folder above it.
const versionFiles = `.tool-versions .python-version .node-version .nvmrc .ruby-version .java-version .go-version
	rust-toolchain rust-toolchain.toml mise.toml .mise.toml`

func (s *search) addToolFolders() {
	for _, path := range s.expand(toolFolders) {
		s.add(path)
	}
}

func (s *search) addToolSettings() {
	paths := s.expand(toolSettings)
	folders := []string{s.Home}
	for dir := filepath.Dir(s.Project); s.isClosed(dir); dir = filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	for _, dir := range folders {
		for name := range strings.FieldsSeq(versionFiles) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	for _, path := range paths {
		if isFile(path) && !HoldsCredential(path) {
			s.add(path)
		}
	}
}

// expand returns the paths of a table whose entries start with ~ or with one of the user's variables. A variable may hold a
// list, and an XDG variable also stands for its default.
func (s *search) expand(table string) (paths []string) {
	for entry := range strings.FieldsSeq(table) {
		start, rest, _ := strings.Cut(entry, "/")
		bases := []string{s.Home}
		if variable, ok := strings.CutPrefix(start, "$"); ok {
			bases = filepath.SplitList(os.Getenv(variable))
			if fallback := xdgFolders[variable]; fallback != "" {
				bases = append(bases, filepath.Join(s.Home, fallback))
			}
		}
		for _, base := range slices.Compact(bases) {
			if filepath.IsAbs(base) {
				paths = append(paths, filepath.Join(base, rest))
			}
		}
	}
	return paths
}

var credential = regexp.MustCompile(`(?i)token|passw|secret|_auth|authident|[_-]key|apikey|\[env\]|://[^/\s]*@`)

// HoldsCredential reports whether a tool's settings file may hold a password, a token or variables of the user.
func HoldsCredential(path string) bool {
	if !isFile(path) {
		return false
	}
	text, err := os.ReadFile(path)
	return err != nil || credential.Match(text)
}
