package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

// Plot shows rates, each with its interval, against what they cost. It is a chart, so Markdown leaves it out.
type Plot struct {
	// X and Y name the axes.
	X, Y   string
	Points []Point
}

// Point is one rate in a Plot. Y, Low and High run from 0 to 1, and X from 0 up.
type Point struct {
	Name            string
	X, Y, Low, High float64
}

func (b Plot) empty() bool { return len(b.Points) == 0 }

// plotSteps is how many intervals each axis is divided into.
const plotSteps = 4

type drawnPlot struct {
	X, Y   string
	Ticks  []string
	Points []drawnPoint
}

// drawnPoint has its positions as percentages of the plot's frame.
type drawnPoint struct {
	Name, Colour       string
	Left, Y, Low, High float64
}

func drawPlot(p Plot) drawnPlot {
	rightmost := slices.MaxFunc(p.Points, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
	step := roundUp(rightmost.X * 1.05 / plotSteps)
	drawn := drawnPlot{X: p.X, Y: p.Y}
	for i := range plotSteps + 1 {
		drawn.Ticks = append(drawn.Ticks, strconv.FormatFloat(math.Round(float64(i)*step*1e8)/1e8, 'f', -1, 64))
	}
	for i, point := range p.Points {
		drawn.Points = append(drawn.Points, drawnPoint{
			Name:   point.Name,
			Colour: cellColour(Cell{Group: i + 1}),
			Left:   percent(point.X, plotSteps*step),
			Y:      percent(point.Y, 1),
			Low:    percent(point.Low, 1),
			High:   percent(point.High, 1),
		})
	}
	return drawn
}

// roundUp rounds x up to 1, 2, 3 or 5 times a power of ten, which is easy to read on an axis.
func roundUp(x float64) float64 {
	if !(x > 0) || math.IsInf(x, 0) {
		return 1
	}
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, multiple := range []float64{1, 2, 3, 5} {
		if multiple*power >= x {
			return multiple * power
		}
	}
	return 10 * power
}
