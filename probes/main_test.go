package probes

import (
	"os"
	"testing"

	"conduct/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.ChildMain()
	os.Exit(m.Run())
}
