package conductor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor/prompt"
	"conduct/conductor/runfolder"
	"conduct/harness"
	"conduct/internal/lists"
	"conduct/sandbox"
)

// Note adds a warning to the plan. The report repeats it.
func (p *Plan) Note(format string, args ...any) {
	p.Notes = lists.AppendNew(p.Notes, fmt.Sprintf(format, args...))
}

// Warnings returns the notes, and the warnings that are not stored because a later change of seats or caps can end them.
func (p *Plan) Warnings() []string {
	warnings := slices.Clone(p.Notes)
	if warning := runfolder.OneVendorWarning(p.Seats); warning != "" && p.About == "" {
		warnings = append(warnings, warning)
	}
	caps := p.Options.Caps
	if caps.Calls > 0 && caps.Calls < p.Bill.Min {
		warnings = append(warnings, fmt.Sprintf("The cap of %d calls is below the bill, so the run will pause on the way.", caps.Calls))
	}
	var unpriced []string
	for _, seat := range p.SeatsAndFallbacks() {
		if !seat.ReportsCost {
			unpriced = append(unpriced, cmp.Or(seat.Name, "the fallback "+seat.Spec()))
		}
	}
	if caps.Cost > 0 && len(unpriced) > 0 {
		warnings = append(warnings, "--max-cost cannot count the seats that report no cost: "+strings.Join(unpriced, ", ")+".")
	}
	return warnings
}

func (p *Plan) noteHarnessWarnings() {
	for _, seat := range p.SeatsAndFallbacks() {
		if def, err := p.catalog.Get(seat.Harness); err == nil {
			for _, warning := range def.Warnings() {
				p.Note("%s", warning)
			}
		}
	}
}

func (p *Plan) noteSeat(seat runfolder.Seat, c candidate) {
	if seat.Confinement == sandbox.CopyOnly {
		p.Note("Confinement level copy: the kernel does not stop a seat from reading or changing your files. " +
			`"conduct probe" says how to get more.`)
	}
	if seat.Confinement == sandbox.Seatbelt && p.LocalOnly {
		p.Note("macOS has no private loopback, so in this local-only run a test fails if it starts a server.")
	}
	p.noteEffort(seat, c.def)
	if c.def.Untested {
		p.Note("The definition of %s comes from its documentation, and is untested.", seat.Harness)
	}
	if !p.LocalOnly && c.def.UsesFilteredBus() {
		p.Note("%s keeps its login in the keyring, so that stays open to its seats.", seat.Harness)
	}
	if !p.LocalOnly && c.def.UsesWholeBus() {
		p.Note("%s needs the session bus for its keyring, so that stays open to its seats. They can start programs outside "+
			"the sandbox through it. Install %s to open only the keyring.", seat.Harness, sandbox.BusFilter)
	}
	if !p.LocalOnly && c.def.UsesKeychain() {
		p.Note("%s keeps its login in the keychain, so that stays open to its seats.", seat.Harness)
	}
	if c.def.NoTools && slices.Contains(runfolder.PassedAsFile(p.Brief.Attachments), true) {
		p.Note("%s has no file tools, so it cannot read the attachments that are given as files.", seat.Harness)
	}
}

// noteEffort warns if a seat may not work at the level that the user asked for.
func (p *Plan) noteEffort(seat runfolder.Seat, def *harness.Definition) {
	switch asked := askedEffort(p.Options, def); {
	case asked == "":
		return
	case seat.Effort == harness.NoEffortSetting:
		p.Note("%s has no setting for effort, so %s does not apply to it.", def.Name, asked)
		return
	case seat.Effort != asked:
		p.Note("%s has no effort %s, so it gets %s.", def.Name, asked, seat.Effort)
	}
	if def.AnyModel {
		p.Note("%s lowers or drops the effort, without a message, if its model has no such level.", def.Name)
	}
}

// noteImages says which seats may not see the attached images.
func (p *Plan) noteImages() {
	images := prompt.ImagesAmong(p.Brief.Attachments)
	if len(images) == 0 {
		return
	}
	var blind []runfolder.Seat
	for _, seat := range p.Seats {
		switch def, err := p.catalog.Get(seat.Harness); {
		case err != nil || !def.SeesImages():
			blind = append(blind, seat)
		case def.AnyModel:
			p.Note("Whether the seats of %s see an attached image depends on their model.", def.Name)
		}
	}
	if len(blind) > 0 {
		p.Note("These seats are not shown the attached images, only their paths: %s.", strings.Join(runfolder.SeatNames(blind), ", "))
	}
	if len(images) > prompt.MaxImages {
		p.Note("Only the first %d of the %d images go with each prompt. The others are files in the copy.", prompt.MaxImages, len(images))
	}
}
