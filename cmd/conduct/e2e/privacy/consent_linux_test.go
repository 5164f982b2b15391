package privacy

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"conduct/fixtures/rig"
)

func TestMoreRoundsAskOnATerminal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	dir := r.Conduct(0, "debate", "-y", "--json", "-n2", "--rounds=0", "Why?").Result().Dir
	p := r.Prepare("resume", dir, "--more-rounds=10")
	p.Stdout, p.Stderr = nil, nil
	terminal, err := pty.StartWithSize(p.Cmd, &pty.Winsize{Rows: 40, Cols: 100})
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	if _, err := terminal.WriteString("n\n"); err != nil {
		t.Fatal(err)
	}
	shown, _ := io.ReadAll(terminal) // It ends with an error when the process exits.
	p.WantExit(4)
	if !strings.Contains(string(shown), "Make 21 calls") || strings.Contains(r.Read(dir+"/journal.jsonl"), `"extend"`) {
		t.Errorf("the run was extended, or the terminal shows no bill:\n%s", shown)
	}
}
