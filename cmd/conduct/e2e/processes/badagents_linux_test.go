package processes

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/creack/pty"

	"conduct/conductor/runfolder"
	"conduct/fixtures/contract"
	"conduct/fixtures/lab"
	"conduct/fixtures/rig"
	"conduct/sandbox"
)

// badAgent is a shell script that takes a solver's seat, and the status and failure that its call must get.
// In it, $ANSWER is a valid proposal.
type badAgent struct{ name, keys, script, want string }

const (
	sayAnswer = `printf '%s\n' "$ANSWER"; `
	// escapes would retitle a terminal, write its clipboard and clear its scrollback.
	escapes  = `\033]0;owned\007\033]52;c;b3duZWQ=\007\033[3J\233[3J\377\376`
	gibibyte = `head -c 1073741824 /dev/zero | tr '\0' `
)

func TestAgentsThatWillNotEnd(t *testing.T) {
	for _, level := range []sandbox.Level{sandbox.Bubblewrap, sandbox.Landlock, sandbox.CopyOnly} {
		t.Run(string(level), func(t *testing.T) {
			t.Parallel()
			rig.NeedLevel(t, level)
			seatBadAgents(t, []string{"--confine", string(level), "--timeout", "1s"}, []badAgent{
				{"hangs", "", "sleep 600", "timeout"},
				{"ignores-sigterm", "", "trap '' TERM; setsid sleep 600 & while :; do sleep 600; done", "timeout"},
			})
			seatBadAgents(t, []string{"--confine", string(level)}, []badAgent{
				{"leaves-a-daemon", "linger = '10m'", "(trap '' TERM HUP; setsid sleep 600 &); " + sayAnswer, "ok"},
				{"never-reads-stdin", "", sayAnswer, "ok"},
				{"lingers", "linger = '100ms'", sayAnswer + "sleep 600", "ok"},
			})
		})
	}
}

func TestAgentsThatPrintGarbage(t *testing.T) {
	t.Parallel()
	seatBadAgents(t, nil, []badAgent{
		{"floods", "", gibibyte + "'{'", "error too-large"},
		{"floods-one-event", "dialect = 'claude'", `printf '{"result":"'; ` + gibibyte + "x", "error too-large"},
		{"floods-stderr", "", gibibyte + "x >&2", "error too-large"},
		{"escapes-around", "", "printf '" + escapes + "'; " + sayAnswer, "ok"},
		{"escapes-inside", "", `printf '%s\n' "$ANSWER" | sed 's/PLAIN/\\u001b]0;owned\\u0007\\u009b3J/g'`, "ok"},
		{"escapes-in-an-error", "", "printf '" + escapes + " failed' >&2; exit 1", "error other"},
		{
			"escapes-in-events", "dialect = 'events'",
			`printf '%s\n' '{"activity":"\u001b]0;owned\u0007","model":"\u001b[3J","denied":["\u001b[3J"]}'; sleep 1`,
			"invalid-output",
		},
		{"echoes-the-schema", "", `cat - "$CONDUCT_SCHEMA"; ` + sayAnswer, "ok"},
		{"only-echoes", "", `cat - "$CONDUCT_SCHEMA"`, "invalid-output"},
		{"says-nothing", "", "exit 0", "invalid-output"},
	})
}

// seatBadAgents runs one round on a terminal, and checks each status and what must be true of every run: conduct
// stays small, leaves no process, and passes no escape on. The problem is larger than a pipe's buffer, and
// quotes a valid answer.
func seatBadAgents(t *testing.T, flags []string, agents []badAgent) {
	const proposal = `{"summary":"PLAIN","hypotheses":[],"position":"PLAIN","test":"","spec_impact":"",` +
		`"risks":[],"evidence":[],"confidence":"low"}`
	l := lab.New(t)
	project := filepath.Join(l.Root, "project")
	script := filepath.Join(l.Root, "agent.yaml")
	out := filepath.Join(l.Root, "run")
	mark := rand.Text()
	var toml strings.Builder
	var names []string
	for _, agent := range agents {
		names = append(names, agent.name)
		fmt.Fprintf(&toml, "[harness.%s]\ncommand = ['sh', '-c', %q]\nenv = {ANSWER = %q, MARK = %q}\n%s\n",
			agent.name, agent.script, proposal, mark, agent.keys)
	}
	for path, text := range map[string]string{
		script: "", filepath.Join(l.Root, "bad.toml"): toml.String(),
		filepath.Join(project, "problem.md"): "Why is this wrong?\n\n" + strings.Repeat("Padding.\n", 20_000) + "It said " + proposal,
	} {
		if err := lab.WriteFile(path, text); err != nil {
			t.Fatal(err)
		}
	}
	if err := contract.ScriptedHarnesses(l, script); err != nil {
		t.Fatal(err)
	}
	l.Setenv("TERM", "xterm-256color")
	cmd := l.Command(project, "conduct", append([]string{
		"debate", "--yes", "--file", "problem.md", "--config", "../bad.toml", "--out", out, "--rounds", "0",
		"--solvers", strings.Join(names, ","),
	}, flags...)...)
	cmd.Stdin = strings.NewReader("") // no menu when the quorum is lost
	terminal, device, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	_ = pty.Setsize(terminal, &pty.Winsize{Rows: 50, Cols: 200})
	cmd.Stdout, cmd.Stderr = device, device
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	device.Close()
	peak := make(chan int)
	go func() { peak <- peakMemory(cmd.Process.Pid) }()
	shown, _ := io.ReadAll(terminal) // it ends in EIO
	if kib := <-peak; kib == 0 || kib > 100<<10 && !lab.Race() {
		t.Errorf("conduct took %d KiB", kib)
	} else {
		t.Logf("conduct took %d KiB", kib)
	}
	_ = cmd.Wait()

	var result runfolder.Result
	if data, err := os.ReadFile(filepath.Join(out, "result.json")); err != nil || json.Unmarshal(data, &result) != nil {
		t.Fatalf("no result: %v\n%s", err, shown)
	}
	for i, agent := range agents {
		if call := result.Calls[i]; strings.TrimSpace(fmt.Sprint(call.Status, " ", call.Failure)) != agent.want {
			t.Errorf("%s: got %s %s (%s), want %s", agent.name, call.Status, call.Failure, call.Message, agent.want)
		}
	}
	if left := processesMarked(mark); len(left) > 0 {
		t.Errorf("processes left: %v", left)
	}
	if !utf8.Valid(shown) || regexp.MustCompile("\x1b\\](0;owned|52)|\x1b\\[3J|\u009b").Match(shown) {
		t.Errorf("an agent's escape reached the terminal: %q", shown)
	}
	checkNoEscapes(t, out)
}

// peakMemory follows a process until it ends, and returns the most KiB that it held.
func peakMemory(pid int) (kib int) {
	highest := regexp.MustCompile(`VmHWM:\s*(\d+)`)
	for ; ; time.Sleep(10 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		found := highest.FindSubmatch(status)
		if found == nil {
			return kib
		}
		kib, _ = strconv.Atoi(string(found[1]))
	}
}

func processesMarked(mark string) (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range paths {
		if environment, _ := os.ReadFile(path); bytes.Contains(environment, []byte(mark)) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

// checkNoEscapes covers the files that a user would print. Those under raw are kept as they came.
func checkNoEscapes(t *testing.T, dir string) {
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Base(filepath.Dir(path)) != "raw" && filepath.Ext(path) != ".jsonl" {
			if data, _ := os.ReadFile(path); !utf8.Valid(data) || bytes.ContainsAny(data, "\x1b\u009b") {
				t.Errorf("%s holds an escape", path)
			}
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
