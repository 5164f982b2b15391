package change

import (
	"testing"

	"conduct/cmd/conduct/reexec"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	m.Run()
}
