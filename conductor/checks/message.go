package checks

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"conduct/internal/plain"
)

const maxMessageLength = 2 << 10

type replacement struct {
	pattern *regexp.Regexp
	with    string
}

// varying lists what differs between two runs that fail in the same way.
var varying = sync.OnceValue(func() []replacement {
	return []replacement{
		{regexp.MustCompile(`(?m)^\s*>?\s*\d+ \|.*\n`), ""}, // quoted source, with the lines around the failure
		{regexp.MustCompile(`(/private)?/(tmp|var/tmp|var/folders|dev/shm)/[^\s'":,)]*`), "<temporary>"},
		{regexp.MustCompile(`\b\d{4}[-/]\d\d[-/]\d\d[T ]\d\d[:_]\d\d[:_]\d\d([.,_]\d+)?`), "<time>"},
		{regexp.MustCompile(`\b(\d+m)?\d+(\.\d+)? ?(ns|µs|ms|s|secs?|seconds)\b|\bduration_ms:? [\d.]+`), "<duration>"},
		{regexp.MustCompile(`\+0x[0-9a-f]+|\b0x[0-9a-fA-F]{9,}|@[0-9a-f]{6,8}\b`), "<address>"},
		{regexp.MustCompile(`(localhost|127\.0\.0\.1|\[::1?\]):\d+`), "$1"},
		{regexp.MustCompile(`(\.[a-zA-Z]+|<temporary>)(:\d+(:\d+)?|\(\d+,\d+\))`), "$1"},
		{regexp.MustCompile(`(, line|:line|\(line|goroutine) \d+`), "$1"},
		{regexp.MustCompile(`' \(\d+\) panicked`), "' panicked"},
	}
})

// stableText returns text without what varies between two runs.
func stableText(text string) string {
	text = plain.Text(text)
	for _, r := range varying() {
		text = r.pattern.ReplaceAllString(text, r.with)
	}
	return strings.TrimSpace(text)
}

// stableMessage returns the value for [Test.Message]. A long text is cut, and ends with a digest, so that a difference
// after the cut still shows.
func stableMessage(text string) string {
	text = stableText(text)
	if len(text) <= maxMessageLength {
		return text
	}
	// The cut is between two words and has an ellipsis, so that any part of a secret which it leaves can be recognised.
	cut := max(strings.LastIndexAny(text[:maxMessageLength], " \n"), 0)
	digest := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s… [cut; digest %x]", text[:cut], digest[:4])
}
