package report

import (
	"strings"
	"testing"
)

func TestAPlotPlacesEachPointAndItsInterval(t *testing.T) {
	page := string(HTML(Document{Blocks: []Block{Plot{X: "USD", Y: "right", Points: []Point{
		{Name: "<b>one", X: 0.1, Y: 0.5, Low: 0.25, High: 0.75},
		{Name: "ten", X: 1, Y: 1, Low: 0.8, High: 1},
	}}}}))
	for _, want := range []string{
		"left:8.33%;--y:50%;--low:25%;--high:75%", "left:83.33%;--y:100%", "<span>0.9</span><span>1.2</span>", "&lt;b&gt;one",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
