package view_test

import (
	"testing"

	"conduct/fixtures/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }
