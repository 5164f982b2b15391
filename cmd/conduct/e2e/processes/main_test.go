// Package processes tests, through the conduct binary, what happens after a signal, a closed terminal or a second
// conduct, and with agents that hang or print garbage.
package processes

import (
	"testing"

	"conduct/cmd/conduct/reexec"
	"conduct/fixtures/lab"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	lab.Main(m)
}
