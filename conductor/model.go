package conductor

import (
	"strings"
	"unicode"
)

// sameModel reports whether the model that a CLI says it used is the one asked for. The used name may add a
// family before it, and a date or a release after. It may add a version only to a name that has none, and
// never a word such as "mini", which makes it another model.
func sameModel(asked, used string) bool {
	bare := func(name string) string {
		name, _, _ = strings.Cut(strings.ToLower(name), "[") // an option, such as a longer context
		return name
	}
	asked, used = bare(asked), bare(used)
	_, added, found := strings.Cut(used, asked)
	if asked == "" || !found {
		return found
	}
	versioned := strings.ContainsFunc(asked, unicode.IsDigit)
	for part := range strings.FieldsFuncSeq(added, func(r rune) bool { return strings.ContainsRune("-.:@", r) }) {
		number := strings.Trim(strings.TrimPrefix(part, "v"), "0123456789") == ""
		release := part == "latest" || part == "preview" || part == "gguf"
		if !release && (!number || versioned && len(part) == 1) {
			return false
		}
	}
	return true
}
