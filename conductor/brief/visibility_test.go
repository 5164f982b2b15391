package brief_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"conduct/conductor/brief"
	"conduct/internal/fault"
)

const restrictedBug = "---\nvisibility: restricted\n---\n## Summary\nSECRET\n"

// inputRoutes writes content into the project, and returns a Source for each way in which it can reach a run.
func inputRoutes(t testing.TB, project string, content []byte) map[string]brief.Source {
	write(t, project, map[string]string{
		"note.md":               string(content),
		"note.txt":              string(content),
		"one/bug.md":            string(content),
		"one/evidence/log":      "a log",
		"one/notes/more.txt":    "a note",
		"two/bug.md":            "A bug",
		"two/evidence/deep/old": string(content),
		"three.md":              "---\ntraceability: {specs: [note.md]}\n---\nA bug",
		"four.md":               "---\ntraceability: {specs: ['note.md#summary']}\n---\nA bug",
		"_reversa_bugs/sales/bugs/BUG-20261104-A7K2-title/bug.md": string(content),
	})
	in := func(name string) string { return filepath.Join(project, name) }
	ways := map[string]brief.Source{
		"--bug FILE":          {Bug: in("note.md")},
		"--bug FOLDER":        {Bug: in("one")},
		"--bug ID":            {Bug: "BUG-20261104-A7K2"},
		"--bug -":             {Bug: "-"},
		"--file":              {File: in("note.md")},
		"--file -":            {File: "-"},
		"stdin":               {Text: "-"},
		"text":                {Text: string(content)},
		"--attach":            {Text: "Why?", Attach: []string{in("note.md")}},
		"--attach, renamed":   {Text: "Why?", Attach: []string{in("note.txt")}},
		"--attach -":          {Text: "Why?", Attach: []string{"-"}},
		"--attach, evidence":  {Text: "Why?", Attach: []string{in("one/evidence/log")}},
		"--file, its folder":  {File: in("one/notes/more.txt")},
		"another's evidence":  {Bug: in("two")},
		"a linked spec":       {Bug: in("three.md")},
		"a linked spec, part": {Bug: in("four.md")},
	}
	for name, source := range ways {
		source.Project, source.Stdin = project, bytes.NewReader(content)
		ways[name] = source
	}
	return ways
}

