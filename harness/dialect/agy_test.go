package dialect

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// agy cannot be installed in the lab. These lines are written from its documentation, not recorded.
func TestAgy(t *testing.T) {
	agy := Get("agy")
	stdin := agy.Encode("two\nlines")
	var sent struct {
		Event   string
		Message struct{ Content string }
	}
	err := json.Unmarshal([]byte(stdin), &sent)
	if err != nil || sent.Event != "user" || sent.Message.Content != "two\nlines" || strings.Count(stdin, "\n") != 1 {
		t.Errorf("stdin is %q: %v", stdin, err)
	}
	const success = `{"status": "SUCCESS", "response": "prose", "structured_output": {"a":1}, "usage": {"input_tokens": 5}}`
	for line, want := range map[string]Event{
		`{"event": "step_update"}`: {},
		`{"event": "result", "result": ` + success + `}`: {
			Done: true, Fresh: true, Text: `{"a":1}`, TokensIn: new(int64(5)),
		},
		`{"event": "result", "status": "ERROR", "error": {"message": "quota"}}`: {Done: true, Fresh: true, Failure: "quota"},
		`{"event": "result", "status": "CANCELLED", "response": "half"}`: {
			Done: true, Fresh: true, Text: "half", Failure: "agy ended with status CANCELLED",
		},
	} {
		if diff := cmp.Diff(want, agy.Decode([]byte(line))); diff != "" {
			t.Errorf("%s:\n%s", line, diff)
		}
	}
}
