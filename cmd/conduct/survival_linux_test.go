package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"conduct/conductor/runfolder"
	"conduct/sandbox"
)

// logCall is a shell line by which an agent notes its call's key in $BOARD/calls.
const logCall = `echo $CONDUCT_STEP/$CONDUCT_ROUND/$CONDUCT_SEAT >>$BOARD/calls; `

// steadyRules make a debate whose verdict rests on an answer of the last round, and log every call.
var steadyRules = shellRule("step: judge, answer: {winner: 'label-of:the cause', synthesis: Mend it.}", logCall) +
	shellRule("step: revise, seat: solver-2, answer: {position: the cause, evidence: [{file: main.go, line: 1, quote: package main}]}", logCall) +
	shellRule("answer: {position: a guess}", logCall)

var smallDebate = []string{"debate", "-y", "--json", "-n2", "--rounds=1", "Why?"}

// takeCalls returns the keys of the calls made since it was last called.
func (r *rig) takeCalls() []string {
	keys := strings.Fields(r.text(r.board + "/calls"))
	r.put(r.board+"/calls", "")
	slices.Sort(keys)
	return keys
}

// gist is what of a result must not depend on how the run got there. The order of proposals is shuffled by the run's id.
func gist(result runfolder.Result) string {
	verdict, _ := json.MarshalIndent(result.Verdict, "", " ")
	return fmt.Sprint(result.Status, result.Outcome, len(result.Calls), regexp.MustCompile(`"order": \[[^]]*]`).ReplaceAllString(string(verdict), ""))
}

func (r *rig) endsLike(want runfolder.Result, p *launched) {
	r.t.Helper()
	got := p.result()
	if diff := cmp.Diff(gist(want), gist(got)); diff != "" {
		r.t.Fatalf("the result differs from an undisturbed run's (-want +got):\n%s", diff)
	}
	if r.text(got.Dir+"/result.json") != p.stdout.String() || !strings.Contains(r.text(got.Dir+"/verdict.md"), "Mend it.") {
		r.t.Fatalf("the files in %s are not the result's", got.Dir)
	}
}

func (r *rig) noneMadeAgain(journalled []string) {
	r.t.Helper()
	for _, key := range r.takeCalls() {
		if slices.Contains(journalled, key) {
			r.t.Fatalf("%s was in the journal, and was made again", key)
		}
	}
}

// runFolder returns the folder of the project's only run, or "" if there is none yet.
func (r *rig) runFolder() string {
	found, _ := filepath.Glob(r.project + "/.conduct/runs/*/run.json")
	if len(found) == 0 {
		return ""
	}
	return filepath.Dir(found[0])
}

// TestKilledAt200Moments kills a run, resumes it and kills it again until it is done, and then takes another.
// A moment is a number of journal events and then a delay, so the moments spread over the run on any machine.
func TestKilledAt200Moments(t *testing.T) {
	t.Parallel()
	for seed, c := range []struct {
		level sandbox.Level
		kills int
	}{{sandbox.Bubblewrap, 70}, {sandbox.Landlock, 65}, {sandbox.CopyOnly, 65}} {
		t.Run(string(c.level), func(t *testing.T) {
			t.Parallel()
			needLevel(t, c.level)
			r, random := newRig(t), rand.New(rand.NewPCG(uint64(seed), 0))
			r.play(steadyRules)
			debate := append(slices.Clone(smallDebate), "--confine", string(c.level))
			want := r.conduct(0, debate...).result()
			for kills := 0; kills < c.kills; {
				if err := os.RemoveAll(r.project + "/.conduct"); err != nil {
					t.Fatal(err)
				}
				kills += r.killUntilDone(random, debate, want)
			}
			r.conduct(0, "clean")
			if left, _ := os.ReadDir(r.Home + "/.cache/conduct/work"); len(left) > 0 {
				t.Errorf("clean left %v", left)
			}
		})
	}
}

func (r *rig) killUntilDone(random *rand.Rand, debate []string, want runfolder.Result) (kills int) {
	events := func() int { return strings.Count(r.text(r.runFolder()+"/journal.jsonl"), "\n") }
	for ; ; kills++ {
		args, journalled := debate, []string(nil)
		if dir := r.runFolder(); dir != "" {
			args, journalled = []string{"resume", "--json", "last"}, r.answered(dir)
		}
		goal, delay := events()+random.IntN(6), time.Duration(random.ExpFloat64()*float64(8*time.Millisecond))
		p, exited := r.prepare(args...).start(), make(chan struct{})
		go func() { _ = p.Wait(); close(exited) }()
		for alive := true; alive && events() < goal; {
			select {
			case <-exited:
				alive = false
			case <-time.After(time.Millisecond):
			}
		}
		time.Sleep(delay)
		_ = p.Process.Kill()
		<-exited
		r.noneMadeAgain(journalled)
		if p.ProcessState.Exited() {
			r.endsLike(want, p.exits(0))
			return kills
		}
	}
}

