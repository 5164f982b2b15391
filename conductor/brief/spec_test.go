package brief_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"conduct/conductor/brief"
)

func TestASpecLinkGivesThePassageOrElseTheWholeFile(t *testing.T) {
	const (
		header = "| ID | Rule |\n| --- | --- |\n"
		row    = "| **RF-02** | Keep every row. |\n"
		item   = "- RN-07: Sort.\n  By date.\n"
		limits = "## 2.1 Limits\nNone.\n"
		spec   = "---\ntitle: Export\n---\n## 21 Rules\n" + header + "| RF-020 | See RF-02. |\n" + row +
			"\n" + item + "- RN-08: Quote.\n" + limits
	)
	for link, want := range map[string]string{
		"my spec.md#RF-02":            header + row,
		"my%20spec.md#rf-02":          header + row,
		"my spec.md (RF-02)":          header + row,
		"[RF-02](my spec.md#rf-02)":   header + row,
		"my spec.md#RN-07":            item,
		"my spec.md#L10-L11":          item,
		"my spec.md:8,10-11":          row + "[…]\n" + item,
		"my spec.md#2.1":              limits,
		"my spec.md §2.1":             limits,
		"my spec.md#21-limits":        limits,
		"my spec.md#L900":             spec,
		"my spec.md#RF-02,RF-03":      spec,
		"my spec.md#2.1 Limits (R-2)": spec,
	} {
		project := t.TempDir()
		write(t, project, map[string]string{"my spec.md": spec, "b/bug.md": fmt.Sprintf("---\ntraceability:\n  specs: [%q]\n---\nx", link)})
		b, err := brief.Read(brief.Source{Project: project, Bug: filepath.Join(project, "b")})
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.Collect(maps.Values(attached(b))); !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %q, with the warnings %q", link, got, b.Warnings)
		}
	}
}

func TestSizesAreCheckedBeforeAnyAttachmentIsRead(t *testing.T) {
	project := t.TempDir()
	write(t, project, map[string]string{"b/bug.md": "x"})
	var paths []string
	for i := range 9 {
		name := fmt.Sprint("b/evidence/", i)
		write(t, project, map[string]string{name: ""})
		paths = append(paths, filepath.Join(project, name))
		if err := os.Truncate(paths[i], 31<<20); err != nil {
			t.Fatal(err)
		}
	}
	for _, source := range []brief.Source{{Text: "Why?", Attach: paths}, {Bug: filepath.Join(project, "b")}} {
		source.Project = project
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := brief.Read(source)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !strings.Contains(fmt.Sprint(err), "the sum of the attachments") || used > 16<<20 {
			t.Errorf("got %v after allocating %d bytes", err, used)
		}
	}
}
