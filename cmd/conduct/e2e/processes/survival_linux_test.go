package processes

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
	"conduct/fixtures/rig"
	"conduct/sandbox"
)

// stableParts returns the parts of a result that must be the same however often the run was interrupted.
// It leaves out the order of the proposals, which is random.
func stableParts(result runfolder.Result) string {
	verdict, _ := json.MarshalIndent(result.Verdict, "", " ")
	withoutOrder := regexp.MustCompile(`"order": \[[^]]*]`).ReplaceAllString(string(verdict), "")
	return fmt.Sprint(result.Status, result.Outcome, len(result.Calls), withoutOrder)
}

func wantSameResult(r *rig.Rig, want runfolder.Result, p *rig.Process) {
	r.T.Helper()
	got := p.Result()
	if diff := cmp.Diff(stableParts(want), stableParts(got)); diff != "" {
		r.T.Fatalf("the result differs from an undisturbed run's (-want +got):\n%s", diff)
	}
	if r.Read(got.Dir+"/result.json") != p.Out.String() || !strings.Contains(r.Read(got.Dir+"/verdict.md"), "Fix it.") {
		r.T.Fatalf("the files in %s are not the result's", got.Dir)
	}
}

// TestKilledAt200Moments kills a run, resumes it and kills it again until it is done, and then starts another.
// A moment is a number of journal events and then a delay, so the moments spread over the run on any machine.
func TestKilledAt200Moments(t *testing.T) {
	t.Parallel()
	for seed, c := range []struct {
		level sandbox.Level
		kills int
	}{{sandbox.Bubblewrap, 70}, {sandbox.Landlock, 65}, {sandbox.CopyOnly, 65}} {
		t.Run(string(c.level), func(t *testing.T) {
			t.Parallel()
			rig.NeedLevel(t, c.level)
			r := rig.New(t)
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			r.SetRules(rig.SteadyRules)
			debate := append(slices.Clone(rig.SmallDebate), "--confine", string(c.level))
			want := r.Conduct(0, debate...).Result()
			for kills := 0; kills < c.kills; {
				if err := os.RemoveAll(r.Project + "/.conduct"); err != nil {
					t.Fatal(err)
				}
				kills += killUntilDone(r, random, debate, want)
			}
			r.Conduct(0, "clean")
			if left, _ := os.ReadDir(r.Home + "/.cache/conduct/work"); len(left) > 0 {
				t.Errorf("clean left %v", left)
			}
		})
	}
}

func killUntilDone(r *rig.Rig, random *rand.Rand, debate []string, want runfolder.Result) (kills int) {
	events := func() int { return strings.Count(r.Read(r.RunFolder()+"/journal.jsonl"), "\n") }
	for ; ; kills++ {
		args := debate
		var journalled []string
		if dir := r.RunFolder(); dir != "" {
			args = []string{"resume", "--json", "last"}
			journalled = r.AnsweredCalls(dir)
		}
		goal := events() + random.IntN(6)
		delay := time.Duration(random.ExpFloat64() * float64(8*time.Millisecond))
		p := r.Prepare(args...).Launch()
		exited := make(chan struct{})
		go func() {
			_ = p.Wait()
			close(exited)
		}()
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
		r.WantNoneRepeated(journalled)
		if p.ProcessState.Exited() {
			wantSameResult(r, want, p.WantExit(0))
			return kills
		}
	}
}

func TestADamagedRunIsRefusedAndLeftUnchanged(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SetRules(rig.SteadyRules)
	dir := r.Conduct(3, append(rig.SmallDebate, "--max-calls=2")...).Result().Dir
	r.TakeCalls()
	lines := slices.Collect(strings.Lines(r.Read(dir + "/journal.jsonl")))
	newer := func(text string) string {
		return regexp.MustCompile(`"(format|v)": ?1`).ReplaceAllString(text, `"$1":99`)
	}
	for name, c := range map[string]struct{ file, text, want string }{
		"a changed word":   {"journal.jsonl", strings.Replace(strings.Join(lines, ""), "a guess", "a fact!", 1), "damaged"},
		"a lost line":      {"journal.jsonl", lines[0] + strings.Join(lines[2:], ""), "damaged"},
		"a line of zeros":  {"journal.jsonl", lines[0] + "\x00\x00\n" + strings.Join(lines[1:], ""), "damaged"},
		"a newer journal":  {"journal.jsonl", newer(strings.Join(lines, "")), "newer"},
		"a newer manifest": {"run.json", newer(r.Read(dir + "/run.json")), "newer"},
		"a cut manifest":   {"run.json", r.Read(dir + "/run.json")[:100], "damaged"},
	} {
		path := filepath.Join(dir, c.file)
		good := r.Read(path)
		r.Write(path, c.text)
		r.Conduct(2, "resume", dir, "--max-calls=9").WantOutput(c.want).WantOutput(c.file)
		if r.Read(path) != c.text || len(r.TakeCalls()) > 0 {
			t.Errorf("%s: the file was changed, or a call made", name)
		}
		r.Write(path, good)
	}
	r.Conduct(0, "resume", dir, "--max-calls=9")
}

