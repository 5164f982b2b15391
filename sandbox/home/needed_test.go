package home

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"conduct/internal/tree"
)

// build makes the files of a layout under dir. "a->b" is a link, "a*" a program, and "a=text" a file with that text.
func build(t *testing.T, dir, layout string) {
	t.Helper()
	for entry := range strings.FieldsSeq(layout) {
		name, target, isLink := strings.Cut(entry, "->")
		name, text, _ := strings.Cut(name, "=")
		name, isProgram := strings.CutSuffix(name, "*")
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		switch {
		case err != nil:
		case isLink:
			err = os.Symlink(strings.Replace(target, "~", dir, 1), path)
		case isProgram:
			err = os.WriteFile(path, nil, 0o755)
		default:
			err = os.WriteFile(path, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestOnlyWhatIsNeededOpens(t *testing.T) {
	for name, c := range map[string]struct{ env, open, closed, links string }{
		"nvm": {
			env:  "PATH=~/.nvm/versions/node/v22/bin NVM_DIR=~/.nvm",
			open: ".nvm/versions/node/v22/bin/node* .nvm/versions/node/v22/lib/node_modules/npm/cli.js", closed: ".nvm/.git/config",
		},
		"fnm": {
			env: "PATH=~/.local/state/fnm_multishells/1/bin", links: ".local/state/fnm_multishells/1->~/.local/share/fnm/v22",
			open: ".local/share/fnm/v22/bin/node* .local/share/fnm/v22/lib/a", closed: ".local/share/fnm/v22/etc/npmrc .local/share/app/db",
		},
		"shims with their versions": {
			env: "PATH=~/.goenv/shims",
			open: ".goenv/shims/go* .goenv/versions/1/bin/go* .goenv/.git/HEAD .goenv/version " +
				".tool-versions work/.python-version work/mise.toml",
			closed: "work/other/.python-version mise.toml=[env]",
		},
		"rustup": {
			env:    "PATH=~/.cargo/bin CARGO_HOME=~/.cargo",
			open:   ".cargo/bin/rustup* .rustup/toolchains/a .cargo/registry/a .cargo/config.toml=[source]",
			closed: ".cargo/credentials.toml .cargo/config=token",
		},
		"pipx and uv": {
			env: "PATH=~/.local/bin",
			links: ".local/bin/tool->../share/pipx/tool/bin/tool " +
				".local/share/pipx/tool/bin/python->~/pythons/3/bin/python .local/bin/doc->~/doc",
			open:   ".local/share/pipx/tool/bin/tool* .local/share/pipx/tool/lib/a pythons/3/bin/python* pythons/3/lib/os.py .local/lib/a",
			closed: ".local/share/app/db .local/state/app/log doc",
		},
		"conda": {env: "PATH=~/miniconda/condabin", open: "miniconda/condabin/conda* miniconda/conda-meta/a miniconda/ssl/ca.pem"},
		"go": {
			env:  "PATH=~/dev/go/bin:~/sdk/go/bin",
			open: "dev/go/bin/lint* dev/go/pkg/mod/a sdk/go/bin/go* sdk/go/pkg/tool/a sdk/go/src/fmt/a", closed: "dev/go/src/other/a",
		},
		"dotfiles": {env: "PATH=~/dotfiles/bin", open: "dotfiles/bin/x*", closed: "dotfiles/.git/config dotfiles/zshrc dotfiles/lib/keys"},
		"sibling projects": {
			env:    "PATH=~/a/node_modules/.bin:~/b/.venv/bin:~/c/bin:~/d",
			open:   "a/node_modules/.bin/x* a/node_modules/x/a b/.venv/bin/x* b/.venv/lib/a b/.venv/pyvenv.cfg c/bin/x* d/run*",
			closed: "a/main.js b/main.py c/Gemfile c/lib/main.rb d/.git/config d/main.c",
		},
		"wide folders on PATH": {
			env:  "PATH=~:~/.local:~/work:~/bin",
			open: "run* bin/x*", closed: "notes lib/a shims/a versions/a .local/share/app/db work/other/a",
		},
		"variables": {
			env: "SSL_CERT_FILE=~/certs/ca.pem DATA=~/data JAVA_HOME=~ GEM_HOME=~/.local/share " +
				"LD_LIBRARY_PATH=~/work XDG_CONFIG_HOME=~/cfg",
			open: "certs/ca.pem", closed: "certs/key.pem data/a notes .local/share/app/db work/other/a cfg/app/a",
		},
		"module caches": {
			open:   "go/pkg/mod/a .m2/repository/a .gradle/caches/modules-2/a .npm/_cacache/a .nuget/packages/a .gem/ruby/a",
			closed: ".m2/settings.xml .gradle/gradle.properties .npm/_logs/a .npmrc .nuget/NuGet/NuGet.Config .gem/credentials",
		},
		"links in the project": {
			env:    "PATH=~/work/project/.venv/bin:~/work/project/bin CA=~/work/project/ca.pem",
			links:  "work/project/.venv/bin->~/private work/project/bin/x->~/private/run work/project/ca.pem->~/notes",
			closed: "private/run* notes",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := realPath(t.TempDir())
			build(t, dir, "work/project/main "+c.open+" "+c.closed+" "+c.links)
			env := strings.Fields(strings.ReplaceAll(c.env, "~", dir))
			for _, entry := range env {
				variable, value, _ := strings.Cut(entry, "=")
				t.Setenv(variable, value)
			}
			needed := Needed(Process{Home: dir, Project: dir + "/work/project", Env: env})
			for want, files := range map[bool]string{true: c.open, false: c.closed} {
				for file := range strings.FieldsSeq(files) {
					file, _, _ = strings.Cut(strings.TrimSuffix(file, "*"), "=")
					if slices.ContainsFunc(needed, func(path string) bool { return tree.IsBeneath(dir+"/"+file, realPath(path)) }) != want {
						t.Errorf("%s is open: %v, by %q", file, !want, needed)
					}
				}
			}
		})
	}
}

func TestTheSystemIsNeverClosed(t *testing.T) {
	dir := realPath(t.TempDir())
	for variable := range xdgFolders {
		t.Setenv(variable, "")
	}
	t.Setenv("XDG_CONFIG_HOME", "/etc")
	t.Setenv("XDG_DATA_HOME", dir)
	closed := Closed("/")
	if !slices.Contains(closed, dir) {
		t.Errorf("%q lacks the XDG folder", closed)
	}
	for _, path := range closed {
		if path != dir && !strings.HasPrefix(filepath.Base(path), ".") {
			t.Errorf("%s is closed", path)
		}
	}
}
