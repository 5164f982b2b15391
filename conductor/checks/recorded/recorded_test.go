// Package recorded_test reads the recorded output of real test runners, so that the suite needs none of them installed.
//
// Each archive in testdata holds a project and its cases. A case is a folder named after the status that it must get, with:
//
//	line       the shell line; if it is empty, the first check that is found
//	project/   files that are added to the project
//	got/       the runner's exit code, output and report files
//	tests      the line and the tests that must be read from them
package recorded_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"conduct/conductor/checks"
)

var (
	record = flag.Bool("record", false, "run the real runners, and store what they write")
	update = flag.Bool("update", false, "store the tests that are read")
)

const recordedDir = "/project"

func TestRecordedRunners(t *testing.T) {
	names, err := filepath.Glob("testdata/*.txtar")
	must(t, err)
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			parsed, err := txtar.ParseFile(name)
			must(t, err)
			a := archive{parsed}
			for _, file := range slices.Clone(a.Files) {
				if caseName, ok := strings.CutSuffix(file.Name, "/line"); ok {
					t.Run(caseName, func(t *testing.T) { a.check(t, caseName, strings.TrimSpace(string(file.Data))) })
				}
			}
			if *record || *update {
				must(t, os.WriteFile(name, txtar.Format(parsed), 0o644))
			}
		})
	}
}

type archive struct{ *txtar.Archive }

func (a archive) check(t *testing.T, name, line string) {
	dir := t.TempDir()
	a.extract(t, "project/", dir, time.Now())
	a.extract(t, name+"/project/", dir, time.Now())
	if line == "" {
		line = checks.Find(os.DirFS(dir), nil)[0].Line
	}
	if *record {
		a.record(t, name, line)
	}
	result, err := checks.Run(checks.Place{Dir: dir, SeenAs: recordedDir}, line, func(_ string, output io.Writer) (checks.Exit, error) {
		a.extract(t, name+"/got/files/", dir, time.Now().Add(time.Minute))
		code, err := strconv.Atoi(strings.TrimSpace(a.get(name + "/got/exit")))
		must(t, err)
		_, err = io.WriteString(output, a.get(name+"/got/output"))
		return checks.Exit{Code: code}, err
	})
	must(t, err)
	if want, _, _ := strings.Cut(name, "."); string(result.Status) != want {
		t.Errorf("it %s:\n%s", result.Summary(), result.Output)
	}
	got := line + "\n"
	for _, test := range result.Tests {
		got += fmt.Sprintf("%s: %s in %q %.200q\n", test.Status, test.Name, test.File, test.Message)
	}
	if *record || *update {
		a.set(name+"/tests", got)
	}
	if diff := cmp.Diff(a.get(name+"/tests"), got); diff != "" {
		t.Errorf("tests (-want +got):\n%s", diff)
	}
}

// record runs the line as conduct would, and stores what the runner wrote.
func (a archive) record(t *testing.T, name, line string) {
	dir := t.TempDir()
	a.extract(t, "project/", dir, time.Now())
	a.extract(t, name+"/project/", dir, time.Now())
	a.Files = slices.DeleteFunc(a.Files, func(f txtar.File) bool { return strings.HasPrefix(f.Name, name+"/got/") })
	_, err := checks.Run(checks.Place{Dir: dir, SeenAs: dir}, line, func(line string, _ io.Writer) (checks.Exit, error) {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
		cmd.Dir = dir
		cmd.Env = []string{"CI=true", "LANG=C.UTF-8", "PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
		output, err := cmd.CombinedOutput()
		if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
			return checks.Exit{}, err
		}
		a.set(name+"/got/exit", strconv.Itoa(cmd.ProcessState.ExitCode()))
		a.set(name+"/got/output", scrub(t, output, dir))
		return checks.Exit{}, fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !isReport(file) {
				return err
			}
			data, err := os.ReadFile(filepath.Join(dir, file))
			a.set(path.Join(name, "got/files", scrub(t, []byte(file), dir)), scrub(t, data, dir))
			return err
		})
	})
	must(t, err)
}

var (
	isReport   = regexp.MustCompile(`^\.git/conduct-reports/.*\.(json|tests|xml)$|/TEST-.*\.xml$|\.trx$`).MatchString
	properties = regexp.MustCompile(`(?s)<properties>.*?</properties>`)
	installed  = regexp.MustCompile(`/opt/\w+`)
	server     = regexp.MustCompile(`https?://[\w.:-]+`)
)

// scrub removes what describes the machine.
func scrub(t *testing.T, data []byte, dir string) string {
	host, err := os.Hostname()
	must(t, err)
	text := properties.ReplaceAllString(string(data), "")
	text = installed.ReplaceAllString(text, "/usr/local")
	text = server.ReplaceAllString(text, "https://example.com")
	return strings.NewReplacer(dir, recordedDir, os.Getenv("HOME")+"/", "/home/user/", host, "host").Replace(text)
}

func (a archive) extract(t *testing.T, prefix, dir string, modified time.Time) {
	for _, file := range a.Files {
		if name, ok := strings.CutPrefix(file.Name, prefix); ok {
			name = filepath.Join(dir, name)
			must(t, os.MkdirAll(filepath.Dir(name), 0o755))
			must(t, os.WriteFile(name, file.Data, 0o644))
			must(t, os.Chtimes(name, modified, modified))
		}
	}
}

func (a archive) get(name string) string {
	if i := slices.IndexFunc(a.Files, func(f txtar.File) bool { return f.Name == name }); i >= 0 {
		return string(a.Files[i].Data)
	}
	return ""
}

func (a archive) set(name, text string) {
	a.Files = slices.DeleteFunc(a.Files, func(f txtar.File) bool { return f.Name == name })
	a.Files = append(a.Files, txtar.File{Name: name, Data: []byte(text)})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
