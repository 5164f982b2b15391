package conductor

import "cmp"

// Likely is the number of calls to expect within a bill.
type Likely struct {
	Calls int `json:"calls"`
	// Basis says where the number comes from, in words that follow it: "if round 2 decides". It is shown for a restricted
	// run too, so it must have no text of the user or the project.
	Basis string `json:"basis"`
}

// AssumedCalls returns p.Likely, kept within the bill. If the protocol has set none, it returns the bill's minimum.
func (p *Plan) AssumedCalls() Likely {
	return Likely{
		Calls: min(max(p.Likely.Calls, p.Bill.Min), p.Bill.Max),
		Basis: cmp.Or(p.Likely.Basis, "if every step succeeds at its first try"),
	}
}
