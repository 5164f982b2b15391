package harness_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"conduct/harness"
)

const (
	events     = "dialect = 'events'\nlinger = '50ms'\n"
	textEvent  = `echo '{"text":"{\"note\":\"hi\"}"}'; `
	doneEvent  = `echo '{"done":true}'; `
	forever    = "exec sleep 600"
	toOutbox   = ` > "$CONDUCT_OUT"; `
	fileAnswer = "answer = 'file'\nlinger = '50ms'\n"
)

func TestOutcomes(t *testing.T) {
	// An agent that sleeps forever must be stopped because of what it printed. The time limit would give another
	// status.
	for name, c := range map[string]struct{ keys, script, want, message string }{
		"answers":                  {"", printNote("hi"), "ok", ""},
		"lingers on stdout":        {"linger = '50ms'", printNote("hi") + "; " + forever, "ok", ""},
		"lingers after its result": {events, textEvent + doneEvent + forever, "ok", ""},
		"lingers after its outbox": {fileAnswer, printNote("hi") + toOutbox + forever, "ok", ""},
		"renames into its outbox": {
			fileAnswer, printNote("hi") + ` > "$CONDUCT_OUT.tmp"; mv "$CONDUCT_OUT.tmp" "$CONDUCT_OUT"; ` + forever,
			"ok", "",
		},
		"crashes after its result": {events, textEvent + doneEvent + "exit 1", "ok", ""},
		"last event has no end":    {events, textEvent + `printf '{"done":true}'; exit 1`, "ok", ""},
		"banner and colours":       {events + "tty = true", `echo 'Welcome {you}'; printf '\033[1m'; ` + textEvent + doneEvent, "ok", ""},
		"huge line first": {
			events, `printf '{"x":"'; head -c 9000000 /dev/zero | tr '\0' x; echo '"}'; ` + textEvent + doneEvent,
			"ok", "",
		},
		"long result line": {
			events, `printf '{"x":"'; head -c 900000 /dev/zero | tr '\0' x; echo '","text":"{\"note\":\"hi\"}"}'`,
			"ok", "",
		},
		"fills stderr first":     {"", "head -c 3000000 /dev/zero >&2; " + printNote("hi"), "ok", ""},
		"recovers after retries": {events, `for i in 1 2 3; do echo '{"retry":"HTTP 500"}'; done; ` + textEvent + doneEvent, "ok", ""},
		"retries when half done": {
			events, `echo '{"activity":"x"}'; for i in 1 2 3 4 5 6; do echo '{"retry":"HTTP 529"}'; done; sleep 0.1; ` + textEvent + doneEvent,
			"ok", "",
		},

		"draft in the outbox": {
			"answer = 'file'\nlinger = '10m'", printNote("hi") + toOutbox + "sleep 0.3; echo '{\"note\": 3}'" + toOutbox,
			"invalid-output", "want string",
		},
		"nothing":    {"", "echo 'no model is set' >&2", "invalid-output", "printed nothing; stderr: no model is set"},
		"wrong type": {"", `echo '{"note": 3}'`, "invalid-output", "note: want string, got number"},
		"no file":    {fileAnswer, printNote("hi"), "invalid-output", "no answer was written"},
		"outbox is a link": {
			fileAnswer, printNote("hi") + ` > "$HOME/secret"; ln -s "$HOME/secret" "$CONDUCT_OUT"`,
			"invalid-output", "no answer was written",
		},
		"outbox is a pipe": {fileAnswer, `mkfifo "$CONDUCT_OUT"`, "invalid-output", "no answer was written"},
		"final message wrong": {
			events, textEvent + `echo '{"fresh":true,"text":"I give up"}'; ` + doneEvent,
			"invalid-output", "no JSON object",
		},

		"failure, then exit 0": {
			events, textEvent + `echo '{"done":true,"failure":"Credit balance is too low"}'`,
			"error quota", "Credit balance is too low",
		},
		"draft, then a crash": {events, textEvent + "exit 1", "error other", "exited with code 1"},
		"answer, then exit 3": {"", printNote("hi") + "; echo oops >&2; exit 3", "error other", "exited with code 3: oops"},
		"401":                 {"login_hint = 'run acme login'", "echo 'HTTP 401' >&2; exit 1", "error auth", "HTTP 401 (run acme login)"},
		"429":                 {"", "echo 'Too Many Requests'; exit 1", "error quota", "Too Many"},
		"503":                 {"", "echo 'status 503' >&2; exit 1", "error transport", "503"},
		"context":             {"", "echo 'prompt is too long' >&2; exit 1", "error too-large", "too long"},
		"own pattern first":   {"errors.quota = ['pay up']", "echo '401 pay up' >&2; exit 1", "error quota", "pay up"},
		"stack frame":         {"", "printf 'TypeError\\n    at main (cli.js:401:5)\\n' >&2; exit 1", "error other", "TypeError"},
		"echo of the prompt":  {"", "cat >&2; exit 1", "error other", "exited with code 1"},
		"no interpreter":      {"", "exec no-such-node", "error start", "not found"},
		"login prompt": {
			"errors.login_prompt = ['paste the code']", "printf 'Paste the code: '; " + forever,
			"error auth", "waiting for a login",
		},
		"retries a bad login": {events, `for i in 1 2; do echo '{"retry":"HTTP 401"}'; done; ` + forever, "error auth", "HTTP 401"},
		"retries forever": {
			events, `while :; do echo '{"retry":"no route"}'; sleep 0.01; done`,
			"error transport", "no route (after 3 retries)",
		},
		"retries on stderr": {
			"errors.retry = ['^retrying']", "while :; do echo 'retrying: 429' >&2; sleep 0.01; done",
			"error quota", "429",
		},
		"answer too large": {"", `printf '{"note":"'; head -c 2000000 /dev/zero | tr '\0' x; echo '"}'`, "error too-large", "--max-answer"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.keys, strings.ReplaceAll(c.script, "echo '{", `printf '%s\n' '{`))
			f.call.Prompt = "Take a note.\nThe server says 401 Unauthorized.\n"
			ctx, cancel := context.WithTimeout(t.Context(), f.call.Timeout/2)
			defer cancel()
			mine, _ := f.catalog.Get("mine")
			r, err := mine.Run(ctx, f.call)
			got := strings.TrimSpace(string(r.Status) + " " + string(r.Failure))
			if err != nil || got != c.want || !strings.Contains(r.Message, c.message) {
				t.Errorf("got %s: %s (%v); want %s: %s", got, r.Message, err, c.want, c.message)
			}
			if ctx.Err() != nil {
				t.Error("the call was not ended when its outcome was known")
			}
			if (r.Status == harness.OK) != (string(r.Answer) == `{"note":"hi"}`) {
				t.Errorf("status %s with the answer %s", r.Status, r.Answer)
			}
		})
	}
}

