package view_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"conduct/fixtures/lab"
)

func TestConsentOnATerminal(t *testing.T) {
	s := newScreen(t, "sh", "")
	for _, keys := range []string{"Enter", "n\n", "C-d", "C-c"} {
		s.enter("conduct debate why --rounds 0")
		s.await(`^Make 4 calls to alpha, beta, gamma\? \[y/N\]\s*\z`)
		s.tmux("send-keys", keys)
		s.await(`^\$\s*\z`)
		s.enter("echo exit=$?")
		s.await(map[bool]string{true: "^exit=130", false: "^exit=4"}[keys == "C-c"] + `\n\$\s*\z`)
		if s.started() {
			t.Fatalf("%q started a run", keys)
		}
	}
	s.conduct("debate why --rounds 0")
	s.await(`\[y/N\]\s*\z`)
	s.enter("maybe")
	s.await(`maybe\nMake 4 calls`)
	s.enter("Y")
	s.await(`^Recommendation ─+$(.*\n)+^exit=0$`)
}

func TestARunEndsWithOneScreenAndShowHasTheRest(t *testing.T) {
	s := newScreen(t, "sh", `
  - {step: judge, answer: {synthesis: "First words. `+strings.Repeat("More words. ", 500)+`Last words."}}`)
	s.tmux("resize-window", "-x", "80", "-y", "24")
	s.conduct("debate why --rounds 0 -y --confine copy")
	s.await(`^exit=0$`)
	visible := s.tmux("capture-pane", "-p")
	for _, want := range []string{"Debate: why\n", "First words.", "more lines", "▌ Confinement level copy", "▌ Scripted", "  conduct ask "} {
		if !strings.Contains(visible, want) {
			t.Errorf("%q is not on the screen:\n%s", want, visible)
		}
	}
	s.enter(regexp.MustCompile(`conduct show \S+`).FindString(visible))
	s.await(`Last\s+words(.*\n)+^Scores`)
	s.conduct("watch | cmp - .conduct/runs/*/verdict.md && echo sa''me")
	s.await(`^same$`)
}

func TestModeMenu(t *testing.T) {
	s := newScreen(t, "sh", "")
	s.conduct("debate --bug bug.md")
	s.await(`1  diagnosis(.*\n)+ +2  repair(.*\n)+Choose \[1-3\]`)
	s.enter("4")
	s.enter("")
	s.enter("rep")
	s.await(`^ +mode +repair$`)
}

func TestPauseMenu(t *testing.T) {
	s := newScreen(t, "sh", `
  - {seat: solver-1, say: no JSON}
  - {seat: solver-2, attempt: 1, say: no JSON}
  - {step: judge, say: no JSON}`)
	s.conduct("debate why --rounds 0 -y")
	s.await(`^Paused: (.*\n)+ +1  retry the failed calls\n +2  continue with 1 answer\n` +
		` +3  seat another harness\n +4  cancel the run\n +5  leave it paused\nChoose`)
	s.enter("1")
	s.await(`pick solver-2(.*\n)+Choose \[1-6\]`)
	s.enter("leave")
	s.await(`--pick solver-3(.*\n)+^exit=3$`)

	s.conduct("resume")
	s.await(`exit=3(.*\n)+Choose \[1-6\]`)
	s.enter("pick solver-3")
	s.await(`solver-3, picked by the user(.*\n)+^exit=0$`)
}

func TestSeatingAnotherAtTheMenu(t *testing.T) {
	s := newScreen(t, "sh", `
  - {step: judge, attempt: 1, exit: 1}`)
	s.conduct("debate why --rounds 0 -y")
	s.await(`seat another harness(.*\n)+Choose`)
	s.enter("seat")
	s.await(`Which harness`)
	s.enter("codex")
	s.await(`codex is not installed(.*\n)+Choose`)
	s.enter("seat")
	s.await(`not installed(.*\n)+Which harness`)
	s.enter("gamma")
	s.await(`gamma took over from\s+alpha(.*\n)+^exit=0$`)
}

func TestRaisingACapAtTheMenu(t *testing.T) {
	s := newScreen(t, "sh", `
  - {report: {cost_usd: 0.25}}`)
	s.conduct("debate why --rounds 0 -y --max-calls 3 --max-cost 0.75")
	s.await(`1  raise the cap to 4 calls\n +2  cancel the run\n +3  leave it paused\nChoose`)
	s.enter("raise")
	s.await(`1  raise the cap to \$2.00(.*\n)+Choose`)
	s.enter("raise")
	s.await(`^Recommendation(.*\n)+^exit=0$`)
}

func TestWithholdingAFileAtTheMenu(t *testing.T) {
	s := newScreen(t, "sh", `
  - {step: judge, attempt: 1, exit: 1}
  - {step: judge, shell: 'ls >&2'}`)
	s.conduct("debate why --rounds 0 -y")
	s.await(`retry the failed(.*\n)+Choose`)
	s.write(filepath.Join(s.project, "conduct.toml"), `withhold = ["bug.md"]`)
	s.enter("retry")
	s.await(`^exit=0$`)
	seen, _ := filepath.Glob(s.project + "/.conduct/runs/*/round-0/raw/judge-1.2.stderr")
	if len(seen) != 1 {
		t.Fatalf("the judge's second attempt left %q", seen)
	}
	if names, _ := os.ReadFile(seen[0]); string(names) != "conduct.toml\n" {
		t.Errorf("the judge saw %q", names)
	}
}

