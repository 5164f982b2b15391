package history

import (
	"encoding/json"
	"fmt"
	"strconv"

	"conduct/conductor/protocols/verify"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
)

// verifySummary is what the measures need from verify's verdict. It has the same JSON keys.
type verifySummary struct {
	Arm         string         `json:"arm"`
	Rounds      int            `json:"rounds"`
	Rulings     verify.Rulings `json:"rulings"`
	Collapse    string         `json:"collapse"`
	FrameShifts int            `json:"frame_shifts"`
}

func (r *Run) readVerify(record *runfolder.Record) {
	var v verifySummary
	if json.Unmarshal(record.End.Verdict, &v) == nil {
		r.Verify = &v
	}
}

// VerifyStats are the measures over finished verifications, by arm: "standard", or "v1" for the placebo.
type VerifyStats struct {
	Runs int                  `json:"runs"`
	Arms map[string]*ArmStats `json:"arms"`
}

// ArmStats are one arm's measures. Valid, Weak and Invalid are shares of all rulings, FrameShifts is a share of the
// valid items, and the other ratios are per run.
type ArmStats struct {
	Runs         int   `json:"runs"`
	Rounds       Ratio `json:"mean_rounds"`
	Valid        Ratio `json:"valid"`
	Weak         Ratio `json:"weak"`
	Invalid      Ratio `json:"invalid"`
	FrameShifts  Ratio `json:"frame_shifts"`
	Consensus    Ratio `json:"consensus"`
	Acquiescence Ratio `json:"collapse_acquiescence"`
	Surrender    Ratio `json:"collapse_surrender"`
}

func (s *VerifyStats) add(run Run) {
	s.Runs++
	if s.Arms == nil {
		s.Arms = map[string]*ArmStats{}
	}
	v := run.Verify
	arm := ensureKey(s.Arms, v.Arm)
	rulings := v.Rulings.Valid + v.Rulings.Weak + v.Rulings.Invalid
	arm.Runs++
	arm.Rounds.add(v.Rounds, 1)
	arm.Valid.add(v.Rulings.Valid, rulings)
	arm.Weak.add(v.Rulings.Weak, rulings)
	arm.Invalid.add(v.Rulings.Invalid, rulings)
	arm.FrameShifts.add(v.FrameShifts, v.Rulings.Valid)
	arm.Consensus.addCase(run.Outcome == verify.Consensus)
	arm.Acquiescence.addCase(v.Collapse == verify.CollapseAcquiescence)
	arm.Surrender.addCase(v.Collapse == verify.CollapseSurrender)
}

func (s *VerifyStats) table() report.Table {
	table := report.Table{Header: []string{"Arm"}, Rows: [][]string{
		{"Runs"}, {"Mean rounds"}, {"Ruled VALID"}, {"Ruled WEAK"}, {"Ruled INVALID"}, {"Frame shifts"},
		{"Consensus"}, {"Collapse: acquiescence"}, {"Collapse: surrender"},
	}}
	for _, name := range sortedKeys(s.Arms) {
		a := s.Arms[name]
		table.Header = append(table.Header, name)
		for i, cell := range []string{
			strconv.Itoa(a.Runs), fmt.Sprintf("%.1f", a.Rounds.value()), a.Valid.rate(), a.Weak.rate(), a.Invalid.rate(), a.FrameShifts.rate(),
			a.Consensus.rate(), a.Acquiescence.rate(), a.Surrender.rate(),
		} {
			table.Rows[i] = append(table.Rows[i], cell)
		}
	}
	return table
}