// spelling generates a restricted bug with variations in spelling, layout and encoding. All of them must stay restricted.
func spelling(t *rapid.T) []byte {
	pick := func(label string, options ...string) string { return rapid.SampledFrom(options).Draw(t, label) }
	spell := func(word string) string {
		letters := []byte(word)
		for i, upper := range rapid.SliceOfN(rapid.Bool(), len(word), len(word)).Draw(t, "case") {
			if upper {
				letters[i] = bytes.ToUpper(letters[i : i+1])[0]
			}
		}
		quote := pick("quote", "", `"`, "'")
		pad := pick("padding", "", " ")
		if quote == "" {
			return string(letters)
		}
		return quote + pad + string(letters) + pad + quote
	}
	key, value := "visibility", "restricted"
	if rapid.Bool().Draw(t, "suspected") {
		key, value = "security_suspected", "true"
	}
	text := pick("above", "", "\n", "\n \n\t\n") + "---" + pick("after dashes", "", "  ", "\t") + "\n" +
		pick("before", "", "title: Exportação\n", "# a comment\n\n", "notes: |\n  one\n  ---\n  two\n") +
		spell(key) + pick("gap", "", " ") + ":" + pick("space", " ", "    ", "\t", "\u00a0", "\n  ") + spell(value) +
		pick("comment", "", "  ", " # normal | internal | restricted") + "\n" +
		pick("after", "", "id: BUG-20261104-A7K2\n", "labels: [a, b]\n") + pick("end", "---", "--- ", "...") + "\n## Summary\nSECRET\n"
	text = strings.ReplaceAll(text, "\n", pick("ending", "\n", "\r\n", "\r"))
	data, err := rapid.SampledFrom([]encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	}).Draw(t, "encoding").NewEncoder().Bytes([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestEverySpellingIsRestrictedByEveryRoute(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: it reads a hundred generated bugs through every route")
	}
	project := t.TempDir()
	rapid.Check(t, func(rt *rapid.T) {
		content := spelling(rt)
		if !brief.RestrictedFile("", content) {
			rt.Fatalf("%q would be copied", content)
		}
		for way, source := range inputRoutes(t, project, content) {
			if b, err := brief.Read(source); err != nil || !b.Restricted {
				rt.Fatalf("%q by %s: got %+v, %v", content, way, b, err)
			}
		}
		if _, err := brief.Rubric(filepath.Join(project, "note.md")); !fault.Is(err, fault.BadInput) {
			rt.Fatalf("%q as a rubric: got %v", content, err)
		}
	})
}

func TestADamagedMarkingIsNeverNormal(t *testing.T) {
	project := t.TempDir()
	for _, content := range []string{
		"---\nvisibility: secret\n---\nx",
		"---\nvisibility:\n---\nx",
		"---\nvisibility: [restricted]\n---\nx",
		"---\nvisibility: restricted\nvisibility: normal\n---\nx",
		"---\nvisibility: normal\nVisibility: restricted\n---\nx",
		"---\nvisibility:restricted\n---\nx",
		"---\nvisibility: restricted\ntitle: a: b: c\n---\nx",
		"---\nvisibility: restricted\n\n## Summary\nno closing dashes",
		"---\nvisiblity: restricted\n---\nx",
		"---\nvisibilidade: restrita\n---\nx",
		"---\ntraceability:\n  visibility: restricted\n---\nx",
		"---\ntitle: |\n  Crash\n  visibility: restricted\n---\nx",
		"---\nbase: &b {visibility: restricted}\n<<: *b\n---\nx",
		"---\na: &a restricted\nvisibility: *a\n---\nx",
		"---\nsecurity_suspected: maybe\n---\nx",
		"---\nsecurity-suspected: yes\n---\nx",
		"---\nvisibility: “restricted”\n---\nx",
		"---\nvisibility:\u00a0restricted\n---\nx",
		"---\nvisi\u200bbility: restricted\n---\nx",
		"---\nvisibility： restricted\n---\nx",
		"  ---\n  visibility: restricted\n  ---\nx",
		"+++\nvisibility = \"restricted\"\n+++\nx",
		"id: 7\nvisibility: restricted\n\n## Summary\nx",
		"\n\n\nvisibility: restricted\n\n## Summary\nx",
		"# A title on top\n\n" + restrictedBug,
		"Why does this happen? " + restrictedBug,
		"---\nvisibility: normal\n---\n## Summary\nanother bug\n" + restrictedBug,
		"diff --git a/bug.md b/bug.md\n\n+---\n+visibility: restricted\n+---\n",
		restrictedBug + "\x00",
		restrictedBug + "\n" + strings.Repeat("l\x00o\x00g\x00", 50),
		"\xff\xfel\x00o\x00g\x00\n\x00" + restrictedBug,
		"-\x00-\x00-\x00\n\x00v\x00i\x00s\x00i\x00b\x00i\x00l\x00i\x00t\x00y\x00:\x00 \x00r\x00e\x00s\x00t\x00r\x00i\x00c\x00t\x00e\x00d\x00\n",
	} {
		if !brief.RestrictedFile("", []byte(content)) {
			t.Errorf("%q would be copied", content)
		}
		for way, source := range inputRoutes(t, project, []byte(content)) {
			if b, err := brief.Read(source); !fault.Is(err, fault.BadInput) && (err != nil || !b.Restricted) {
				t.Errorf("%q by %s: got %+v, %v", content, way, b, err)
			}
		}
	}
}

func TestOrdinaryFilesAreNotRestricted(t *testing.T) {
	project := t.TempDir()
	for _, content := range []string{
		"A pasted issue",
		"---\nvisibility: normal          # normal | internal | restricted\nsecurity_suspected: false\n---\nx",
		"---\nvisibility: normal\nsecurity_suspected: true\n---\nx",
		"---\nvisibility: Internal\n---\nx",
		"---\ntitle: \"visibility: restricted is ignored\"\n---\nA bug marked `visibility: restricted` is listed.\n\n---\n",
		"---\n---\nx",
		"---\nA rule, then prose.\n---\nMore.",
		"---\napiVersion: v1\nlabels:\n  example.dev/visibility: cluster-local\n",
		"--- a/style.css\n+++ b/style.css\n+  visibility: hidden;\n",
	} {
		if brief.RestrictedFile("", []byte(content)) {
			t.Errorf("%q would be withheld", content)
		}
		for way, source := range inputRoutes(t, project, []byte(content)) {
			if strings.Contains(content, "apiVersion") && strings.HasPrefix(way, "--bug") {
				continue // As a bug file it is an error, because its front matter has no end.
			}
			if b, err := brief.Read(source); err != nil || b.Restricted || b.Internal && !strings.Contains(content, "Internal") {
				t.Errorf("%q by %s: got %+v, %v", content, way, b, err)
			}
		}
	}
}

func TestBrokenFrontMatterStopsARunButNotTheCopy(t *testing.T) {
	const content = "---\ntitle: a: b\n---\nx"
	if brief.RestrictedFile("", []byte(content)) {
		t.Error("a page that never mentions visibility would be withheld")
	}
	ways := inputRoutes(t, t.TempDir(), []byte(content))
	for _, way := range []string{"--bug FILE", "--file", "stdin"} {
		if _, err := brief.Read(ways[way]); !fault.Is(err, fault.BadInput) || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%s: got %v", way, err)
		}
	}
}