func TestAFlawedRunIsRefusedAndLeftAsItIs(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.play(steadyRules)
	dir := r.conduct(3, append(smallDebate, "--max-calls=2")...).result().Dir
	r.takeCalls()
	lines := slices.Collect(strings.Lines(r.text(dir + "/journal.jsonl")))
	newer := func(text string) string {
		return regexp.MustCompile(`"(format|v)": ?1`).ReplaceAllString(text, `"$1":99`)
	}
	for name, c := range map[string]struct{ file, text, want string }{
		"a changed word":   {"journal.jsonl", strings.Replace(strings.Join(lines, ""), "a guess", "a fact!", 1), "damaged"},
		"a lost line":      {"journal.jsonl", lines[0] + strings.Join(lines[2:], ""), "damaged"},
		"a line of zeros":  {"journal.jsonl", lines[0] + "\x00\x00\n" + strings.Join(lines[1:], ""), "damaged"},
		"a newer journal":  {"journal.jsonl", newer(strings.Join(lines, "")), "newer"},
		"a newer manifest": {"run.json", newer(r.text(dir + "/run.json")), "newer"},
		"a cut manifest":   {"run.json", r.text(dir + "/run.json")[:100], "damaged"},
	} {
		path := filepath.Join(dir, c.file)
		good := r.text(path)
		r.put(path, c.text)
		r.conduct(2, "resume", dir, "--max-calls=9").says(c.want).says(c.file)
		if r.text(path) != c.text || len(r.takeCalls()) > 0 {
			t.Errorf("%s: the file was changed, or a call made", name)
		}
		r.put(path, good)
	}
	r.conduct(0, "resume", dir, "--max-calls=9")
}

func TestAFullDiskPausesAndLosesNoAnswer(t *testing.T) {
	t.Parallel()
	needLevel(t, sandbox.Bubblewrap)
	const (
		await = `until test -e $BOARD/full; do sleep 0.02; done; `
		fill  = `test -e $BOARD/paused || cat /dev/zero >>$BOARD/disk/filler; `
	)
	for name, c := range map[string]struct{ env, position, peer string }{
		"the run folder":     {"", "a guess", await},
		"conduct's own too":  {"export XDG_CACHE_HOME=$1/cache XDG_STATE_HOME=$1/state;", "a guess", await},
		"a long answer":      {"", strings.Repeat("a long guess ", 10_000), await},
		"what is freed goes": {"", strings.Repeat("a guess ", 1000), await + `until test $(grep -c '"attempt","key"' $BOARD/journal) -ge 3; do sleep 0.02; done; ` + fill},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			disk := filepath.Dir(r.put(r.board+"/disk/mount-point", ""))
			r.play(shellRule("round: 1, seat: solver-1, answer: {position: "+c.position+"}",
				logCall+`until grep -q 1/solver-2 $BOARD/calls; do sleep 0.02; done; `+fill+`touch $BOARD/full`) +
				shellRule("step: revise, answer: {position: the cause, critique: "+c.position+"}", logCall+c.peer) + steadyRules)
			// The loop shows the agents the journal, which is hidden from them.
			script := c.env + `(until test -e $1/../paused; do cp $1/run/journal.jsonl $1/../journal; sleep 0.05; done 2>/dev/null) &
				conduct debate -y -n2 --rounds=1 --out $1/run Why?; echo "full: $?"; touch $1/../paused; wait
				conduct resume $1/run; echo "still full: $?"
				rm $1/filler; conduct resume $1/run; echo "room: $?"`
			out, _ := r.Command(r.project, "bwrap", "--dev-bind", "/", "/", "--size", "4194304", "--tmpfs", disk, "sh", "-c", script, "sh", disk).CombinedOutput()
			for _, want := range []string{"the disk is full", "\nfull: 3", "still full: 3", "room: 0", "Mend it."} {
				if !strings.Contains(string(out), want) {
					t.Fatalf("no %q in:\n%.5000s", want, out)
				}
			}
			if calls := r.takeCalls(); len(calls) != 5 {
				t.Errorf("the five calls were made as %q", calls)
			}
		})
	}
}

// With CONDUCT_LAB_RACE=1 the next two tests run conduct under the race detector, whose finding is exit 66.

func TestTwelveSolversForTenRounds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.play(steadyRules)
	result := r.conduct(0, "debate", "-y", "--json", "-n12", "--rounds=10", "Why?").says(`"winner": "solver-2"`).result()
	if made := r.takeCalls(); len(made) != 12*11+1 || !slices.Equal(made, r.answered(result.Dir)) {
		t.Errorf("the calls made are %q", made)
	}
}

func TestTenRunsAtOnceInOneProject(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.play(steadyRules)
	want := r.conduct(0, smallDebate...).result()
	var runs []*launched
	for range 10 {
		runs = append(runs, r.prepare(smallDebate...).start())
	}
	for _, p := range runs {
		r.endsLike(want, p.exits(0))
	}
	folders, _ := os.ReadDir(r.project + "/.conduct/runs")
	indexed, _ := os.ReadDir(r.Home + "/.local/state/conduct/runs")
	left, _ := os.ReadDir(r.Home + "/.cache/conduct/work")
	if calls := len(r.takeCalls()); len(folders) != 11 || len(indexed) != 11 || calls != 55 || len(left) > 0 {
		t.Errorf("%d folders, %d in the index, %d calls, %d copies left", len(folders), len(indexed), calls, len(left))
	}
}
