package runfolder

import (
	"strings"
	"unicode"
)

// sameModel reports whether the model that a CLI says it used is the one that was asked for. The used name may have a
// family name in front, and a date or release label at the end. It may add a version only if the asked name has none.
// A word such as "mini" makes it another model.
func sameModel(asked, used string) bool {
	normalize := func(name string) string {
		name, _, _ = strings.Cut(strings.ToLower(name), "[") // drops an option, such as a longer context
		return name
	}
	asked = normalize(asked)
	used = normalize(used)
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
