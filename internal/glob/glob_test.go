package glob

import "testing"

func TestPatternsReadAsInGitignore(t *testing.T) {
	for _, c := range []struct {
		pattern, path string
		want          bool
	}{
		{"*.sql", "db/old/dump.sql", true},
		{"secrets", "app/secrets/key", true},
		{"secrets/", "secrets/key", true},
		{"/secrets", "app/secrets/key", false},
		{"./app/*.go", "app/main.go", true},
		{"app/*.go", "lib/app/main.go", false},
		{"app/**", "app/a/b", true},
		{"*.{pem,crt}", "a.crt", true},
		{"secrets", "secrets.go", false},
	} {
		set, err := Compile("test", []string{c.pattern})
		if err != nil || set.Match(c.path) != c.want {
			t.Errorf("%q on %q is not %v (%v)", c.pattern, c.path, c.want, err)
		}
	}
}
