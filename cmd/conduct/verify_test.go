package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"conduct/fixtures/contract"
	"conduct/fixtures/fakeapi"
	"conduct/fixtures/repo"
)

// argueOnce has the fake APIs uphold one contradiction, fix it and agree. The challenger reads the code first.
func argueOnce(api *fakeapi.Server) {
	first := func(key string) func(*fakeapi.Request) bool {
		return func(r *fakeapi.Request) bool {
			return fakeapi.Asks(key)(r) && strings.Contains(r.Prompt, "review, in round 1.")
		}
	}
	challenge := fakeapi.Fit(`{"contradictions": [{"id": "C1", "type": "logic", "target": "t",
		"contradiction": "c", "evidence": "e", "severity": "high",
		"citations": [{"file": "auth.go", "line": 1, "quote": "package auth", "note": "n"}]}]}`)
	api.When(first("contradictions"), fakeapi.Read("auth.go"), challenge)
	api.When(first("rulings"), fakeapi.Fit(`{"rulings": [{"id": "C1", "verdict": "VALID", "reason": "r",
		"needs_human": false, "root_cause": "", "test_case": ""}]}`))
	api.On("", fakeapi.Fit(`{"proposal": "a design", "resolved_from_previous": ["C1: fixed"], "challenger_state": "rational_consensus"}`))
}

func TestVerifyThroughTheRealCLIs(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		clis, flags []string
		seats, says string
	}{
		"default roles": {clis: []string{"claude", "codex", "gemini"}, seats: "arbiter=gemini challenger=codex executor=claude"},
		"one vendor":    {clis: []string{"codex"}, seats: "arbiter=codex challenger=codex executor=codex", says: "Only one vendor"},
		"local-only": {
			clis:  []string{"claude"},
			flags: []string{"--local-only", "--challenger=claude-local", "--executor=llama", "--arbiter=llama"},
			seats: "arbiter=llama challenger=claude-local executor=llama",
			says:  "local-only",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := contract.New(t, repo.Files{"auth.go": "package auth // the code of today\n"}, c.clis...)
			api := s.API
			if c.flags != nil {
				api = s.Peers
				api.Reset()
				s.Define(fmt.Sprintf("[harness.llama]\nendpoint = %q\n[harness.claude-local]\nendpoint = %[1]q", api.URL))
			}
			argueOnce(api)
			run := s.Conduct(append([]string{"verify", "--yes", "--json", "A design"}, c.flags...)...)
			run.WantExit(0)
			run.WantAllOK()
			var seats []string
			for _, call := range run.Calls {
				seats = append(seats, call.Seat+"="+call.Harness)
			}
			slices.Sort(seats)
			got := strings.Join(slices.Compact(seats), " ")
			if got != c.seats || len(run.Calls) != 9 || !strings.Contains(string(run.Verdict), `"check": "verified"`) {
				t.Errorf("%d calls by %s, with the verdict %s", len(run.Calls), got, run.Verdict)
			}
			report, err := os.ReadFile(filepath.Join(run.Dir, "verdict.md"))
			if err != nil || !strings.Contains(string(report), c.says) || c.says == "" && strings.Contains(string(report), "one vendor") {
				t.Errorf("the report should say %q: %v\n%s", c.says, err, report)
			}
			if !slices.ContainsFunc(api.Requests(), func(r *fakeapi.Request) bool {
				return strings.Contains(strings.Join(r.Results, ""), "the code of today")
			}) {
				t.Error("the challenger could not read the code")
			}
			if api != s.API && len(s.API.Requests()) > 0 {
				t.Error("a local-only run reached a vendor")
			}
		})
	}
}
