package history

import (
	"encoding/json"
	"fmt"
	"math"
)

// Ratio is a rate or a mean, kept as its two counts so that neither is ever shown without them.
type Ratio struct{ Count, Of int }

func (r *Ratio) add(count, of int) { r.Count, r.Of = r.Count+count, r.Of+of }

// note adds one case.
func (r *Ratio) note(so bool) { r.add(one(so), 1) }

func (r Ratio) value() float64 { return float64(r.Count) / float64(r.Of) }

const noFigure = "–"

// rate gives "75% (3 of 4)". Only none is 0%, and only all is 100%.
func (r Ratio) rate() string {
	if r.Of == 0 {
		return noFigure
	}
	percent := math.Round(100 * r.value())
	if r.Count > 0 && r.Count < r.Of {
		percent = min(max(percent, 1), 99)
	}
	return fmt.Sprintf("%.0f%% (%d of %d)", percent, r.Count, r.Of)
}

// MarshalJSON adds the quotient as "value", which is null where there were no cases.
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
