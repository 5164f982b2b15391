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

// bench is a scratch user with one harness, "mine", whose program is a shell script.
type bench struct {
	*testing.T
	home    string
	catalog *harness.Catalog
	call    harness.Call
}

func newBench(t *testing.T, keys, script string) *bench {
	t.Helper()
	root := t.TempDir()
	b := &bench{T: t, home: filepath.Join(root, "home")}
	t.Setenv("HOME", b.home)
	write(t, filepath.Join(b.home, "agent.sh"), script)
	write(t, filepath.Join(root, "copy", "a.txt"), "a")
	var err error
	b.catalog, err = load(t, "[harness.mine]\ncommand = ['sh', '"+b.home+"/agent.sh']\n"+keys)
	if err != nil {
		t.Fatal(err)
	}
	b.call = harness.Call{
		Prompt: "Take a note.\n", Schema: answer.SchemaFor[note](), Dir: filepath.Join(root, "call"), Timeout: time.Minute,
		Policy: sandbox.Policy{Level: sandbox.CopyOnly, Dir: filepath.Join(root, "copy")},
	}
	return b
}

func (b *bench) run() harness.Result { return b.runAs("mine") }

func (b *bench) runAs(name string) harness.Result {
	b.Helper()
	d, err := b.catalog.Get(name)
	if err != nil {
		b.Fatal(err)
	}
	if err := os.RemoveAll(b.call.Dir); err != nil {
		b.Fatal(err)
	}
	result, err := d.Run(b.Context(), b.call)
	if err != nil {
		b.Fatal(err)
	}
	return result
}

// wantNote runs the call, and compares the note that the agent took.
func (b *bench) wantNote(want string) {
	b.Helper()
	if r := b.run(); string(r.Answer) != `{"note":"`+want+`"}` {
		b.Errorf("got %s (%s %s), want the note %q", r.Answer, r.Status, r.Message, want)
	}
}

func (b *bench) confine() {
	b.Helper()
	if _, err := sandbox.Choose(b.Context(), "bubblewrap"); err != nil {
		lab.Unavailable(b, "%v", err)
	}
	b.call.Policy.Level = sandbox.Bubblewrap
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

// say is a shell line that answers with a note, in which the shell expands what it can.
func say(text string) string { return `printf '{"note":"%s"}\n' "` + text + `"` }
