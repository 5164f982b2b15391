package tool_test

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"conduct/conductor"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/sandbox"
)

// BenchmarkCommands times commands as a seat sees them, from the start of its program to the end.
func BenchmarkCommands(b *testing.B) {
	for _, level := range []sandbox.Level{sandbox.Bubblewrap, sandbox.Landlock} {
		b.Run(string(level), func(b *testing.B) {
			s := newScene(b, level)
			s.req.Tools.Commands = new(true)
			s.Project.Write(largeProject())
			var times callTimes
			s.Agent = func(c inprocess.Call) harness.Result {
				if c.Step == "run" {
					times.runCommands(s, c)
				}
				return c.Answer("{}")
			}
			s.flow = func(ctx context.Context, run *conductor.Run) error {
				round := 0
				ask := func(step string) time.Duration {
					round++
					syscall.Sync()
					started := time.Now()
					_, err := conductor.Ask(ctx, run, question{Step: step, Seat: "prober-1", Round: round})
					must(b, err)
					return time.Since(started)
				}
				ask("run")
				ofTheRun := times.first
				times = callTimes{}
				var idle time.Duration
				for b.Loop() {
					idle += ask("idle")
					ask("run")
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(times.first.Seconds()/float64(b.N), "first-seconds")
				b.ReportMetric(times.later.Seconds()/float64(b.N*laterCommands), "later-seconds")
				b.ReportMetric(ofTheRun.Seconds(), "first-of-run-seconds")
				b.ReportMetric(idle.Seconds()/float64(b.N), "call-without-seconds")
				return nil
			}
			s.Run(s.req, s.prepare)
		})
	}
}

const laterCommands = 5

// callTimes sums the times of the calls' first commands, and of their later ones.
type callTimes struct{ first, later time.Duration }

func (t *callTimes) runCommands(s *scene, c inprocess.Call) {
	sum := &t.first
	for range 1 + laterCommands {
		started := time.Now()
		s.use(c, 0, "", "run", "test -f node_modules/dep0/file0.js && echo >>node_modules/dep0/file0.js")
		*sum += time.Since(started)
		sum = &t.later
	}
}

func largeProject() repo.Files {
	size := 10_000
	if testing.Short() {
		size = 100
	}
	files := repo.Files{}
	for i := range size {
		files[fmt.Sprintf("lib/part%d/file%d.js", i/20, i)] = strings.Repeat(fmt.Sprintf("%63d\n", i), 64)
	}
	for i := range 3 * size {
		files[fmt.Sprintf("node_modules/dep%d/file%d.js", i/20, i)] = strings.Repeat(fmt.Sprintf("%63d\n", i), 16)
	}
	return files
}
