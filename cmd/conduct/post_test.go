package main

import (
	"strings"
	"testing"

	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
)

func TestAnAgentCannotPost(t *testing.T) {
	run := runDebate(t, inprocess.New(t, repo.Files{"a.txt": "hello"}), func(*runfolder.Options) {})
	t.Setenv("CLAUDECODE", "1")
	if output := runInProcess(t, 4, "post", run.Dir); !strings.Contains(output, "only a person can post") {
		t.Error(output)
	}
}
