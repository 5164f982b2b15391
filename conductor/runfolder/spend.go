package runfolder

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Bill is the minimum and maximum number of calls that a run can take. It does not include automatic retries.
type Bill struct {
	Min int `json:"calls_min"`
	Max int `json:"calls_max"`
}

func (b Bill) String() string {
	if b.Min == b.Max {
		return plain.Count(b.Max, "call")
	}
	return fmt.Sprintf("%d to %d calls", b.Min, b.Max)
}

// Caps are the maximum that a run may spend. Zero means no cap.
type Caps struct {
	Calls int     `json:"max_calls"`
	Cost  float64 `json:"max_cost_usd"`
}

// Or returns c, with each cap that it does not set taken from defaults.
func (c Caps) Or(defaults Caps) Caps {
	return Caps{Calls: cmp.Or(c.Calls, defaults.Calls), Cost: cmp.Or(c.Cost, defaults.Cost)}
}

// CostTolerance absorbs the rounding errors in a sum of prices, so that a run which exactly meets its cap does not exceed it.
const CostTolerance = 1e-9

// Spend is what one or more calls used. A figure that no CLI reported is nil.
type Spend struct {
	Seconds     float64  `json:"seconds"`
	PromptBytes int      `json:"prompt_bytes"`
	TokensIn    *int64   `json:"tokens_in"`
	TokensOut   *int64   `json:"tokens_out"`
	CostUSD     *float64 `json:"cost_usd"`
}

// Plus adds two spends. A figure stays nil unless one of them has it.
func (s Spend) Plus(t Spend) Spend {
	return Spend{
		Seconds:     s.Seconds + t.Seconds,
		PromptBytes: s.PromptBytes + t.PromptBytes,
		TokensIn:    sum(s.TokensIn, t.TokensIn),
		TokensOut:   sum(s.TokensOut, t.TokensOut),
		CostUSD:     sum(s.CostUSD, t.CostUSD),
	}
}

func sum[N int64 | float64](a, b *N) *N {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

// Spend returns what the attempt used.
func (a Attempt) Spend() Spend {
	seconds := max(0, float64(a.Finished.Sub(a.Started).Milliseconds())/1000) // a cut-off attempt has no end
	return Spend{seconds, a.PromptBytes, a.Result.TokensIn, a.Result.TokensOut, a.Result.CostUSD}
}

// billed reports whether the attempt counts as a call on the bill and against a cap.
func (a Attempt) billed() bool { return a.Why != Retry && !a.Skipped && !a.Free }

// Spend returns what the whole run has used so far.
func (r *Record) Spend() Spend {
	var total Spend
	for _, a := range r.Attempts() {
		total = total.Plus(a.Spend())
	}
	return total
}

// CallsMade counts the finished calls in the same way as the bill.
func (r *Record) CallsMade() int { return len(lists.Filter(r.Attempts(), Attempt.billed)) }

// CutOff returns the attempts that were sent, but were interrupted before they had a result. No cap counts them.
func (r *Record) CutOff() []Attempt {
	var all []Attempt
	for _, c := range r.Calls {
		all = append(all, c.CutOff...)
	}
	return all
}

// CallsStarted counts every time that a CLI was started: the billed calls, automatic retries and cut-off attempts.
func (r *Record) CallsStarted() int {
	started := 0
	for _, c := range r.Calls {
		started += len(c.CutOff) + len(lists.Filter(c.Attempts, Attempt.wasStarted))
		if c.Open != nil {
			started++
		}
	}
	return started
}

func (a Attempt) wasStarted() bool { return !a.Skipped }

// unreported is shown in place of a figure that no CLI reported.
const unreported = "–"

// Time formats the seconds for a reader.
func (s Spend) Time() string {
	if s.Seconds < 60 {
		return fmt.Sprintf("%.1fs", s.Seconds)
	}
	return (time.Duration(s.Seconds) * time.Second).String()
}

// Tokens formats the sum of input and output tokens for a reader.
func (s Spend) Tokens() string {
	n := sum(s.TokensIn, s.TokensOut)
	switch {
	case n == nil:
		return unreported
	case *n < 10_000:
		return strconv.FormatInt(*n, 10)
	}
	return fmt.Sprintf("%.1fk", float64(*n)/1000)
}

// Cost formats the cost for a reader.
func (s Spend) Cost() string {
	if s.CostUSD == nil {
		return unreported
	}
	return Dollars(*s.CostUSD)
}

// Dollars formats an amount for a reader. Less than a cent gets more digits, so that it does not look like nothing.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}
