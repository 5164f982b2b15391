package verify

import "testing"

// A mention that is not understood counts as no mention of its item, which can end a run as a collapse.
func TestAnIDIsReadWithAnyPunctuation(t *testing.T) {
	l := Ledger{}
	for _, id := range []string{"C1", "C1-r2", "C12", "#4"} {
		l.Items = append(l.Items, &Item{Contradiction: Contradiction{ID: id}})
	}
	for mention, want := range map[string][2]string{
		"C1": {"C1"}, "c1.": {"C1"}, "(C1)": {"C1"}, "#C12": {"C12"}, "#4: fixed": {"#4", "fixed"},
		"C1: fixed": {"C1", "fixed"}, "C1：已解决": {"C1", "已解决"}, "C1—fixed": {"C1", "fixed"}, "C1. Fixed": {"C1", "Fixed"},
		"- **C1-r2**: fixed": {"C1-r2", "fixed"}, "C1-r3: fixed": {}, "C1.2": {}, "C13": {}, "": {},
	} {
		var got [2]string
		if item, remark := l.lookup(1, "challenger", mention); item != nil {
			got = [2]string{item.ID, remark}
		}
		if got != want {
			t.Errorf("%q was read as %q, want %q", mention, got, want)
		}
	}
}
