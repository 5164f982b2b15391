package fix

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"conduct/conductor/runfolder"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Flags returns the arguments that give a new run the same rules. Without them, --from-run could turn a patch that failed
// the user's repro into a fix.
func (r Rules) Flags() (args []string) {
	if r.Proof.Repro != "" {
		args = append(args, "--repro", r.Proof.Repro)
	}
	if r.Proof.Repeat > 1 {
		args = append(args, "--repeat", strconv.Itoa(r.Proof.Repeat))
	}
	if r.SuiteGiven && len(r.Proof.Suite) == 1 {
		args = append(args, "--test", r.Proof.Suite[0])
	}
	if r.Review != nil {
		args = append(args, "--review")
	}
	return args
}

// NextCommand returns the shell line that fixes what a run has found, under the same rules.
func (r Rules) NextCommand(run string) string {
	return strings.Join(append([]string{"conduct fix --from-run", run}, lists.Map(r.Flags(), plain.Shell)...), " ")
}

// RulesOf returns the rules of a fix or debug run. A run of another protocol has none.
func RulesOf(run *runfolder.Record) (r Rules, err error) {
	if run.Protocol != Protocol.Name && run.Protocol != "debug" {
		return r, nil
	}
	if err := json.Unmarshal(run.Input, &r); err != nil {
		return r, fmt.Errorf("reading run %s: %w", run.ID, err)
	}
	return r, nil
}
