package evidence

import (
	"os"
	"path/filepath"
	"testing"
)

func TestMark(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "copy")
	for name, text := range map[string]string{
		"copy/a.go": "\uFEFFpackage a\r\n\r\nfunc f() {\r\n\treturn\r\n}\r\n\r\nfunc g() {\r\n\treturn\r\n}\r\n",
		"secret":    "hidden\n",
	} {
		path := filepath.Join(outside, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../secret", filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		name string
		in   Citation
		want string
	}{
		{"first line after a BOM", Citation{File: "a.go", Line: 1, Quote: "package a"}, "[verified] a.go:1 `package a`"},
		{"white space differs", Citation{File: "./a.go", Line: 3, Quote: "func f(){ return }"}, "[verified] a.go:3 `func f(){ return }`"},
		{"second of two", Citation{File: "a.go", Line: 8, Quote: "return"}, "[verified] a.go:8 `return`"},
		{"blank line above", Citation{File: "a.go", Line: 2, Quote: "func f"}, "[moved] a.go:3 `func f`"},
		{"nearest before", Citation{File: "a.go", Line: 5, Quote: "return"}, "[moved] a.go:4 `return`"},
		{"nearest after", Citation{File: "a.go", Line: 7, Quote: "return"}, "[moved] a.go:8 `return`"},
		{"past the end", Citation{File: "a.go", Line: 99, Quote: "func g"}, "[moved] a.go:7 `func g`"},
		{"negative line", Citation{File: "a.go", Line: -4, Quote: "func g"}, "[moved] a.go:7 `func g`"},
		{"project's own path", Citation{File: "/project/a.go", Line: 1, Quote: "package"}, "[verified] a.go:1 `package`"},
		{"invented quote", Citation{File: "a.go", Line: 1, Quote: "func h", Check: Verified}, "[unfound] a.go:1 `func h`"},
		{"empty quote", Citation{File: "a.go", Line: 1, Quote: " "}, "[unfound] a.go:1 ` `"},
		{"no such file", Citation{File: "b.go", Line: 1, Quote: "x"}, "[unfound] b.go:1 `x`"},
		{"a folder", Citation{File: ".", Line: 1, Quote: "a.go"}, "[unfound] .:1 `a.go`"},
		{"leaves the copy", Citation{File: "../secret", Line: 1, Quote: "hidden"}, "[outside] ../secret:1 `hidden`"},
		{"leaves by a link", Citation{File: "link", Line: 1, Quote: "hidden"}, "[unfound] link:1 `hidden`"},
	} {
		answer := struct {
			Parts []struct{ Evidence []Citation }
		}{[]struct{ Evidence []Citation }{{[]Citation{tc.in}}}}
		Sources{Dir: dir, OtherNames: []string{"/project"}}.Mark(CitationsIn(&answer))
		got := answer.Parts[0].Evidence[0]
		if got.String() != tc.want || got.Found() != (got.Excerpt != "") {
			t.Errorf("%s: got %s with excerpt %q, want %s", tc.name, got, got.Excerpt, tc.want)
		}
	}
}
