package brief_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"conduct/conductor/brief"
	"conduct/internal/fault"
)

const fullBug = `---
id: BUG-20261104-A7K2
display_number: 12
title: Export drops the last row
severity: high
traceability:
  specs: ["docs/export.md#row-order", "export/design.md#rf-03", "docs/gone.md", "docs/export.md#nowhere"]
  affected_code: ["export/csv.go"]
---
## Summary
Three in, two out.
##` + "\u00a0Expected\u00a0" + `Behaviour:
Three rows.
` + "```\n## not a heading\n```\n"

const bugDir = "_reversa_bugs/sales/bugs/BUG-20261104-A7K2-export-drops-row"

func write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func attached(b *brief.Brief) map[string]string {
	all := map[string]string{}
	for _, a := range b.Attachments {
		all[a.Kind+" "+a.Name] = string(a.Data)
	}
	return all
}

func registry(t *testing.T) string {
	project, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	project = filepath.Join(project, "my [old] app")
	write(t, project, map[string]string{
		bugDir + "/bug.md":             fullBug,
		bugDir + "/evidence/run.log":   "a\r\nb\r\n",
		bugDir + "/evidence/2/run.log": "again",
		bugDir + "/evidence/.gitkeep":  "",
		".reversa/state.json":          `{"output_folder": "specs", "doc_language": "Português", "chat_language": "en"}`,
		"docs/export.md":               "# Export\n## Row order\nBy date.\n### Ties\nBy id.\n## Quoting\nAlways.\n",
		"specs/export/design.md":       "## RF-030: Other\nNo.\n\nRF-03: Every row\n---\nAll of them.\n",
		"_reversa_bugs/auth/bugs/BUG-20261105-ZZZZ-token-leak/bug.md": "---\ndisplay_number: 13\ntitle: Token leak\n" +
			"visibility: restricted\n---\nx",
		"_reversa_bugs/auth/bugs/BUG-20261106-YYYY/bug.md": "---\ndisplay_number: 13\ntitle: Slow login\n---\nx",
		"_reversa_bugs/auth/bugs/BUG-20261107-XXXX/bug.md": "---\ndisplay_number: 14\ntitle: a: b\n---\nx",
	})
	return project
}

func TestABugBringsItsEvidenceAndSpecs(t *testing.T) {
	project := registry(t)
	for _, name := range []string{"12", "#12", "bug-20261104-a7k2", bugDir, filepath.Join(project, bugDir, "bug.md")} {
		b, err := brief.Read(brief.Source{Project: project, Bug: name})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want := &brief.Bug{
			ID: "BUG-20261104-A7K2", Title: "Export drops the last row", Dir: filepath.Join(project, bugDir), Reversa: true,
			AffectedCode: []string{"export/csv.go"},
			Sections:     map[string]string{"summary": "Three in, two out.", "expected behavior": "Three rows.\n```\n## not a heading\n```"},
		}
		for _, diff := range []string{
			cmp.Diff(want, b.Bug),
			cmp.Diff(strings.TrimSpace(fullBug), b.Text),
			cmp.Diff("Português", b.Lang),
			cmp.Diff(map[string]string{
				"evidence run.log": "again", "evidence run-2.log": "a\nb\n",
				"spec export-row-order.md": "## Row order\nBy date.\n### Ties\nBy id.\n",
				"spec export.md":           "# Export\n## Row order\nBy date.\n### Ties\nBy id.\n## Quoting\nAlways.\n",
				"spec design-rf-03.md":     "RF-03: Every row\n---\nAll of them.\n",
			}, attached(b)),
			cmp.Diff([]string{
				"spec docs/gone.md is missing", "spec docs/export.md#nowhere names no passage that could be found, so the whole file is attached",
			}, b.Warnings),
		} {
			if diff != "" {
				t.Errorf("%s: %s", name, diff)
			}
		}
	}
}