func TestAnAttachmentIsCheckedOnlyForAMarking(t *testing.T) {
	project := t.TempDir()
	attach := func(name, content string) (*brief.Brief, error) {
		write(t, project, map[string]string{name: content})
		return brief.Read(brief.Source{Project: project, Text: "Why?", Attach: []string{filepath.Join(project, name)}})
	}
	const brokenFrontMatter = "---\ntitle: a: b\n---\nx"
	for _, name := range []string{"notes.md", "notes.md~", "#notes.md#", "notes.md.orig", "notes.md.log"} {
		if b, err := attach(name, restrictedBug); err != nil || !b.Restricted {
			t.Errorf("%s with a restricted bug: got %+v, %v", name, b, err)
		}
		if b, err := attach(name, "---\nvisibility: restricted\ntitle: a: b\n---\nx"); !fault.Is(err, fault.BadInput) {
			t.Errorf("%s with a damaged marking: got %+v, %v", name, b, err)
		}
		for _, content := range []string{"A log.\n", brokenFrontMatter} {
			if b, err := attach(name, content); err != nil || b.Restricted {
				t.Errorf("%s with %q: got %+v, %v", name, content, b, err)
			}
		}
	}
}

func TestAQuotedBugIsRestrictedAsAnInputOnly(t *testing.T) {
	content := "Look at this:\n\n```markdown\n" + restrictedBug + "```\n"
	if brief.RestrictedFile("", []byte(content)) {
		t.Error("a manual with an example would be withheld")
	}
	b, err := brief.Read(brief.Source{Project: t.TempDir(), Text: content})
	if err != nil || !b.Restricted || len(b.Warnings) != 1 || !strings.Contains(b.Warnings[0], "line 5") {
		t.Errorf("got %+v, %v", b, err)
	}
}

func TestALinkToRestrictedEvidenceIsRestricted(t *testing.T) {
	project := t.TempDir()
	write(t, project, map[string]string{"b/bug.md": restrictedBug, "b/evidence/log": "x"})
	link := filepath.Join(project, "log")
	if err := os.Symlink("b/evidence/log", link); err != nil {
		t.Fatal(err)
	}
	if b, err := brief.Read(brief.Source{Project: project, File: link}); err != nil || !b.Restricted {
		t.Errorf("got %+v, %v", b, err)
	}
}

