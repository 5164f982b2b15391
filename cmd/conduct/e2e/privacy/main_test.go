// Package privacy tests, through the conduct binary, what a seat can read and change, and that a restricted bug is
// recognised and stays on the machine.
package privacy

import (
	"testing"

	"conduct/cmd/conduct/reexec"
	"conduct/fixtures/lab"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	lab.Main(m)
}
