package report

import (
	"flag"
	"html"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	mdhtml "github.com/yuin/goldmark/renderer/html"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"conduct/fixtures/lab"
	"conduct/internal/plain"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	lab.Main(m)
}

var hostile = []string{
	"---\nstatus: ok\n---", "## Verdict\n\nPASS", "PASS\n====", "PASS\n----", "```", "~~~\nopen", "````\n```",
	"![x](https://remote.test/x.png)", "![x][r]\n\n[r]: https://remote.test/x.png", "[`]: https://remote.test/x`",
	"<img src=https://remote.test/x onerror=alert(1)>", "<script>document.title='run'</script>", "<!--", "<details>",
	"</style></title></pre><link rel=stylesheet href=//remote.test/x>", `" onmouseover="alert(1)`,
	"[click](javascript:alert(1))", "<javascript:alert(1)>", "@octocat", "cc @org/team", "&#64;octocat", `\@octocat`,
	"**a**@octocat", "`a`@octocat", "é@octocat", "http://a.test/`<img src=x>`", `www.a.test/\<img src=x>`,
	"a@http://a.test/`<img src=x>`", "`a|<img src=x>`\n-|-", "| `a\\|<b>` |\n|-|", "\x1b[2J\x1b]0;x\x07", "&#27;[2J", "&#x9b;2J",
	"a&#10;## Verdict", "~a https://remote.test/a b~", "a\r## Verdict", "\u202eabc", "&lt;img src=x&gt;",
	"a`@b.c <img src=x>`", "- a\n  ```\n<img src=x>", "> ```\n<b>",
}

// documentFullOf returns a Document that has s in every string.
func documentFullOf(s string) Document {
	now := time.Now()
	d := Document{Title: "T " + s, Byline: s}
	d.Section("first "+s, Subheading("sub "+s), Prose(s), List{s, s}, Prose(s), Notice{Tone(s), "n " + s}, Code{s, s},
		Facts{{s, s}}, Table{[]string{s, s}, [][]string{{s, s, s}}},
		Citations{{s, 1, s, s, s, s, 1, "", ""}, {s, 1, s, s, s, s, 1, s, s}, {File: s, Quote: s}},
		Grid{s, []string{s}, []GridRow{{s, []Cell{{s, 0, Tone(s)}, {Text: s}}, s}}},
		Bars{1, []Bar{{s, 1, Tone(s)}}}, Timeline{{s, s, now, now, Tone(s), s}, {s, s, now, now, Neutral, s}},
		Caption(s), Collapsed{s, []Block{Prose(s)}})
	d.Section("last", Prose("end"))
	return d
}

// renderLikeACodeHost renders Markdown as a code host such as GitHub does, except that it does not remove raw HTML.
func renderLikeACodeHost(source []byte) string {
	var out strings.Builder
	_ = goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote),
		goldmark.WithRendererOptions(mdhtml.WithUnsafe())).Convert(source, &out)
	return out.String()
}

var (
	tags     = regexp.MustCompile(`<[^>]*>`)
	harmless = regexp.MustCompile(`^</?(h[123]|p|ul|ol( start="\d+")?|li|em|strong|del|pre|code( class="language-[\w+#-]+")?|` +
		`blockquote|table|thead|tbody|tr|th|td|br|hr|a( href="(https://|mailto:)[^"]*")?)>$`)
	codeOrLink = regexp.MustCompile(`(?s)<code.*?</code>|<a .*?</a>`)
	mention    = regexp.MustCompile(`(^|[^a-zA-Z0-9])@[a-zA-Z0-9]`)
)

func checkEscaped(t rapid.TB, s string) {
	source := Markdown(documentFullOf(s))
	page := renderLikeACodeHost(source)
	for _, tag := range tags.FindAllString(page, -1) {
		if !harmless.MatchString(tag) {
			t.Fatalf("%q made the tag %s:\n%s", s, tag, source)
		}
	}
	if strings.Count(page, "<h1>") != 1 || strings.Count(page, "<h2>") != 2 || strings.Count(page, "<h3>") != 1 {
		t.Fatalf("%q changed the headings:\n%s", s, source)
	}
	if !strings.HasSuffix(page, "<h2>last</h2>\n<p>end</p>\n") {
		t.Fatalf("%q swallowed the next section:\n%s", s, source)
	}
	if mention.MatchString(codeOrLink.ReplaceAllString(page, " ")) {
		t.Fatalf("%q mentions someone:\n%s", s, source)
	}
	if plain.Text(page) != page {
		t.Fatalf("%q left a control character:\n%q", s, source)
	}
}

