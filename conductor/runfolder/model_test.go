package runfolder

import "testing"

func TestSameModel(t *testing.T) {
	for _, tc := range []struct {
		asked, used string
		same        bool
	}{
		{"", "anything", true},
		{"opus", "claude-opus-4-5-20251101", true},
		{"opus[1m]", "claude-opus-4-6[1m]", true},
		{"claude-opus-4-5", "claude-opus-4-5-20251101", true},
		{"gpt-5", "GPT-5-2025-08-07", true},
		{"gemini-2.5-flash", "gemini-2.5-flash-preview-09-2025", true},
		{"qwen3", "qwen3:latest", true},
		{"opus", "claude-sonnet-4-5", false},
		{"gpt-5", "gpt-5-mini", false},
		{"gpt-5", "gpt-5.1", false},
		{"gpt-4", "gpt-4o", false},
		{"claude-opus-4", "claude-opus-4-5-20251101", false},
		{"gemini-2.5-flash", "gemini-2.5-flash-lite", false},
		{"flash", "gemini-2.5-flash-lite", false},
	} {
		if got := sameModel(tc.asked, tc.used); got != tc.same {
			t.Errorf("asked for %q and got %q: same is %v", tc.asked, tc.used, got)
		}
	}
}
