package verify_test

import (
	"flag"
	"testing"

	"conduct/fixtures/lab"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	lab.Main(m)
}