func TestAFullDiskPausesAndLosesNoAnswer(t *testing.T) {
	t.Parallel()
	rig.NeedLevel(t, sandbox.Bubblewrap)
	const (
		await      = `until test -e $BOARD/full; do sleep 0.02; done; `
		awaitThree = `until test $(grep -c '"attempt","key"' $BOARD/journal) -ge 3; do sleep 0.02; done; `
		fill       = `test -e $BOARD/paused || cat /dev/zero >>$BOARD/disk/filler; `
	)
	for name, c := range map[string]struct{ env, position, peer string }{
		"the run folder":       {"", "a guess", await},
		"conduct's own too":    {"export XDG_CACHE_HOME=$1/cache XDG_STATE_HOME=$1/state;", "a guess", await},
		"a long answer":        {"", strings.Repeat("a long guess ", 10_000), await},
		"freed space is taken": {"", strings.Repeat("a guess ", 1000), await + awaitThree + fill},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			disk := filepath.Dir(r.Write(r.Board+"/disk/mount-point", ""))
			r.SetRules(rig.ShellRule("round: 1, seat: solver-1, answer: {position: "+c.position+"}",
				rig.LogCall+`until grep -q 1/solver-2 $BOARD/calls; do sleep 0.02; done; `+fill+`touch $BOARD/full`) +
				rig.ShellRule("step: revise, answer: {position: the cause, critique: "+c.position+"}", rig.LogCall+c.peer) + rig.SteadyRules)
			// The loop shows the agents the journal, which is hidden from them.
			script := c.env + `(until test -e $1/../paused; do cp $1/run/journal.jsonl $1/../journal; sleep 0.05; done 2>/dev/null) &
				conduct debate -y -n2 --rounds=1 --out $1/run Why?; echo "full: $?"; touch $1/../paused; wait
				conduct resume $1/run; echo "still full: $?"
				rm $1/filler; conduct resume $1/run; echo "room: $?"`
			cmd := r.Command(r.Project, "bwrap", "--dev-bind", "/", "/", "--size", "4194304", "--tmpfs", disk, "sh", "-c", script, "sh", disk)
			out, _ := cmd.CombinedOutput()
			for _, want := range []string{"the disk is full", "\nfull: 3", "still full: 3", "room: 0", "Fix it."} {
				if !strings.Contains(string(out), want) {
					t.Fatalf("no %q in:\n%.5000s", want, out)
				}
			}
			if calls := r.TakeCalls(); len(calls) != 5 {
				t.Errorf("the five calls were made as %q", calls)
			}
		})
	}
}

// With CONDUCT_LAB_RACE=1 the next two tests run conduct under the race detector, which exits with 66 if it finds a race.

func TestTwelveSolversForTenRounds(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SetRules(rig.SteadyRules)
	result := r.Conduct(0, "debate", "-y", "--json", "-n12", "--rounds=10", "Why?").WantOutput(`"winner": "solver-2"`).Result()
	if made := r.TakeCalls(); len(made) != 12*11+1 || !slices.Equal(made, r.AnsweredCalls(result.Dir)) {
		t.Errorf("the calls made are %q", made)
	}
}

func TestTenRunsAtOnceInOneProject(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SetRules(rig.SteadyRules)
	want := r.Conduct(0, rig.SmallDebate...).Result()
	var runs []*rig.Process
	for range 10 {
		runs = append(runs, r.Prepare(rig.SmallDebate...).Launch())
	}
	for _, p := range runs {
		wantSameResult(r, want, p.WantExit(0))
	}
	folders, _ := os.ReadDir(r.Project + "/.conduct/runs")
	indexed, _ := os.ReadDir(r.Home + "/.local/state/conduct/runs")
	left, _ := os.ReadDir(r.Home + "/.cache/conduct/work")
	if calls := len(r.TakeCalls()); len(folders) != 11 || len(indexed) != 11 || calls != 55 || len(left) > 0 {
		t.Errorf("%d folders, %d in the index, %d calls, %d copies left", len(folders), len(indexed), calls, len(left))
	}
}
