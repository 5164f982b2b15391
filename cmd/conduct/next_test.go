package main

import (
	"os"
	"slices"
	"testing"

	"conduct/conductor/runfolder"
)

func TestTheNextCommandsFitTheOutcome(t *testing.T) {
	const fix, apply = "conduct fix --from-run ID -C '/my shop'", "conduct apply ID"
	for name, c := range map[string]struct {
		protocol string
		end      runfolder.End
		patch    bool
		want     []string
	}{
		"a question": {
			protocol: "debate", want: []string{"conduct resume ID --more-rounds 1"},
			end: runfolder.End{Verdict: []byte(`{"mode": "question"}`), Next: []string{"conduct show ID", "conduct resume ID --more-rounds 1"}},
		},
		"a diagnosis":        {protocol: "debate", end: runfolder.End{Verdict: []byte(`{"mode": "diagnosis"}`)}, want: []string{fix}},
		"a known cause":      {protocol: "debug", end: runfolder.End{Favourable: true}, want: []string{fix}},
		"an uncertain cause": {protocol: "debug", end: runfolder.End{Outcome: "forced"}},
		"a proven fix": {
			protocol: "debug", end: runfolder.End{Favourable: true, Next: []string{apply}}, patch: true, want: []string{apply},
		},
		"a passed review": {protocol: "review", end: runfolder.End{Outcome: "nice", Verdict: []byte(`{"issues": []}`)}},
		"a failed review": {
			protocol: "review", end: runfolder.End{Outcome: "naughty", Verdict: []byte(`{"issues": [{"id": "k3", "fingerprint": [{}]}]}`)},
			want: []string{fix, "conduct dismiss k3 -C '/my shop' --reason ''  # if the first issue is wrong, say why"},
		},
		"another protocol": {protocol: "poll", end: runfolder.End{Next: []string{apply}}, want: []string{apply}},
	} {
		t.Run(name, func(t *testing.T) {
			manifest := runfolder.Manifest{ID: "ID", Protocol: c.protocol, Project: "/my shop"}
			record := &runfolder.Record{Manifest: manifest, Dir: t.TempDir(), End: &c.end}
			if c.patch {
				if err := os.WriteFile(record.Path(runfolder.PatchFile), nil, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			always := []string{"conduct ask ID 'What would show that this is wrong?'", "conduct show ID", "conduct show ID --html"}
			if got := nextCommands(t.Context(), record); !slices.Equal(got, slices.Concat(c.want, always)) {
				t.Errorf("got %q", got)
			}
		})
	}
}
