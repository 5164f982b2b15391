package secrets

import (
	"encoding/json"
	"regexp"
	"sync"
)

var jsonString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`) })

// RemoveFromJSON calls [Known.Remove] on every string of a JSON text. The result is valid JSON of the same shape.
func (k Known) RemoveFromJSON(data []byte) []byte {
	if len(k.forms) == 0 || data == nil {
		return data
	}
	return jsonString().ReplaceAllFunc(data, func(literal []byte) []byte {
		var text string
		_ = json.Unmarshal(literal, &text)
		if cleaned := k.Remove(text); cleaned != text {
			literal, _ = json.Marshal(cleaned)
		}
		return literal
	})
}
