package history

import (
	"encoding/json"
	"fmt"
	"math"
)

// Ratio is a rate or a mean. It keeps both counts, so that they can always be shown with the value.
type Ratio struct{ Count, Of int }

func (r *Ratio) add(count, of int) {
	r.Count += count
	r.Of += of
}

// addCase adds one case, which counts if matches is true.
func (r *Ratio) addCase(matches bool) { r.add(countIf(matches), 1) }

// countIf returns 1 for true and 0 for false.
func countIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (r Ratio) value() float64 { return float64(r.Count) / float64(r.Of) }

const noValue = "–"

// rate formats the ratio as "75% (3 of 4)". It never rounds to 0% or to 100%.
func (r Ratio) rate() string {
	if r.Of == 0 {
		return noValue
	}
	percent := math.Round(100 * r.value())
	if r.Count > 0 && r.Count < r.Of {
		percent = min(max(percent, 1), 99)
	}
	return fmt.Sprintf("%.0f%% (%d of %d)", percent, r.Count, r.Of)
}

// MarshalJSON adds the quotient as "value", which is null if there were no cases.
func (r Ratio) MarshalJSON() ([]byte, error) {
	var value *float64
	if r.Of > 0 {
		value = new(r.value())
	}
	return json.Marshal(struct {
		Value *float64 `json:"value"`
		Count int      `json:"count"`
		Of    int      `json:"of"`
	}{value, r.Count, r.Of})
}
