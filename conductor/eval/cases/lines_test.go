package cases

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestChangedLines(t *testing.T) {
	const head = "--- a/f.go\n+++ b/f.go\n"
	for name, c := range map[string]struct {
		patch string
		want  []Span
	}{
		"two changes in a hunk":        {head + "@@ -10,5 +10,4 @@\n a\n-b\n-c\n+x\n d\n-e\n+y\n", []Span{{"f.go", 11, 12}, {"f.go", 14, 14}}},
		"added between two lines":      {head + "@@ -10,2 +10,3 @@\n a\n+x\n b\n", []Span{{"f.go", 10, 11}}},
		"added, with no context":       {head + "@@ -10,0 +11 @@\n+x\n", []Span{{"f.go", 10, 11}}},
		"added at the top":             {head + "@@ -1 +1,2 @@\n+x\n a\n", []Span{{"f.go", 1, 1}}},
		"an import beside the fix":     {head + "@@ -3,0 +4 @@\n+\t\"errors\"\n@@ -30 +31 @@\n-a\n+b\n", []Span{{"f.go", 30, 30}}},
		"an import as the whole fix":   {head + "@@ -3 +3 @@\n-import a\n+import b\n", []Span{{"f.go", 3, 3}}},
		"a new file":                   {"--- /dev/null\n+++ b/n.go\n@@ -0,0 +1 @@\n+x\n", nil},
		"a removed line like a header": {head + "@@ -1 +0,0 @@\n--- a/other\n@@ -9 +8 @@\n-a\n+b\n", []Span{{"f.go", 1, 1}, {"f.go", 9, 9}}},
		"no final line feed":           {head + "@@ -2 +2 @@\n-a\n\\ No newline at end of file\n+b\n", []Span{{"f.go", 2, 2}}},
		"a quoted name, CRLF":          {"--- \"a/caf\\303\\251 x.py\"\t\r\n+++ b\r\n@@ -2 +2 @@\r\n-a\r\n+b\r\n", []Span{{"café x.py", 2, 2}}},
		"not a patch":                  {"hello\n", nil},
	} {
		if diff := cmp.Diff(c.want, ChangedLines([]byte(c.patch))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTestsAndProseOfAFixAreNotItsCause(t *testing.T) {
	patch := ""
	for _, file := range []string{"CHANGELOG.md", "mean.go", "mean_test.go"} {
		patch += "--- a/" + file + "\n+++ b/" + file + "\n@@ -4 +4 @@\n-old()\n+new()\n"
	}
	if got := ChangedLines([]byte(patch)); len(got) != 1 || got[0] != (Span{"mean.go", 4, 4}) {
		t.Errorf("got %v", got)
	}
}
