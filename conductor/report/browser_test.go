package report

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"conduct/fixtures/browser"
)

func sample() Document {
	start := time.Date(2026, 1, 2, 10, 0, 0, 0, time.UTC)
	at := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
	long := strings.Repeat("unbreakable", 30)
	d := Document{Title: "Why does the export drop the last row?", Front: []Field{{"run", long}}}
	d.Add(Notice{Warning, "A scripted sample. " + long})
	d.Section("Recommendation", Prose("Keep the line that comes with `io.EOF`. "+long+" `"+long+"`"), Facts{{"Winner", long}})
	d.Section("Evidence", Citations{
		{
			File: "read.go", Line: 25, Quote: "if err == io.EOF {", Note: "drops the line", Check: "verified",
			Excerpt: "line, err := r.ReadString('\\n')\nif err == io.EOF {\n\treturn " + long, ExcerptLine: 24,
		},
		{File: long, Line: 3, Quote: "invented()", Check: "unfound"},
	})
	d.Section("Scores", Bars{10, []Bar{{"solver-1", 7.5, Good}, {long, 12, Neutral}}},
		Table{[]string{"Criterion", "Score", "Reason"}, [][]string{{"correct", "9", long}}}, Code{"diff", "-old\n+" + long})
	d.Section("Positions", Grid{"Solver", []string{"Round 0", "Round 1"}, []GridRow{
		{"solver-1", []Cell{{Text: "reader", Group: 1}, {Text: "reader", Group: 1}}, long},
		{long, []Cell{{Text: long, Group: 2}, {Text: "timeout", Tone: Bad}}, ""},
	}})
	d.Section("Calls", Timeline{
		{"solver-1", "propose", at(0), at(30), Neutral, long}, {"solver-2", long, at(0), at(60), Bad, ""},
		{"judge-1", "judge", at(36060), at(36120), Good, ""},
	})
	return d
}

func TestReportInABrowser(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: starts a browser")
	}
	tab := browser.Open(t)
	show := func(page []byte) {
		path := filepath.Join(t.TempDir(), "report.html")
		if err := os.WriteFile(path, page, 0o600); err != nil {
			t.Fatal(err)
		}
		tab.Show(path)
	}
	expect := func(claim, script string) {
		t.Helper()
		if !tab.True(script) {
			t.Errorf("want: %s", claim)
		}
	}

	show(HTML(sample()))
	for _, width := range []int{320, 390, 800, 1280} {
		tab.Resize(width, 800)
		expect(fmt.Sprintf("the page fits %d pixels", width), fmt.Sprintf(`document.documentElement.scrollWidth <= %d`, width))
	}
	const background = `parseInt(getComputedStyle(document.body).backgroundColor.slice(4))`
	expect("light by default", background+` > 200`)
	tab.Dark(true)
	expect("dark when asked", background+` < 50`)

	const cited = `document.querySelector('.cited')`
	expect("a citation starts closed", `!`+cited+`.checkVisibility()`)
	tab.Click("summary")
	expect("a citation opens to its line",
		cited+`.checkVisibility() && `+cited+`.dataset.n == 25 && `+cited+`.innerText.includes('io.EOF')`)
	expect("each citation has its mark", `[...document.querySelectorAll('.mark')].map(m => m.innerText).join() == 'verified,unfound'`)

	const widths = `(q => [...document.querySelectorAll(q)].map(e => Math.round(100 * e.offsetWidth / e.parentNode.offsetWidth)).join())`
	expect("bars are to scale and never overrun", widths+`('.bar') == '75,100'`)
	expect("the timeline is to scale, without the pause",
		widths+`('.span') == '25,50,50' && document.body.innerText.includes('10h00m in which no call ran')`)
	expect("a group shares a colour, and only a group",
		`new Set([...document.querySelectorAll('.grid td')].map(c => getComputedStyle(c).backgroundColor)).size == 3`)

	var requests atomic.Int32
	remote := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer remote.Close()
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy".*>`)
	attack := `<script>window.ran = true</script><img src="` + remote.URL + `/x"><link rel=stylesheet href="` + remote.URL + `/y">`
	inject := func(page []byte) []byte { return bytes.Replace(page, []byte("<main>"), []byte("<main>"+attack), 1) }

	// Each of the two defences must hold without the other.
	d := documentFullOf(attack + "\n\n![x](" + remote.URL + "/z)")
	for _, s := range hostile {
		d.Add(documentFullOf(s).Blocks...)
	}
	show(policy.ReplaceAll(HTML(d), nil))
	expect("escaping alone stops script and markup",
		`!window.ran && !document.querySelector('script, img, link, body style, [onerror], [onmouseover], a[href^=javascript]')`)
	show(inject(HTML(sample())))
	expect("the policy alone stops script", `!window.ran`)
	if n := requests.Load(); n != 0 {
		t.Errorf("the report made %d requests", n)
	}
	show(policy.ReplaceAll(inject(HTML(sample())), nil))
	if !tab.True(`window.ran === true`) || requests.Load() == 0 {
		t.Error("without both defences the attack must work, or this test shows nothing")
	}
}