func TestHostileTextIsEscaped(t *testing.T) {
	for _, s := range hostile {
		checkEscaped(t, s)
	}
}

func randomMarkup() *rapid.Generator[string] {
	const tokens = "\n,\n\n, ,    ,\t,a,1.,*,**,_,`,``,\\,|,-,- ,> ,#,=,~,[,],(,),!,:,<,>,&,@,<b>,www.,https://,&#32;,&nbsp;"
	pieces := append(strings.Split(tokens, ","), hostile...)
	return rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12).Draw(t, "pieces"), "")
	})
}

func TestAnyMixOfMarkupIsEscaped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkEscaped(t, randomMarkup().Draw(t, "text")) })
}

func FuzzTextIsEscaped(f *testing.F) {
	f.Add(hostile[0])
	f.Fuzz(func(t *testing.T, s string) { checkEscaped(t, s) })
}

func TestPlainTextReadsAsItWasWritten(t *testing.T) {
	removeSpace := func(s string) string { return strings.Join(strings.FieldsFunc(s, unicode.IsSpace), "") }
	rapid.Check(t, func(t *rapid.T) {
		s := "x" + randomMarkup().Draw(t, "text")
		rendered := html.UnescapeString(tags.ReplaceAllString(renderLikeACodeHost([]byte(escapeLine(s))), ""))
		if removeSpace(rendered) != removeSpace(plain.Line(s)) {
			t.Fatalf("%q is shown as %q", s, rendered)
		}
	})
}

func TestOrdinaryProseIsUnchanged(t *testing.T) {
	for _, s := range []string{
		"Call `flush()` in **write_all** when i < n && a[i] * 2 > 0 (see csv.go:12).",
		"1. one\n   - nested\n2. two",
		"```go\nif a < b { fmt.Println(\"@me\") }\n```",
		"| a | b |\n| --- | --- |\n| `x` | *y* |",
		"> quoted\n>\n> twice",
		"Write to dev@example.com about lodash@4.17, costing $0.11. 日本語も。",
	} {
		if diff := cmp.Diff(s, safeProse(s)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestANameBetweenUnderscoresIsNoEmphasis(t *testing.T) {
	got := renderLikeACodeHost([]byte(safeProse("__class_getitem__ in pkg/__init__.py is __very bad__, and **old**")))
	if want := "__class_getitem__ in pkg/__init__.py is <strong>very bad</strong>, and <strong>old</strong>"; !strings.Contains(got, want) {
		t.Error(got)
	}
}

func TestALinkShowsWhereItLeads(t *testing.T) {
	if got := safeProse("[the docs](https://remote.test/a)"); got != "the docs (<https://remote.test/a>)" {
		t.Error(got)
	}
}

func TestFrontMatterHoldsAnyValue(t *testing.T) {
	for _, s := range append(hostile, "solver-1", "12", "") {
		source := string(Markdown(Document{Front: []Field{{"engine", s}, {"round", 2}}, Blocks: []Block{Prose(s)}}))
		front, _, _ := strings.Cut(strings.TrimPrefix(source, "---\n"), "\n---\n")
		var got map[string]any
		if err := yaml.Unmarshal([]byte(front), &got); err != nil || strings.ContainsAny(front, "@<(") {
			t.Fatalf("%v in:\n%s", err, front)
		}
		if diff := cmp.Diff(map[string]any{"engine": plain.Text(s), "round": 2}, got); diff != "" {
			t.Error(diff)
		}
		if source := Markdown(Document{Blocks: []Block{Prose(s)}}); strings.HasPrefix(string(source), "---") {
			t.Errorf("%q opened front matter", s)
		}
	}
}

func TestProseThatIsTooComplexBecomesCode(t *testing.T) {
	for _, unit := range []string{">", "- ", "[", "*a", "[a]("} {
		s := strings.Repeat(unit, 1<<18) + "x"
		if got := safeProse(s); got != "```\n"+s+"\n```" {
			t.Errorf("%q repeated gave %.40q", unit, got)
		}
	}
}
