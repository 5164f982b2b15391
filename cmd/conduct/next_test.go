package main

import (
	"slices"
	"testing"
	"time"

	"conduct/conductor/runfolder"
)

func TestTheNextCommandsFitTheOutcome(t *testing.T) {
	const apply = "conduct apply ID"
	for name, c := range map[string]struct {
		protocol string
		end      runfolder.End
		options  runfolder.Options
		want     []string
	}{
		"a debate": {
			protocol: "debate", want: []string{"conduct resume ID --more-rounds 1"},
			end: runfolder.End{Next: []string{"conduct show ID", "conduct resume ID --more-rounds 1"}},
		},
		"a new run needs the same setup": {
			protocol: "debug", end: runfolder.End{Next: []string{"conduct fix --from-run ID --repro 'a b'  # why"}},
			options: runfolder.Options{
				Config: "/h.toml", Confine: "copy", Include: []string{"*.env"},
				Checks: runfolder.CheckOptions{Env: []string{"DB"}, Timeout: time.Hour},
			},
			want: []string{"conduct fix --from-run ID -C '/my shop' --config /h.toml --confine copy --include '*.env' " +
				"--check-env DB --check-timeout 1h0m0s --repro 'a b'  # why"},
		},
		"a passed review": {protocol: "review", end: runfolder.End{Outcome: "nice", Verdict: []byte(`{"issues": []}`)}},
		"a failed review": {
			protocol: "review", options: runfolder.Options{Confine: "auto"},
			end: runfolder.End{Verdict: []byte(`{"issues": [{"id": "k3", "fingerprint": [{}]}]}`), Next: []string{"conduct debug --from-run ID"}},
			want: []string{
				"conduct debug --from-run ID -C '/my shop'", "conduct dismiss k3 -C '/my shop' --reason ''  # if the first issue is wrong, say why",
			},
		},
		"another protocol": {protocol: "poll", end: runfolder.End{Next: []string{apply}}, want: []string{apply}},
	} {
		t.Run(name, func(t *testing.T) {
			manifest := runfolder.Manifest{ID: "ID", Protocol: c.protocol, Project: "/my shop", Options: c.options}
			record := &runfolder.Record{Manifest: manifest, End: &c.end}
			always := []string{"conduct ask ID 'What would show that this is wrong?'", "conduct show ID", "conduct show ID --html"}
			if got := nextCommands(t.Context(), record); !slices.Equal(got, slices.Concat(c.want, always)) {
				t.Errorf("got %q", got)
			}
		})
	}
}
