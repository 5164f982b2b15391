package conductor

import (
	"cmp"

	"conduct/conductor/runfolder"
	"conduct/internal/lists"
)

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

// BillAfter returns the calls that the run may still make after a decision.
func (r *Runner) BillAfter(d runfolder.Decision) runfolder.Bill {
	record := r.Record()
	if len(d.Items) > 0 {
		_, bill, _ := r.protocol.Settle(record, d) // CheckDecision has accepted it.
		return withReasks(record, bill)
	}
	if record.Finished() {
		return r.billOfRounds(record, d.MoreRounds)
	}
	more := r.billOfRounds(record, record.MoreRounds)
	answered := len(lists.Filter(record.Attempts(), runfolder.Attempt.OK))
	return runfolder.Bill{Min: max(0, record.Bill.Min+more.Min-answered), Max: max(0, record.Bill.Max+more.Max-answered)}
}

func (r *Runner) billOfRounds(record *runfolder.Record, rounds int) runfolder.Bill {
	if rounds == 0 || r.protocol.MoreBill == nil {
		return runfolder.Bill{}
	}
	return withReasks(record, r.protocol.MoreBill(record, rounds))
}

func withReasks(record *runfolder.Record, bill runfolder.Bill) runfolder.Bill {
	if record.Options.Reask {
		bill.Max *= 2
	}
	return bill
}
