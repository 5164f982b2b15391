package cases

import (
	"os"
	"strings"
	"testing"

	"conduct/fixtures/repo"
)

func TestAPatchKeepsOnlyItsChangesToCode(t *testing.T) {
	c := &Case{Fix: []byte("--- a/spec/parser.py\n+++ b/spec/parser.py\n@@ -1 +1 @@\n-a\n+b\n")}
	var patch strings.Builder
	files := map[string]bool{"app.py": true, "spec/parser.py": true, "conftest.py": false, "app_test.go": false, "tests/helper.py": false}
	for name := range files {
		patch.WriteString("diff --git a/" + name + " b/" + name + "\nnew file mode 100644\n")
		patch.WriteString("--- /dev/null\n+++ b/" + name + "\n@@ -0,0 +1 @@\n+x\n")
	}
	kept, err := c.codeOnly(t.Context(), t.TempDir(), []byte(patch.String()))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		if strings.Contains(string(kept), "b/"+name) != want {
			t.Errorf("%s: kept is not %v", name, want)
		}
	}
}

func TestHiddenTestsAreNotWrittenThroughALink(t *testing.T) {
	c := &Case{Dir: repo.Plain(t, repo.Files{testsDir + "/pkg/a_test.go": ""}).Dir}
	outside := t.TempDir()
	work := repo.Plain(t, repo.Files{"pkg": "-> " + outside})
	err := c.copyTests(work.Dir)
	if written, _ := os.ReadDir(outside); err == nil || len(written) > 0 {
		t.Errorf("got %v, and wrote %v", err, written)
	}
}
