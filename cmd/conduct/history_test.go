package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"conduct/conductor/runfolder"
	"conduct/fixtures/contract"
	"conduct/fixtures/lab"
)

// BenchmarkHistory times the whole binary over 1,000 copies of a default debate.
func BenchmarkHistory(b *testing.B) {
	l := lab.New(b)
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	project := filepath.Join(l.Root, "project")
	script := filepath.Join(l.Root, "agent.yaml")
	config := filepath.Join(l.Root, "real.toml")
	check(lab.WriteFile(filepath.Join(project, "a.txt"), "a\n"))
	check(lab.WriteFile(script, "rules: [{report: {cost_usd: 0.1, tokens_in: 9000, tokens_out: 900}}]"))
	check(contract.ScriptedHarnesses(l, script))
	check(lab.WriteFile(config, "harness.alpha.scripted = false\nharness.beta.scripted = false\nharness.gamma.scripted = false\n"))
	l.Setenv("CONDUCT_CONFIG", config)
	out, err := l.Command(project, "conduct", "debate", "--yes", "--json", "Which queue?").Output()
	check(err)
	var first runfolder.Result
	check(json.Unmarshal(out, &first))

	files := []string{filepath.Join(l.Home, ".local/state/conduct/runs", first.Run+".json")}
	for _, name := range []string{"run.json", runfolder.JournalFile, ".digest.json"} {
		files = append(files, filepath.Join(first.Dir, name))
	}
	for _, path := range files {
		data, err := os.ReadFile(path)
		check(err)
		for i := range 999 {
			id := fmt.Sprintf("20260102-100000-%04d", i)
			check(lab.WriteFile(strings.ReplaceAll(path, first.Run, id), string(bytes.ReplaceAll(data, []byte(first.Run), []byte(id)))))
		}
	}

	for command, want := range map[string]string{"runs": "20260102-100000-0998  debate", "stats": "1000 runs counted"} {
		b.Run(command, func(b *testing.B) {
			var cpu time.Duration
			for b.Loop() {
				cmd := l.Command(project, "conduct", command)
				if out, err := cmd.Output(); err != nil || !strings.Contains(string(out), want) {
					b.Fatalf("%v: %.500s", err, out)
				}
				cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
			b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
		})
	}
}
