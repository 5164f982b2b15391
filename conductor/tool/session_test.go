package tool

import (
	"testing"
	"time"
)

func TestALongerCallAllowsLongerCommands(t *testing.T) {
	for call, want := range map[time.Duration]time.Duration{8 * time.Minute: 5 * time.Minute, time.Hour: 30 * time.Minute} {
		if got := CommandTime(call); got != want {
			t.Errorf("in a call of %v a command has %v, want %v", call, got, want)
		}
	}
}
