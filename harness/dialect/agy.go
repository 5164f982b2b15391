package dialect

import (
	"cmp"
	"encoding/json"
	"strings"
)

// encodeAgy wraps the prompt for `--input-format stream-json`, the only format in which agy reads stdin.
func encodeAgy(prompt string) string {
	message := map[string]string{"role": "user", "content": prompt}
	line, _ := json.Marshal(map[string]any{"event": "user", "message": message}) // strings always encode
	return string(line) + "\n"
}

// agyLine is a line of `agy --output-format stream-json`. It follows the CLI's documentation and was never tested
// against the CLI, so it accepts the result's fields both at the top level and under "result".
type agyLine struct {
	Event, Type string
	agyResult
	Result *agyResult
}

type agyResult struct {
	Status, Response, Model string
	Error                   json.RawMessage
	StructuredOutput        json.RawMessage `json:"structured_output"`
	Usage                   struct {
		Input  *int64 `json:"input_tokens"`
		Output *int64 `json:"output_tokens"`
	}
}

func decodeAgy(line []byte) Event {
	l := parse[agyLine](line)
	if cmp.Or(l.Event, l.Type) != "result" {
		return Event{Model: l.Model}
	}
	r := cmp.Or(l.Result, &l.agyResult)
	e := Event{Done: true, Fresh: true, Text: r.Response, Model: r.Model, TokensIn: r.Usage.Input, TokensOut: r.Usage.Output}
	if isObject(r.StructuredOutput) {
		e.Text = string(r.StructuredOutput)
	}
	if !strings.EqualFold(r.Status, "success") {
		e.Failure = cmp.Or(parse[string](r.Error), parse[struct{ Message string }](r.Error).Message, "agy ended with status "+r.Status)
	}
	return e
}
