package harness

import (
	"strings"

	"conduct/sandbox"
)

// StandBy builds the sandbox of a call that is not yet due, and needs neither its prompt nor its schema. It starts
// nothing of the harness. A wrong guess costs only time, since the call does without a sandbox that does not fit it.
func (d *Definition) StandBy(call Call) *sandbox.Standby {
	l := &launch{Definition: d, call: call}
	if l.refusal() != nil || l.layOut("") != nil {
		return nil
	}
	l.env.fill(l.Env, l.placeholders)
	return sandbox.StandBy(l.policy(), sandbox.Process{Argv: l.argv(l.arguments()), Env: l.env.list(), Stdin: strings.NewReader(""), TTY: l.TTY})
}
