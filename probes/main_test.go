package probes

import (
	"testing"

	"conduct/cmd/conduct/reexec"
	"conduct/fixtures/lab"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	lab.Main(m)
}
