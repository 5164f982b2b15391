package report

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"conduct/internal/plain"
)

// Folder is an absolute path, and the name that a reader sees in its place. A * in Pattern stands for one folder's name.
type Folder struct {
	Path, Pattern, Name string
}

// WithoutPaths returns a copy of d in whose every string the folders have their names. Path and Pattern are joined, and
// the deepest folder that matches wins.
func WithoutPaths(d Document, folders []Folder) Document {
	var matchers []folderMatcher
	for _, f := range folders {
		if f.Path = strings.TrimRight(plain.Text(f.Path), "/"); strings.HasPrefix(f.Path, "/") {
			matchers = append(matchers, newFolderMatcher(f))
		}
	}
	depth := func(m folderMatcher) int { return strings.Count(m.Path+m.Pattern, "/") }
	slices.SortStableFunc(matchers, func(a, b folderMatcher) int { return cmp.Compare(depth(b), depth(a)) })
	mapStrings(reflect.ValueOf(&d).Elem(), func(s string) string {
		if !strings.Contains(s, "/") {
			return s
		}
		s = plain.Text(s) // A colour code inside a path would hide it here, but not from the reader.
		for _, m := range matchers {
			s = m.replace(s)
		}
		return s
	})
	return d
}

type folderMatcher struct {
	Folder
	pattern *regexp.Regexp
}

func newFolderMatcher(f Folder) folderMatcher {
	var expr strings.Builder
	for _, r := range f.Path {
		literal := regexp.QuoteMeta(string(r))
		if r < unicode.MaxASCII && isAlphanumeric(byte(r)) {
			expr.WriteString(literal)
			continue
		}
		// Markdown, JSON and shells put a backslash before such a character, and URLs encode it.
		expr.WriteString(`(?:\\?` + literal + "|(?i:")
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&expr, "%%%02X", b)
		}
		expr.WriteString("))")
	}
	expr.WriteString(strings.ReplaceAll(regexp.QuoteMeta(f.Pattern), `\*`, `[\w-]+`))
	// The group matches if the name goes on, as in /home/ann-2, which is another folder.
	return folderMatcher{f, regexp.MustCompile(expr.String() + `([-_.]?[a-zA-Z0-9])?`)}
}

func (m folderMatcher) replace(s string) string {
	var out strings.Builder
	done := 0
	for _, at := range m.pattern.FindAllStringSubmatchIndex(s, -1) {
		// A folder such as /app is too short to tell from the end of src/app.
		endsAnother := strings.Count(m.Path, "/") == 1 && at[0] > 0 &&
			(isAlphanumeric(s[at[0]-1]) || strings.ContainsRune("._-]~", rune(s[at[0]-1])))
		if at[2] < 0 && !endsAnother {
			out.WriteString(s[done:at[0]] + m.Name)
			done = at[1]
		}
	}
	s = out.String() + s[done:]
	// A text that was shortened may end in the middle of the path, after its first folder.
	if strings.Contains(s, "…") {
		for end := len(m.Path); strings.Count(m.Path[:end], "/") > 1; end-- {
			s = strings.ReplaceAll(s, m.Path[:end]+"…", "…")
		}
	}
	return s
}

// mapStrings replaces every string in v, at any depth. It copies slices first, so values that share them do not change.
func mapStrings(v reflect.Value, convert func(string) string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(convert(v.String()))
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() {
				mapStrings(field, convert)
			}
		}
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			mapStrings(v.Index(i), convert)
		}
	case reflect.Interface:
		if !v.IsNil() {
			inner := reflect.New(v.Elem().Type()).Elem()
			inner.Set(v.Elem())
			mapStrings(inner, convert)
			v.Set(inner)
		}
	}
}