// FuzzBug checks that the bug reader fails only with a usage fault, that it never treats as normal a file that the copy
// would withhold, and that no text after a marking can cancel the marking.
func FuzzBug(f *testing.F) {
	for _, seed := range []string{
		restrictedBug, fullBug, "", "---", "\x000\x00", "\xff\xfe-\x00-\x00-\x00\n\x00", "Title\n===\n```\n# no\n```\n## A\n",
		"---\na: &a [*a]\n? [b]\n: c\n---\n", "---\n\"visibility\": !!str internal\n...\n", "visibility: normal\n---\n",
	} {
		f.Add([]byte(seed))
	}
	project := f.TempDir()
	read := func(t *testing.T, data []byte) *brief.Brief {
		b, err := brief.Read(brief.Source{Project: project, Bug: "-", Stdin: bytes.NewReader(data)})
		if err != nil && !fault.Is(err, fault.BadInput) {
			t.Fatalf("not a usage fault: %v", err)
		}
		return b
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		withheld := brief.RestrictedFile("", data)
		if b := read(t, data); b != nil && (withheld && !b.Restricted || !utf8.ValidString(b.Text)) {
			t.Fatalf("withheld: %v, but read as %+v", withheld, b)
		}
		marked := append([]byte("---\nvisibility: restricted\n"), data...)
		if b := read(t, marked); b != nil && !b.Restricted || !brief.RestrictedFile("", marked) {
			t.Fatalf("the marking was lost: %+v", b)
		}
	})
}

func TestTheVerdictOfARestrictedRunIsRestricted(t *testing.T) {
	project := t.TempDir()
	for manifest, want := range map[string]bool{`{"brief": {"restricted": true}}`: true, `{"brief": {"restricted": false}}`: false} {
		write(t, project, map[string]string{"out/run.json": manifest, "out/journal.jsonl": "", "out/round-0/solver-1.md": "The cause."})
		b, err := brief.Read(brief.Source{Project: project, File: filepath.Join(project, "out/round-0/solver-1.md")})
		if err != nil || b.Restricted != want {
			t.Errorf("%s: got %+v, %v", manifest, b, err)
		}
	}
}

func TestAnotherUseOfVisibilityIsOrdinaryOutsideABug(t *testing.T) {
	project := t.TempDir()
	for _, content := range []string{
		"---\nvisibility: public\n---\nx",
		"---\ntitle: CSS: visibility\n---\nx",
		"---\nopenapi: 3.0.0\nproperties:\n  visibility:\n    enum: [public, private]\n",
		"---\n- gitlab_project:\n    visibility: private\n",
		"---\nlabels:\n  enforce: restricted\n",
	} {
		ways := inputRoutes(t, project, []byte(content))
		if b, err := brief.Read(ways["--attach"]); err != nil || b.Restricted || brief.RestrictedFile("page.md", []byte(content)) {
			t.Errorf("%q is not ordinary: %+v, %v", content, b, err)
		}
		if _, err := brief.Read(ways["--bug FILE"]); !fault.Is(err, fault.BadInput) || !brief.RestrictedFile("a/bug.md", []byte(content)) {
			t.Errorf("%q passes as a bug: %v", content, err)
		}
	}
	for _, content := range []string{
		"---\nid: BUG-7\nvisibility: public\n---\nx", "---\nvisibility: team\n---\n## Steps to Reproduce\n",
		"---\nvisibility: rastricted\n---\n",
	} {
		if !brief.RestrictedFile("", []byte(content)) {
			t.Errorf("%q would be copied", content)
		}
	}
}

func TestRestrictedOneLevelBelowVisibilityFailsClosed(t *testing.T) {
	for value, want := range map[string]bool{"{level: restricted}": true, "{restricted: true}": true, "{roles: [admin]}": false} {
		if got := brief.RestrictedFile("note.md", []byte("---\nvisibility: "+value+"\n---\n")); got != want {
			t.Errorf("%s is withheld: %v", value, got)
		}
	}
}

func TestAFieldUnderTheTitleOfABugIsItsMarking(t *testing.T) {
	const field, steps = "**Visibility:** restricted\n\n", "## Steps to Reproduce\n\n"
	for text, want := range map[string]bool{
		"# Hole\n\n" + field + steps: true, "# Hole\n\n" + steps + field: false, "# Albums\n\n" + field: false,
	} {
		b, err := brief.Read(brief.Source{Project: t.TempDir(), Text: text})
		if err != nil || b.Restricted != want || brief.RestrictedFile("", []byte(text)) != want {
			t.Errorf("%q: want restricted to be %t, got %+v, %v", text, want, b, err)
		}
	}
}
