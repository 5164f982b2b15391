package report

import (
	"strings"
	"testing"
	"time"
)

func TestSpansThatOverlapDoNotHideEachOther(t *testing.T) {
	span := func(lane string, from, to int64) Span {
		return Span{Lane: lane, Start: time.Unix(from, 0), End: time.Unix(to, 0)}
	}
	var got []string
	timeline := Timeline{span("conduct", 0, 10), span("conduct", 5, 8), span("conduct", 10, 12), span("fixer", 1, 2)}
	for _, l := range drawTimeline(timeline).Lanes {
		got = append(got, l.Name+strings.Repeat("*", len(l.Spans)))
	}
	if want := "conduct** conduct* fixer*"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestARemovedCommentIsNotTakenForAHeader(t *testing.T) {
	var got []string
	const diff = "diff --git a b\n--- a\n+++ b\n@@ -1 +1 @@\n--- a comment\n+++ i\n same\ndiff --git c d\n--- c"
	for _, line := range codeLines(Code{"diff", diff}) {
		got = append(got, line.Class)
	}
	if want := "hunk,hunk,hunk,hunk,removed,added,,hunk,hunk"; strings.Join(got, ",") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}