func TestCancellingAtTheMenuIsUnfavourable(t *testing.T) {
	s := newScreen(t, "sh", `
  - {step: brief, exit: 1}`)
	s.conduct("verify cookies -y")
	s.await(`cancel the run(.*\n)+Choose`)
	s.enter("cancel")
	s.await(`^Cancelled(.*\n)+^exit=1$`)
}

const heldDebate = `
  - {seat: solver-1, doing: [reading export/csv.go], shell: HOLD}
  - {seat: solver-3, say: no JSON}
  - {report: {cost_usd: 0.25}}`

const heldFrame = `^debate, round 0 \(scripted\)  \S+
. solver-1  alpha  propose +\S+s  reading export/csv.go
✓ solver-2  beta   propose +\S+s  answered
✗ solver-3  gamma  propose +\S+s  invalid-output.*
· judge-1   alpha
━+─+  2 of 4 calls · \$0.25 · \S+s$`

func TestLiveViewAndCtrlC(t *testing.T) {
	s := newScreen(t, "sh", heldDebate)
	s.enter("conduct debate why --rounds 0 -y --confine copy")
	s.await(heldFrame)
	if !strings.Contains(s.tmux("capture-pane", "-p", "-e"), "\x1b[32m✓") {
		t.Error("the view has no colour")
	}
	s.tmux("send-keys", "C-c")
	shown := s.await(`^Paused: interrupted(.*\n)+\$\s*\z`)
	if strings.Count(shown, "debate, round 0") != 1 || strings.Count(shown, "round 0  propose      solver-3") != 1 {
		t.Errorf("want one frame, under one line for the failure:\n%s", shown)
	}
	s.enter("echo exit=$?")
	s.await("^exit=130$")
}

func TestWatch(t *testing.T) {
	s := newScreen(t, "sh", heldDebate)
	run := s.lab.Command(s.project, "conduct", "debate", "why", "--rounds=0", "-y", "--confine=copy", "--detach")
	if out, err := run.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	s.enter("NO_COLOR=1 conduct watch")
	s.await(heldFrame)
	if styled := s.tmux("capture-pane", "-p", "-e"); strings.Contains(styled, "\x1b") {
		t.Errorf("NO_COLOR left styles in %q", styled)
	}
	s.tmux("send-keys", "C-c")
	s.await(`\$\s*\z`)
	s.conduct("runs; conduct show")
	s.await(`debate +running(.*\n)+Running, with 2 calls made`)

	s.conduct("watch")
	s.await(`Running, with(.*\n)+` + heldFrame)
	s.release()
	s.await(`✓ judge-1(.*\n)+^Recommendation(.*\n)+^exit=0$`)

	s.enter("BROWSER='cp -t ..' conduct show --html")
	s.await(`/report.html$`)
	s.enter("until [ -s ../report.html ]; do sleep 0.1; done; head -1 ../report.html")
	s.await(`^<!doctype html>$`)
}

func TestWatchEndsWhenTheRunIsKilled(t *testing.T) {
	s := newScreen(t, "sh", heldDebate)
	run := s.lab.Command(s.project, "conduct", "debate", "why", "--rounds=0", "-y", "--confine=copy")
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	s.enter("until conduct show 2>/dev/null; do sleep 0.1; done; conduct watch; echo exit=$?")
	s.await(heldFrame)
	_ = run.Process.Kill()
	_ = run.Wait()
	s.await(`^Paused: interrupted(.*\n)+^exit=3$`)
}

func TestCompletionInTheShells(t *testing.T) {
	for shell, setUp := range map[string]string{
		"bash --norc":      `eval "$(conduct completion bash)"`,
		"zsh -f":           `autoload -U compinit; compinit -u -D; eval "$(conduct completion zsh)"`,
		"fish --no-config": `conduct completion fish | source`,
	} {
		name, _, _ := strings.Cut(shell, " ")
		t.Run(name, func(t *testing.T) {
			lab.Need(t, name, "apt-get install "+name)
			s := newScreen(t, shell, "")
			s.enter(setUp + "; echo rea''dy")
			s.await("^ready$")
			for typed, want := range map[string]string{
				"compl\tz\t":                  "completion zsh",
				"skill gem\t":                 "skill gemini",
				"mark la\tes\t":               "mark last escaped",
				"debate --dry\t--mode rep\t":  "debate --dry-run --mode repair",
				"debate --solvers=alpha,ga\t": "debate --solvers=alpha,gamma",
				"debate --file bu\t":          "debate --file bug.md",
			} {
				s.tmux("send-keys", "C-u", "conduct "+typed)
				s.await("conduct " + want + `\s*\z`)
			}
		})
	}
}

func TestDebugAsksForASymptomOnATerminal(t *testing.T) {
	s := newScreen(t, "sh", "")
	s.conduct("debug broken")
	s.await(`Which command fails`)
	s.enter("")
	s.await(`exact error`)
	s.enter("want 5 rows")
	s.await(`Make 9 to 74 calls`)
	s.enter("n")
	s.await(`^exit=4$`)
}
