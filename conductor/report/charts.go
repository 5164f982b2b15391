package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"conduct/internal/plain"
)

// groupColours is how many colours page.css has for a Cell's Group.
const groupColours = 8

func cellColour(c Cell) string {
	if c.Group > 0 {
		return fmt.Sprintf("group-%d", (c.Group-1)%groupColours+1)
	}
	return string(c.Tone)
}

// percent returns part as a percentage of whole, limited to between 0 and 100.
func percent(part, whole float64) float64 {
	if !(whole > 0 && part > 0) {
		return 0
	}
	return math.Round(min(part/whole, 1)*1e4) / 100
}

type drawnBar struct {
	Bar
	Width     float64
	Label, Of string
}

func drawBars(b Bars) []drawnBar {
	number := func(v float64) string { return strconv.FormatFloat(math.Round(v*100)/100, 'f', -1, 64) }
	var drawn []drawnBar
	for _, bar := range b.Bars {
		drawn = append(drawn, drawnBar{bar, percent(bar.Value, b.Max), number(bar.Value), number(b.Max)})
	}
	return drawn
}

type drawnTimeline struct {
	Lanes []lane
	Ticks []string
	// Legend has a Cell for each Kind.
	Legend []Cell
	// Idle is the time left out of the chart, such as a night between a pause and its resume.
	Idle string
}

type lane struct {
	Name  string
	Spans []drawnSpan
}

type drawnSpan struct {
	Span
	Left, Width  float64
	Took, Colour string
}

func drawTimeline(t Timeline) drawnTimeline {
	spans, total, idle := closeGaps(t)
	var drawn drawnTimeline
	for _, s := range t {
		if !slices.ContainsFunc(drawn.Lanes, func(l lane) bool { return l.Name == s.Lane }) {
			drawn.Lanes = append(drawn.Lanes, lane{Name: s.Lane})
		}
	}
	for _, s := range spans {
		l := drawn.laneFor(s)
		took := s.End.Sub(s.Start)
		colour := Cell{Tone: s.Tone}
		if s.Tone == Neutral && s.Kind != "" {
			colour = drawn.legendOf(s.Kind)
		}
		l.Spans = append(l.Spans, drawnSpan{
			Span:   s,
			Left:   percent(s.Start.Sub(spans[0].Start).Seconds(), total.Seconds()),
			Width:  percent(took.Seconds(), total.Seconds()),
			Took:   plain.Duration(took),
			Colour: cellColour(colour),
		})
	}
	drawn.Ticks = []string{"0", plain.Duration(total / 2), plain.Duration(total)}
	if idle > 0 {
		drawn.Idle = plain.Duration(idle)
	}
	return drawn
}

// laneFor returns a lane with the span's name in which it overlaps no other span. It adds such a lane if there is
// none.
func (d *drawnTimeline) laneFor(s Span) *lane {
	last := 0
	for i, l := range d.Lanes {
		if l.Name != s.Lane {
			continue
		}
		last = i
		if len(l.Spans) == 0 || !l.Spans[len(l.Spans)-1].End.After(s.Start) {
			return &d.Lanes[i]
		}
	}
	d.Lanes = slices.Insert(d.Lanes, last+1, lane{Name: s.Lane})
	return &d.Lanes[last+1]
}

// legendOf returns the legend's entry for kind, and adds it if it is new.
func (d *drawnTimeline) legendOf(kind string) Cell {
	i := slices.IndexFunc(d.Legend, func(c Cell) bool { return c.Text == kind })
	if i < 0 {
		i = len(d.Legend)
		d.Legend = append(d.Legend, Cell{Text: kind, Group: i + 1})
	}
	return d.Legend[i]
}

// closeGaps sorts the spans and moves them together wherever nothing ran for over a minute.
func closeGaps(t Timeline) (spans []Span, total, idle time.Duration) {
	spans = slices.SortedStableFunc(slices.Values(t), func(a, b Span) int { return a.Start.Compare(b.Start) })
	latestEnd := spans[0].Start
	for i := range spans {
		s := &spans[i]
		took := max(s.End.Sub(s.Start), 0)
		if gap := s.Start.Add(-idle).Sub(latestEnd); gap > time.Minute {
			idle += gap
		}
		s.Start = s.Start.Add(-idle)
		s.End = s.Start.Add(took)
		if s.End.After(latestEnd) {
			latestEnd = s.End
		}
	}
	return spans, latestEnd.Sub(spans[0].Start), idle
}
