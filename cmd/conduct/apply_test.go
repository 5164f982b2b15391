package main

import (
	"os"
	"strings"
	"testing"

	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
)

func TestThePatchOfAnUnfinishedRunIsNotApplied(t *testing.T) {
	e := inprocess.New(t, repo.Files{"a.txt": "hello\n"})
	paused := runDebate(t, e, func(o *runfolder.Options) { o.Caps.Calls = 1 })
	const patch = "diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-hello\n+bye\n"
	if err := os.WriteFile(paused.Path(runfolder.PatchFile), []byte(patch), 0o666); err != nil {
		t.Fatal(err)
	}
	if output := runInProcess(t, 2, "apply", paused.Dir); !strings.Contains(output, "has not finished") {
		t.Error(output)
	}
}

func TestTheCommitMessageOfARestrictedBugLeavesOutItsCause(t *testing.T) {
	for _, restricted := range []bool{false, true} {
		var record runfolder.Record
		record.Brief = &brief.Brief{Restricted: restricted}
		record.End = &runfolder.End{Verdict: []byte(`{"root_cause": "SECRET"}`)}
		if message := commitMessage(&record); strings.Contains(message, "SECRET") == restricted {
			t.Errorf("restricted is %v, and the message is %q", restricted, message)
		}
	}
}
