package eval

import "math"

// z95 is the normal quantile of a two-sided 95% interval.
const z95 = 1.959963984540054

// Accuracy is a share of cases with its 95% Wilson interval, which is also valid at 0, at 1 and for few cases.
type Accuracy struct {
	Right int     `json:"right"`
	Of    int     `json:"of"`
	Rate  float64 `json:"rate"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// accuracy requires of > 0.
func accuracy(right, of int) Accuracy {
	n := float64(of)
	p := float64(right) / n
	spread := z95 * math.Sqrt(p*(1-p)/n+z95*z95/(4*n*n))
	centre := p + z95*z95/(2*n)
	scale := 1 + z95*z95/n
	return Accuracy{
		Right: right,
		Of:    of,
		Rate:  p,
		Low:   min(p, max(0, (centre-spread)/scale)),
		High:  max(p, min(1, (centre+spread)/scale)),
	}
}

// Difference is an arm's accuracy minus the baseline's, on the cases that both have finished.
type Difference struct {
	Pairs int `json:"pairs"`
	// Won counts the cases that only the arm got right, and Lost those that only the baseline did.
	Won  int     `json:"won"`
	Lost int     `json:"lost"`
	Rate float64 `json:"rate"`
	// Low and High are a 95% interval: Newcombe's score method for paired proportions.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// P is McNemar's exact two-sided test.
	P float64 `json:"p"`
}

// difference takes the four cells of the paired table, which must not all be 0.
func difference(both, won, lost, neither int) Difference {
	n := both + won + lost + neither
	arm, base := accuracy(both+won, n), accuracy(both+lost, n)
	phi := correlation(float64(both), float64(won), float64(lost), float64(neither))
	combine := func(a, b float64) float64 { return math.Sqrt(max(0, a*a-2*phi*a*b+b*b)) }
	rate := float64(won-lost) / float64(n)
	return Difference{
		Pairs: n, Won: won, Lost: lost, Rate: rate, P: signTest(won, lost),
		Low:  rate - combine(arm.Rate-arm.Low, base.High-base.Rate),
		High: rate + combine(arm.High-arm.Rate, base.Rate-base.Low),
	}
}

// correlation is the phi coefficient of a 2x2 table, with a continuity correction where it is positive.
func correlation(both, won, lost, neither float64) float64 {
	margins := (both + won) * (lost + neither) * (both + lost) * (won + neither)
	if margins == 0 {
		return 0
	}
	cross := both*neither - won*lost
	if cross > 0 {
		cross = max(0, cross-(both+won+lost+neither)/2)
	}
	return cross / math.Sqrt(margins)
}

// signTest is the chance that fair coin tosses split at least as unevenly as won against lost.
func signTest(won, lost int) float64 {
	n := float64(won + lost)
	// The terms are kept as logarithms, because 2^-n is too small for a float once n is above about a thousand.
	logTerm := -n * math.Ln2
	tail := 0.0
	for k := range min(won, lost) + 1 {
		tail += math.Exp(logTerm)
		logTerm += math.Log((n - float64(k)) / float64(k+1))
	}
	return min(1, 2*tail)
}
