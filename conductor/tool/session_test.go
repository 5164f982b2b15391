package tool

import (
	"strings"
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

func TestACallsHistoryRequestsAreBounded(t *testing.T) {
	s := Session{reads: maxReads}
	if _, err := s.read(t.Context(), []string{"log"}); err == nil || !strings.Contains(err.Error(), "at most 100 times") {
		t.Errorf("got %v", err)
	}
}