func TestAWrongIDListsCandidatesWithoutRestrictedTitles(t *testing.T) {
	project := registry(t)
	for name, want := range map[string]string{
		"99": `BUG-20261104-A7K2 (#12, "Export drops the last row", in sales)`,
		"13": `ambiguous: it could be BUG-20261105-ZZZZ (#13, restricted); BUG-20261106-YYYY (#13, "Slow login", in auth)`,
		"14": "front matter does not parse",
	} {
		_, err := brief.Read(brief.Source{Project: project, Bug: name})
		if !fault.Is(err, fault.BadInput) || !strings.Contains(err.Error(), want) || strings.Contains(strings.ToLower(err.Error()), "token") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestABugCannotPointAtSecrets(t *testing.T) {
	outside := t.TempDir()
	project := filepath.Join(outside, "project")
	write(t, outside, map[string]string{
		"key": "SECRET", "project/.git/config": "SECRET", "project/.env": "SECRET", "project/private/plan.md": "SECRET",
		"project/conduct.toml":                 `withhold = ["private/**"]`,
		"project/_reversa_bugs/a/intake/x.md":  "SECRET",
		"project/.conduct/runs/old/problem.md": "SECRET",
		"project/b/evidence/ok.log":            "fine",
		"project/b/bug.md": "---\ntraceability:\n  specs: [../key, " + filepath.Join(outside, "key") +
			", link, .git/config, .env, private/plan.md, " +
			"_reversa_bugs/a/intake/x.md, .conduct/runs/old/problem.md, 'https://example.com/x']\n---\nx",
	})
	links := map[string]string{"link": "../key", "b/evidence/key": "../../../key", "b/evidence/env": "../../.env", "c/bug.md": "../../key"}
	for link, target := range links {
		write(t, project, map[string]string{filepath.Dir(link) + "/.gitkeep": ""})
		if err := os.Symlink(target, filepath.Join(project, link)); err != nil {
			t.Fatal(err)
		}
	}
	b, err := brief.Read(brief.Source{Project: project, Bug: filepath.Join(project, "b")})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]string{"evidence ok.log": "fine"}, attached(b)); diff != "" || len(b.Warnings) != 11 {
		t.Errorf("%s\nwarnings: %q", diff, b.Warnings)
	}
	if b, err := brief.Read(brief.Source{Project: project, Bug: filepath.Join(project, "c")}); err == nil {
		t.Errorf("a bug.md that is a link out of the project was read: %q", b.Text)
	}
}

func TestAttachmentNamesAreSafe(t *testing.T) {
	project := t.TempDir()
	source := brief.Source{Project: project, Text: "Why?"}
	for _, name := range []string{"-rf.log", "relatório final.txt", ".hidden", "a\nb", "shot.png", "shot.png"} {
		write(t, project, map[string]string{name: "\x00\r\n"})
		source.Attach = append(source.Attach, filepath.Join(project, name))
	}
	b, err := brief.Read(source)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, a := range b.Attachments {
		names = append(names, a.Name)
		if !a.Binary || string(a.Data) != "\x00\r\n" {
			t.Errorf("binary data was changed: %+v", a)
		}
	}
	if diff := cmp.Diff([]string{"rf.log", "relatório_final.txt", "hidden", "a_b", "shot.png"}, names); diff != "" {
		t.Error(diff)
	}
}

func TestRubricForms(t *testing.T) {
	dir := t.TempDir()
	for _, text := range []string{
		"is correct\nnames its risks",
		"\ufeffis correct\r\n\r\nnames its risks\r\nIs correct\r\n",
		"# Rubric\n\nJudge by these:\n\n- is correct\n- names\n  its risks\n\nThat is all.\n",
		"Rubric\n======\n1. is correct\n2) names its risks\n",
		"#\u00a0Rubric\n-\u00a0is\u00a0correct\n\x1b[32m- names its risks\x1b[0m\n",
		"Rubric\n======\nis correct\nnames its risks\n",
		"---\ntitle: ours\n---\n<!-- - old -->\n* [ ] is correct\n* [x] names its risks\n* \n",
	} {
		write(t, dir, map[string]string{"rubric": text})
		got, err := brief.Rubric(filepath.Join(dir, "rubric"))
		if diff := cmp.Diff([]string{"is correct", "names its risks"}, got); err != nil || diff != "" {
			t.Errorf("%q: %v %s", text, err, diff)
		}
	}
}

func BenchmarkReadALargeLog(b *testing.B) {
	project := b.TempDir()
	line := "2026-01-02T10:00:00 level=info service=export msg=\"wrote a row\" visible=true\n"
	log := strings.Repeat(line, brief.DefaultMaxAttachment/len(line))
	write(b, project, map[string]string{"run.log": log})
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		if _, err := brief.Read(brief.Source{Project: project, Text: "Why?", Attach: []string{filepath.Join(project, "run.log")}}); err != nil {
			b.Fatal(err)
		}
	}
}
