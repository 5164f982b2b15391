package snapshot

import (
	"crypto/sha256"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/sandbox"
)

func needLevel(t testing.TB, level sandbox.Level) {
	if err := level.Check(t.Context()); err != nil {
		lab.Unavailable(t, "%v", err)
	}
}

func eachLevel(t *testing.T, test func(t *testing.T, level sandbox.Level)) {
	for _, level := range sandbox.Levels() {
		t.Run(string(level), func(t *testing.T) {
			needLevel(t, level)
			test(t, level)
		})
	}
}

func newThrowaway(t testing.TB, c *Copy, options ThrowawayOptions) *Throwaway {
	t.Helper()
	w, err := c.NewThrowaway(t.Context(), filepath.Join(t.TempDir(), "work"), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Remove() })
	return w
}

// output runs a line in w and returns what it printed.
func output(t testing.TB, w *Throwaway, line string) string {
	t.Helper()
	var out strings.Builder
	policy := sandbox.Policy{Level: w.options.Level, Project: w.base.Project}
	if _, err := w.Command(t.Context(), policy, Command{Line: line, Output: &out}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// once runs a line in a throwaway copy of its own.
func once(t testing.TB, c *Copy, options ThrowawayOptions, line string) string {
	t.Helper()
	w := newThrowaway(t, c, options)
	defer w.Release()
	return output(t, w, line)
}

func TestWritesIntoDependenciesReachNeitherTheProjectNorTheNextThrowaway(t *testing.T) {
	eachLevel(t, func(t *testing.T, level sandbox.Level) {
		p := repo.New(t, repo.Files{".gitignore": "node_modules/"})
		p.Write(repo.Files{"node_modules/a/edited": "1", "node_modules/a/gone": "2", "node_modules/b/same": "3"})
		before := repo.Read(t, p.Dir)
		c := copyOf(t, mustList(t, CopyOptions{Project: p.Dir}))
		const show = "cat node_modules/*/*; ls node_modules"
		const change = "cd node_modules; cp -p a/edited $TMPDIR/t; printf 9 >a/edited; touch -r $TMPDIR/t a/edited; rm a/gone; " +
			"mkdir c; printf 4 >c/new; cd ..;"

		lasting := newThrowaway(t, c, ThrowawayOptions{Level: level, Lasting: true})
		wantSame(t, "934a\nb\nc\n", output(t, lasting, change+show))
		wantSame(t, "934a\nb\nc\n", output(t, lasting, show))
		wantSame(t, "123a\nb\n", once(t, c, ThrowawayOptions{Level: level}, show+";"+change))
		lasting.Release()
		for range 3 {
			wantSame(t, "123a\nb\n", once(t, c, ThrowawayOptions{Level: level}, show+";"+change))
		}
		wantSame(t, before, repo.Read(t, p.Dir))
	})
}

func TestDependenciesAreCopiedAtMostOnce(t *testing.T) {
	eachLevel(t, func(t *testing.T, level sandbox.Level) {
		p := repo.New(t, repo.Files{".gitignore": "node_modules/"})
		p.Write(repo.Files{"node_modules/a": "1"})
		c := copyOf(t, mustList(t, CopyOptions{Project: p.Dir}))
		var stamps []stamp
		for range 2 {
			w := newThrowaway(t, c, ThrowawayOptions{Level: level})
			now, err := stampOf(w.Dir + "/node_modules/a")
			if overlays := level.CanMount(t.Context(), sandbox.Overlay{At: t.TempDir(), Sources: []string{p.Dir}}); overlays == (err == nil) {
				t.Errorf("overlays work: %v; the copied file: %v", overlays, err)
			}
			stamps = append(stamps, now)
			wantSame(t, "1", output(t, w, "cat node_modules/a"))
			w.Release()
		}
		wantSame(t, stamps[0], stamps[1])
	})
}

func TestALinkInPlaceOfACopiedFolderMovesNothingOfTheUser(t *testing.T) {
	p := repo.New(t, repo.Files{".gitignore": "node_modules/", "web/package.json": "{}"})
	p.Write(repo.Files{"web/node_modules/a": "1"})
	before := repo.Read(t, p.Dir)
	c := copyOf(t, mustList(t, CopyOptions{Project: p.Dir}))
	once(t, c, ThrowawayOptions{Level: sandbox.CopyOnly}, "rm -r web; ln -s "+p.Dir+"/web web")
	wantSame(t, before, repo.Read(t, p.Dir))
}

func TestNoLevelShowsWhatIsWithheldInADependencyFolder(t *testing.T) {
	eachLevel(t, func(t *testing.T, level sandbox.Level) {
		p := repo.New(t, repo.Files{".gitignore": "node_modules/"})
		p.Write(repo.Files{
			"node_modules/@ours/a.js": "", "node_modules/open/.npmrc": "", "node_modules/open/AGENTS.md": "", "node_modules/open/a.js": "",
			"node_modules/.cache/old": "", "node_modules/open/.git/config": "",
		})
		c := copyOf(t, mustList(t, CopyOptions{Project: p.Dir, Withhold: []string{"@ours"}}))
		wantSame(t, ".\n./open\n./open/a.js\n", once(t, c, ThrowawayOptions{Level: level}, "cd node_modules; find . | sort"))
	})
}

func TestAnInstalledCopyOfAWithheldFileIsHidden(t *testing.T) {
	const site = ".venv/lib/site-packages/app/"
	p := repo.New(t, repo.Files{
		".gitignore": "node_modules/\n.venv/", "package.json": `{"dependencies": {"billing": "file:billing"}}`,
		"billing/rates.js": "private\n", "billing/LICENSE": "open\n", "app/rates.py": "private\n",
	})
	p.Write(repo.Files{
		"node_modules/billing/old.js": "private\n", "node_modules/@acme/billing/rates.js": "private\n", ".venv/pyvenv.cfg": "",
		"node_modules/@other/billing/rates.js": "open\n", "node_modules/@other/billing/LICENSE": "open\n",
		site + "rates.py": "private\n", site + "__pycache__/rates.cpython-313.pyc": "private\n", site + "main.py": "open\n",
	})
	c := copyOf(t, mustList(t, CopyOptions{Project: p.Dir, Withhold: []string{"/app/rates.py"}, FolderRule: func(dir string) FolderRule {
		return FolderRule{Reason: map[string]string{"billing": ReasonLocalOnly}[dir]}
	}}))
	for _, name := range []string{"node_modules/@acme/billing/rates.js", site + "rates.py"} {
		text, _ := c.ReadDependency(name)
		wantSame(t, "", text)
	}
	needLevel(t, sandbox.Bubblewrap)
	wantSame(t, "open\nopen\nopen\n", once(t, c, ThrowawayOptions{Level: sandbox.Bubblewrap}, "grep -Rhs . node_modules .venv"))
}

// The layouts are those that pnpm 10 and Yarn 1 install for "file:packages/calc".
func TestAnInstalledCopyOfALocalPackageHasTheSourceUnderTest(t *testing.T) {
	const byPnpm = ".pnpm/calc@file+packages+calc/node_modules/calc"
	for name, installed := range map[string]repo.Files{
		"pnpm": {byPnpm + "/a.js": "old\n", byPnpm + "/b.js": "old\n", byPnpm + "/deleted.js": "", "calc": "-> " + byPnpm},
		"yarn": {"calc/a.js": "old\n", "calc/b.js": "old\n", "calc/deleted.js": ""},
	} {
		t.Run(name, func(t *testing.T) {
			eachLevel(t, func(t *testing.T, level sandbox.Level) {
				p := repo.New(t, repo.Files{
					".gitignore": "node_modules/", "package.json": `{"dependencies": {"calc": "file:packages/calc"}}`,
					"packages/calc/package.json": `{"name": "calc"}`, "packages/calc/a.js": "old\n", "packages/calc/b.js": "old\n",
				})
				p.In("node_modules").Write(installed)
				c := copyOf(t, mustList(t, CopyOptions{Project: p.Dir}))
				patch := "--- a/packages/calc/a.js\n+++ b/packages/calc/a.js\n@@ -1 +1 @@\n-old\n+new\n" +
					"--- a/packages/calc/b.js\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n"
				const show = "cd node_modules/calc; grep . *.js /dev/null; ls *.js"
				wantSame(t, "a.js:new\na.js\n", once(t, c, ThrowawayOptions{Level: level, Patches: [][]byte{[]byte(patch)}}, show))
				wantSame(t, "a.js:old\nb.js:old\na.js\nb.js\n", once(t, c, ThrowawayOptions{Level: level}, show))
			})
		})
	}
}

func TestOnlyCommandsGetTheFilesThatACLIWouldObey(t *testing.T) {
	p := repo.New(t, repo.Files{
		"a": "a\n", "AGENTS.md": "1\n", "CLAUDE.md": "-> AGENTS.md", ".claude/skills/tool.py": "2\n",
		".claude/skills/key.pem": fakeKey, ".claude/skills/out": "-> /etc/passwd",
	})
	c, err := OpenCopy(copyOf(t, mustList(t, CopyOptions{Project: p.Dir})).Dir)
	if err != nil {
		t.Fatal(err)
	}
	const show = "git status --short; git ls-files; cat CLAUDE.md .claude/skills/* 2>/dev/null"
	forCommands := ThrowawayOptions{Level: sandbox.CopyOnly, ForCommands: true}
	wantSame(t, ".claude/skills/tool.py\nAGENTS.md\nCLAUDE.md\na\n1\n2\n", once(t, c, forCommands, show))
	wantSame(t, "a\n", once(t, c, ThrowawayOptions{Level: sandbox.CopyOnly}, show))
	if !c.ContainsWithheld(CopyOptions{Project: p.Dir, Withhold: []string{"tool.py"}}) {
		t.Error("a file that is withheld later stays available to commands")
	}
}

func TestCommandsHaveCIAndRoomForASocket(t *testing.T) {
	eachLevel(t, func(t *testing.T, level sandbox.Level) {
		c := copyOf(t, mustList(t, CopyOptions{Project: repo.New(t, repo.Files{"a": ""}).Dir}))
		wantSame(t, "true\n", once(t, c, ThrowawayOptions{Level: level}, `test ${#TMPDIR} -lt 45 && touch "$TMPDIR/a" && echo $CI`))
	})
}

func TestAMemberOfAWorkspaceFindsWhatIsAboveIt(t *testing.T) {
	eachLevel(t, func(t *testing.T, level sandbox.Level) {
		p := repo.New(t, repo.Files{".gitignore": "node_modules/", "package.json": `{"workspaces": ["p/*"]}`, "p/a/f": "a", "p/b/f": "b"})
		p.Write(repo.Files{"node_modules/dep/f": "dep"})
		c := copyOf(t, mustList(t, CopyOptions{Project: p.In("p/a").Dir}))
		options := ThrowawayOptions{Level: level, ForCommands: true}
		wantSame(t, "newbdep", once(t, c, options, "printf new >f; cat ../a/f ../b/f ../../node_modules/dep/f"))
	})
}

func TestAnEnvironmentOfPoetryOrUvIsFoundElsewhere(t *testing.T) {
	p := repo.New(t, repo.Files{"pyproject.toml": ""})
	c := copyOf(t, mustList(t, CopyOptions{Project: p.Dir}))
	sum := sha256.Sum256([]byte(sandbox.RealPath(p.Dir)))
	name := "own-" + base64.URLEncoding.EncodeToString(sum[:])[:8] + "-py3.13"
	venvs := repo.Plain(t, repo.Files{name + "/pyvenv.cfg": "", "other-AAAAAAAA-py3.13/pyvenv.cfg": "", "uv/pyvenv.cfg": ""}).Dir
	t.Setenv("VIRTUAL_ENV", "")
	t.Setenv("POETRY_VIRTUALENVS_PATH", venvs)
	wantSame(t, venvs+"/"+name+"\n", once(t, c, ThrowawayOptions{Level: sandbox.CopyOnly}, "echo $VIRTUAL_ENV"))
	t.Setenv("UV_PROJECT_ENVIRONMENT", venvs+"/uv")
	wantSame(t, venvs+"/uv 1\n", once(t, c, ThrowawayOptions{Level: sandbox.CopyOnly}, "echo $UV_PROJECT_ENVIRONMENT $UV_NO_SYNC"))
}

func TestOnlyTheUsersOwnCodeReadsTheUsersBuildCache(t *testing.T) {
	needOverlays(t)
	users := repo.Plain(t, repo.Files{"entry": "user's "})
	kept := repo.Plain(t, repo.Files{goBuilds + "/entry": "kept "})
	t.Setenv("GOCACHE", users.Dir)
	t.Setenv("CONDUCT_BUILD_CACHE", "")
	t.Setenv("LD_LIBRARY_PATH", users.Dir) // a variable that names it keeps a folder in /tmp visible
	p := repo.New(t, repo.Files{".gitignore": "target", "go.mod": "", "Cargo.toml": ""})
	p.Write(repo.Files{"target/.rustc_info.json": "target "})
	c := copyOf(t, mustList(t, CopyOptions{Project: p.Dir}))
	line := "cat $GOCACHE/entry target/.rustc_info.json " + users.Dir + "/entry 2>/dev/null; echo poison >$GOCACHE/entry"
	options := ThrowawayOptions{KeptBuilds: func() string { return kept.Dir }}
	for range 2 {
		for _, options.Level = range []sandbox.Level{sandbox.Landlock, sandbox.Bubblewrap} {
			options.OwnCode = false
			wantSame(t, "kept ", once(t, c, options, line))
		}
		options.OwnCode = true
		wantSame(t, "user's target user's ", once(t, c, options, line))
	}
	wantSame(t, repo.Files{"entry": "user's "}, repo.Read(t, users.Dir))
	wantSame(t, repo.Files{goBuilds + "/entry": "kept "}, repo.Read(t, kept.Dir))

	named := t.TempDir()
	t.Setenv("CONDUCT_BUILD_CACHE", named)
	once(t, c, options, "mkdir $GOCACHE; printf lasts >$GOCACHE/entry")
	wantSame(t, "lasts", repo.Text(t, named, "gocache/entry"))
}

func needOverlays(t testing.TB) {
	if !sandbox.Bubblewrap.CanMount(t.Context(), sandbox.Overlay{At: t.TempDir(), Sources: []string{t.TempDir()}}) {
		t.Skip("overlays need bubblewrap 0.11 and Linux 5.11")
	}
}

func TestAStaleBuildNeverStandsInForChangedSource(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: runs Cargo")
	}
	lab.Need(t, "cargo", "install Rust")
	crate := func(name, rest string) string {
		return "[package]\nname = '" + name + "'\nversion = '0.1.0'\nedition = '2021'\n" + rest
	}
	p := repo.New(t, repo.Files{
		".gitignore": "target", "Cargo.toml": crate("app", "[workspace]\n[dependencies]\nown-lib = {path = 'lib'}"),
		"src/main.rs": `fn main() { println!("{}", own_lib::SIDE) }`, "lib/Cargo.toml": crate("own-lib", ""),
		"lib/src/lib.rs": `pub const SIDE: &str = "stale";`,
	})
	kept := t.TempDir()
	// The build is dated after any copy of the source.
	const build = `cargo build -q --offline && find target -exec touch -t 209901010000 {} + && mkdir "$0/cargo" && cp -a target "$0/cargo"`
	cmd := exec.Command("sh", "-c", build, kept)
	cmd.Dir = p.Dir
	cmd.Env = append(os.Environ(), "CARGO_TARGET_DIR=target")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	p.Write(repo.Files{"lib/src/lib.rs": `pub const SIDE: &str = "changed";`})
	eachLevel(t, func(t *testing.T, level sandbox.Level) {
		c := copyOf(t, mustList(t, CopyOptions{Project: p.Dir}))
		options := ThrowawayOptions{Level: level, OwnCode: true, KeptBuilds: func() string { return kept }}
		const line = "test -d target/debug/incremental && { target/debug/app 2>/dev/null; cargo run -q --offline; }"
		wantSame(t, "changed\n", once(t, c, options, line))
	})
}

func TestJavaAndYarnStartUnderLandlock(t *testing.T) {
	needLevel(t, sandbox.Landlock)
	t.Setenv("HOME", repo.Plain(t, repo.Files{".npmrc": ""}).Dir)
	c := copyOf(t, mustList(t, CopyOptions{Project: repo.New(t, repo.Files{"yarn.lock": "# yarn lockfile v1\n"}).Dir}))
	const line = `cat "$YARN_CONFIG"; echo "$JAVA_TOOL_OPTIONS" | sed "s|$TMPDIR|TMPDIR|"`
	wantSame(t, "--no-default-rc true\n-Djava.io.tmpdir=\"TMPDIR\"\n", once(t, c, ThrowawayOptions{Level: sandbox.Landlock}, line))
}

func TestBuildToolsCanWriteNextToTheirDownloadsButNotIntoTheUsers(t *testing.T) {
	eachLevel(t, func(t *testing.T, level sandbox.Level) {
		home := repo.Plain(t, repo.Files{
			".m2/repository/a/a.jar": "jar ", ".gradle/wrapper/dists/g/1/bin/gradle": "dist ", ".gradle/wrapper/dists/g/1/g.zip.lck": "",
			".gradle/gradle.properties": "password",
		})
		before := repo.Read(t, home.Dir)
		t.Setenv("HOME", home.Dir)
		t.Setenv("GRADLE_USER_HOME", "")
		c := copyOf(t, mustList(t, CopyOptions{Project: repo.New(t, repo.Files{"pom.xml": "", "build.gradle": ""}).Dir}))
		const line = `m=${MAVEN_OPTS#*=}; cd ${m:-~/.m2/repository} && echo >a/new && cat a/a.jar; cd $GRADLE_USER_HOME
			echo >wrapper/dists/g/1/g.zip.lck && cat wrapper/dists/g/1/bin/gradle; ls`
		wantSame(t, "jar dist wrapper\n", once(t, c, ThrowawayOptions{Level: level}, line))
		wantSame(t, before, repo.Read(t, home.Dir))
	})
}
