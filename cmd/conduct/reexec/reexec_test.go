package reexec

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"conduct/sandbox"
)

// This test binary does not call Dispatch. If it ran its tests when the sandbox started it again, a test that uses the
// sandbox would start copies of itself without end.
func TestABinaryWithoutDispatchDoesNotRerunItsTests(t *testing.T) {
	const childVariable = "REEXEC_TEST_CHILD"
	if os.Getenv(childVariable) != "" {
		return
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, arg := range []string{sandbox.SuperviseArg, sandbox.TryArg, sandbox.SweepArg} {
		cmd := exec.CommandContext(t.Context(), self, arg)
		cmd.Env = []string{childVariable + "=1"}
		out, err := cmd.CombinedOutput()
		if err == nil || !strings.Contains(string(out), "flag provided but not defined") {
			t.Errorf("%s: %v\n%s", arg, err, out)
		}
	}
}
