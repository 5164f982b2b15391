package harness_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"conduct/cmd/conduct/reexec"
	"conduct/fixtures/lab"
	"conduct/harness"
	"conduct/harness/answer"
	"conduct/sandbox"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	lab.Main(m)
}

type note struct {
	Note string `json:"note"`
}

// fixture is a temporary user with one harness, "mine", whose program is a shell script.
type fixture struct {
	*testing.T
	home    string
	catalog *harness.Catalog
	call    harness.Call
}

func newFixture(t *testing.T, keys, script string) *fixture {
	t.Helper()
	root := t.TempDir()
	f := &fixture{T: t, home: filepath.Join(root, "home")}
	t.Setenv("HOME", f.home)
	write(t, filepath.Join(f.home, "agent.sh"), script)
	write(t, filepath.Join(root, "copy", "a.txt"), "a")
	var err error
	f.catalog, err = load(t, "[harness.mine]\ncommand = ['sh', '"+f.home+"/agent.sh']\n"+keys)
	if err != nil {
		t.Fatal(err)
	}
	f.call = harness.Call{
		Prompt: "Take a note.\n", Schema: answer.SchemaFor[note](), Dir: filepath.Join(root, "call"), Timeout: time.Minute,
		Policy: sandbox.Policy{Level: sandbox.CopyOnly, Dir: filepath.Join(root, "copy")},
	}
	return f
}

func (f *fixture) run() harness.Result { return f.runAs("mine") }

func (f *fixture) runAs(name string) harness.Result {
	f.Helper()
	d, err := f.catalog.Get(name)
	if err != nil {
		f.Fatal(err)
	}
	if err := os.RemoveAll(f.call.Dir); err != nil {
		f.Fatal(err)
	}
	result, err := d.Run(f.Context(), f.call)
	if err != nil {
		f.Fatal(err)
	}
	return result
}

// wantNote runs the call and checks the note in its answer.
func (f *fixture) wantNote(want string) {
	f.Helper()
	if r := f.run(); string(r.Answer) != `{"note":"`+want+`"}` {
		f.Errorf("got %s (%s %s), want the note %q", r.Answer, r.Status, r.Message, want)
	}
}

func (f *fixture) confine() {
	f.Helper()
	if _, err := sandbox.Choose(f.Context(), "bubblewrap"); err != nil {
		lab.Unavailable(f, "%v", err)
	}
	f.call.Policy.Level = sandbox.Bubblewrap
}

func load(t *testing.T, text string) (*harness.Catalog, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my.toml")
	write(t, path, text)
	return harness.Load(path)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := lab.WriteFile(path, text); err != nil {
		t.Fatal(err)
	}
}

// printNote returns a shell command that prints an answer with the note text. The shell expands variables and commands
// in text.
func printNote(text string) string { return `printf '{"note":"%s"}\n' "` + text + `"` }
