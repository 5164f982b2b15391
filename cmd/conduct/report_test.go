package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"conduct/fixtures/browser"
	"conduct/fixtures/lab"
)

func TestEachDemosReportInABrowser(t *testing.T) {
	t.Parallel()
	lab.Need(t, "node", "the demos of debug and review run a Node project's tests")
	l := lab.New(t)
	tab := browser.Open(t)
	reports := map[string]struct{ first, picture string }{
		"debate": {"Recommendation", `count('.bar') == 3 && count('.grid td') == 9 &&
			colours('.grid td:nth-child(2)') == 3 && colours('.grid td:last-child') == 1 &&
			/exporter .*exit 0.*id,customer,total.*2005,Sam Price.*\[command:\w+ exit 0]/s.test(all('details[open]:has(.ran)')[0].innerText) &&
			Math.max(...all('th .short').map(word => word.getClientRects().length)) == 1`},
		"debug": {"Root cause", `count('.bar') == 3 && count('.grid tbody tr') == 3 &&
			count('.grid td.bad') > 0 && count('.line.added') > 0`},
		"verify": {"Needs a decision", `count('.grid td.bad') == 2 && count('.grid td.warning') == 1 && count('.grid small') == 3`},
		"review": {"Verdict", `count('.grid td.good') == 12 && count('.folded .line.added') > 0 && count('dd.long') > 0`},
	}
	var demos errgroup.Group
	for protocol := range reports {
		demos.Go(func() error {
			if out, err := l.Command(l.Home, "conduct", "demo", protocol, "--out", protocol).CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			return nil
		})
	}
	if err := demos.Wait(); err != nil {
		t.Fatal(err)
	}
	const prelude = `{ const all = q => [...document.querySelectorAll(q)], count = q => all(q).length,
		colours = q => new Set(all(q).map(e => e.className)).size;`
	tab.Resize(360, 740)
	for protocol, want := range reports {
		tab.Show(filepath.Join(l.Home, protocol, "report.html"))
		tab.Click(".citations summary")
		for _, condition := range []string{
			fmt.Sprintf(`all('h2')[0].innerText == %q`, want.first),
			`all('.notice')[0].innerText.startsWith('Scripted')`,
			`all('.cited')[0].checkVisibility()`,
			`count('.timeline .span') >= 6`,
			`document.documentElement.scrollWidth <= 360`,
			want.picture,
		} {
			if !tab.True(prelude + condition + "}") {
				t.Errorf("%s: this is false: %s", protocol, condition)
			}
		}
	}
}
