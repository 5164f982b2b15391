package probes

import (
	"testing"

	"conduct/fixtures/lab"
	"conduct/harness"
	"conduct/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.ChildMain()
	harness.ChildMain()
	lab.Main(m)
}
