package snapshot

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const backupWords = "bak|bk|bkp|backup|old|orig|original|save|saved|prev|copy|tmp|temp|new|rej|disabled"

// wrapperExtensions are added to a file's whole name when it is compressed, or saved by an editor that insists on its own type.
const wrapperExtensions = "gz|bz2|xz|zst|zip|7z|tar|tgz|txt"

// backupMarks match what an editor, a merge, a file manager or a person adds to the name of a file's copy. The groups of
// a match make the name without that mark.
var backupMarks = sync.OnceValue(func() []*regexp.Regexp {
	const (
		mark = `[ ._-]+(?:(?:` + backupWords + `)\d*|\d[\d_t:-]*)| ?\([^()]*\)|_(?:base|local|remote)_\d+`
	)
	var marks []*regexp.Regexp
	for _, pattern := range []string{
		`(.+?)(?:\.~\d+)?~+`, `#(.+)#`, `(?:\.#|\._|copy of )(.+)`, `\.(.+)\.(?:s[uvw][a-z]|un|kate-swp)`, `(.+)\.sw[a-p]`,
		`(.+?)(?:` + mark + `)`, `(.+?)(?:` + mark + `)(\.[^.]+)`, `(.*\..+)\.(?:` + wrapperExtensions + `)`,
	} {
		marks = append(marks, regexp.MustCompile(`(?is)^`+pattern+`$`))
	}
	return marks
})

// Originals returns name, followed by the name of each file in its folder of which it may be a backup or a copy.
func Originals(name string) []string {
	const maxNames = 32
	dir, base := path.Split(name)
	names := []string{name}
	if !mayBeMarked(base) {
		return names
	}
	for bases := []string{base}; len(bases) > 0 && len(names) < maxNames; bases = bases[1:] {
		for _, mark := range backupMarks() {
			groups := mark.FindStringSubmatch(bases[0])
			if groups == nil {
				continue
			}
			if original := strings.Join(groups[1:], ""); !slices.Contains(names, dir+original) {
				names = append(names, dir+original)
				bases = append(bases, original)
			}
		}
	}
	return names
}

// mayBeMarked spares most names the regular expressions, which would take seconds in a large project.
func mayBeMarked(base string) bool {
	if strings.HasPrefix(base, ".") || strings.ContainsAny(base, "~#( ") {
		return true
	}
	if strings.Count(base, ".") > 1 && strings.Contains("|"+wrapperExtensions+"|", "|"+strings.ToLower(path.Ext(base)[1:])+"|") {
		return true
	}
	words := strings.FieldsFunc(strings.ToLower(base), func(r rune) bool { return r == '.' || r == '_' || r == '-' })
	return len(words) > 1 && slices.ContainsFunc(words[1:], func(word string) bool {
		bare := strings.TrimRight(word, "0123456789")
		return word[0] <= '9' || strings.HasPrefix(word, "sw") || strings.Contains("|"+backupWords+"|", "|"+bare+"|")
	})
}
