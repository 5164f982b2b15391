package eval

import (
	"math"
	"testing"
)

func closeTo(got, want float64) bool { return math.Abs(got-want) < 5e-4 }

// Each end of a Wilson interval is the rate from which the observed one is exactly z deviations away.
func TestAccuracyIntervalSolvesTheScoreEquation(t *testing.T) {
	for of := 1; of <= 40; of++ {
		for right := 0; right <= of; right++ {
			a := accuracy(right, of)
			for _, end := range []float64{a.Low, a.High} {
				if !closeTo(math.Abs(a.Rate-end), z95*math.Sqrt(end*(1-end)/float64(of))) {
					t.Fatalf("%d of %d: %+v", right, of, a)
				}
			}
			if a.Low >= a.High || a.Low > a.Rate || a.High < a.Rate {
				t.Fatalf("%d of %d: %+v", right, of, a)
			}
		}
	}
}

func TestDifferenceOfKnownTables(t *testing.T) {
	for _, c := range []struct {
		both, won, lost, neither int
		low, high, p             float64
	}{
		{36, 12, 2, 0, 0.0569, 0.3404, 212.0 / 16384},
		{20, 12, 2, 16, 0.0562, 0.3292, 212.0 / 16384},
		{20, 2, 12, 16, -0.3292, -0.0562, 212.0 / 16384},
		{12, 0, 0, 0, -0.2425, 0.2425, 1},
	} {
		if d := difference(c.both, c.won, c.lost, c.neither); !closeTo(d.Low, c.low) || !closeTo(d.High, c.high) || !closeTo(d.P, c.p) {
			t.Errorf("%+v: got %+v", c, d)
		}
	}
	if p := signTest(1000, 1000); p != 1 {
		t.Errorf("an even split of 2,000 has p = %v", p)
	}
}

// Summing over every table that 12 cases can give is exact, where a simulation would only be close.
func TestDifferenceIntervalCoversTheTruth(t *testing.T) {
	const n = 12
	for _, chance := range [][4]float64{{.25, .25, .25, .25}, {.5, .2, .05, .25}, {.1, .6, .05, .25}, {.8, .1, .05, .05}} {
		truth := chance[1] - chance[2]
		covered := 0.0
		for table := range (n + 1) * (n + 1) * (n + 1) {
			both, won, lost := table%(n+1), table/(n+1)%(n+1), table/(n+1)/(n+1)
			neither := n - both - won - lost
			if neither < 0 {
				continue
			}
			weight := math.Gamma(n + 1)
			for i, count := range []int{both, won, lost, neither} {
				weight *= math.Pow(chance[i], float64(count)) / math.Gamma(float64(count+1))
			}
			if d := difference(both, won, lost, neither); d.Low <= truth && truth <= d.High {
				covered += weight
			}
		}
		if covered < 0.93 || covered > 0.998 {
			t.Errorf("cells %v: the 95%% interval covers the truth %.1f%% of the time", chance, 100*covered)
		}
	}
}