func TestAResetIsFoundOnALaterLineOfTheError(t *testing.T) {
	f := newFixture(t, "", "printf 'Usage limit reached.\\nAccess resets at 2099-01-02T03:04:05Z.\\n' >&2; exit 1")
	if r := f.run(); r.Failure != harness.Quota || r.ResetsAt.Format(time.RFC3339) != "2099-01-02T03:04:05Z" {
		t.Errorf("got %+v", r)
	}
}

func TestUsageIsSummedAndMissingValuesStayNil(t *testing.T) {
	f := newFixture(t, events, `cat <<'END'
{"model":"m1","tokens_in":5,"activity":"reading \u001b[2Ja.txt","denied":["Bash"]}
{"model":"m2","tokens_in":7,"cost_usd":-3,"denied":["Bash"],"text":"{\"note\":\"\"}"}
END`)
	var activity []string
	f.call.Activity = func(text string) { activity = append(activity, text) }
	r := f.run()
	if r.Model != "m2" || *r.TokensIn != 12 || r.TokensOut != nil || r.CostUSD != nil || len(r.Denied) != 1 {
		t.Errorf("got %+v", r)
	}
	if got := strings.Join(activity, "|"); got != "reading a.txt" {
		t.Errorf("activity %q", got)
	}
}

func TestSilenceEndsOnlyAtTheTimeLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: waits for a time limit")
	}
	f := newFixture(t, "linger = '1ms'", "echo thinking; sleep 0.3; "+printNote("late"))
	f.wantNote("late")
	f = newFixture(t, events, strings.Replace(textEvent, "echo", `printf '%s\n'`, 1)+forever)
	f.call.Timeout = 300 * time.Millisecond
	if r := f.run(); r.Status != harness.Timeout {
		t.Errorf("a draft with no final event: got %+v", r)
	}
}

func TestAnInterruptKeepsACompleteAnswer(t *testing.T) {
	for script, kept := range map[string]bool{
		`printf '%s\n' '{"text":"{\"note\":\"hi\"}","done":true,"activity":"x"}'; `: true,
		`echo '{"activity":"x"}'; `: false,
	} {
		f := newFixture(t, "dialect = 'events'\nlinger = '10m'", script+forever)
		ctx, cancel := context.WithCancel(t.Context())
		f.call.Activity = func(string) { cancel() }
		mine, _ := f.catalog.Get("mine")
		r, err := mine.Run(ctx, f.call)
		if (r.Status == harness.OK) != kept || errors.Is(err, context.Canceled) == kept {
			t.Errorf("%s: got %+v, %v", script, r, err)
		}
	}
}

func TestAFullDiskDoesNotLoseTheAnswer(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	f := newFixture(t, "", printNote("paid for"))
	f.call.Stdout = "/dev/full"
	f.wantNote("paid for")

	f = newFixture(t, "", "echo no answer")
	f.call.Stdout = "/dev/full"
	mine, _ := f.catalog.Get("mine")
	if _, err := mine.Run(t.Context(), f.call); err == nil {
		t.Error("the failed write was not reported")
	}
}

func TestArgumentsAndPlaceholders(t *testing.T) {
	f := newFixture(t, `model_args = ['-m', '{model}']
read_args = ['read']
write_args = ['write']
last_args = ['{kept}']
env = { MODE = 'reading', CONF = '{files}/a/conf' }
write_env.MODE = 'writing'
files.'a/conf' = 'for {model}'`, printNote(`$* $MODE $(cat $CONF)`))
	f.wantNote("read {kept} reading for ")
	f.call.Model = "{out}"
	f.call.Policy.DirWritable = true
	f.wantNote("-m {out} write {kept} writing for {out}")
	f.call.Model = "--yolo"
	if r := f.run(); !strings.Contains(r.Message, "not the name of a model") {
		t.Errorf("got %+v", r)
	}
}

func TestAnOversizePromptIsPassedAsAFile(t *testing.T) {
	f := newFixture(t, "max_prompt = 2000", `file=$(grep -o '/[^ ]*prompt.md'); `+printNote(`$(wc -c < $file | tr -d ' ')`))
	f.confine()
	f.call.Policy.Hide = []string{filepath.Dir(f.call.Dir)}
	f.call.Prompt = strings.Repeat("x", 300_000)
	f.wantNote("300000")

	f = newFixture(t, "max_prompt = 5\nno_tools = true", `touch "$HOME/started"`)
	if r := f.run(); r.Failure != harness.TooLarge {
		t.Errorf("without tools: got %+v", r)
	}
	if _, err := os.Stat(filepath.Join(f.home, "started")); err == nil {
		t.Error("the agent was started")
	}
}
