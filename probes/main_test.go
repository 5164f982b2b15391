package probes

import (
	"testing"

	"conduct/fixtures/lab"
	"conduct/harness"
)

func TestMain(m *testing.M) {
	harness.ChildMain()
	lab.Main(m)
}
