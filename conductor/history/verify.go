package history

import (
	"encoding/json"
	"fmt"
	"strconv"

	"conduct/conductor/protocols/verify"
	"conduct/conductor/report"
)

// verified is the part of verify's verdict that is counted.
type verified struct {
	Arm         string         `json:"arm"`
	Rounds      int            `json:"rounds"`
	Rulings     verify.Rulings `json:"rulings"`
	Collapse    string         `json:"collapse"`
	FrameShifts int            `json:"frame_shifts"`
}

func readVerify(verdict json.RawMessage) *verified {
	var v verified
	if json.Unmarshal(verdict, &v) != nil {
		return nil
	}
	return &v
}

// VerifyStats are the measures over finished verifications, by arm: "standard", or "v1" for the placebo.
type VerifyStats struct {
	Runs int                  `json:"runs"`
	Arms map[string]*ArmStats `json:"arms"`
}

// ArmStats is one arm. Rulings are out of all rulings, frame shifts out of the valid items, and the rest out of runs.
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
	if s.Runs++; s.Arms == nil {
		s.Arms = map[string]*ArmStats{}
	}
	v := run.Verify
	arm, rulings := entry(s.Arms, v.Arm), v.Rulings.Valid+v.Rulings.Weak+v.Rulings.Invalid
	arm.Runs++
	arm.Rounds.add(v.Rounds, 1)
	arm.Valid.add(v.Rulings.Valid, rulings)
	arm.Weak.add(v.Rulings.Weak, rulings)
	arm.Invalid.add(v.Rulings.Invalid, rulings)
	arm.FrameShifts.add(v.FrameShifts, v.Rulings.Valid)
	arm.Consensus.note(run.Outcome == "consensus")
	arm.Acquiescence.note(v.Collapse == "collapse_acquiescence")
	arm.Surrender.note(v.Collapse == "collapse_surrender")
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
