package tool

import "testing"

// SetFreeDisk makes free say how much disk space is left, until the test ends.
func SetFreeDisk(t *testing.T, free func(dir string) uint64) {
	before := resources
	t.Cleanup(func() { resources = before })
	resources = []resource{{"disk space", free}}
}
