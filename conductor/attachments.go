package conductor

import (
	"os"
	"path"
	"path/filepath"
	"slices"

	"conduct/conductor/brief"
	"conduct/conductor/report"
	"conduct/sandbox/snapshot"
)

// pasteBudget is how much attached text goes into prompts, where every call pays for it.
const pasteBudget = 256 << 10

// filed says of each attachment whether seats get it as a file, in place of its text.
func filed(attachments []brief.Attachment) []bool {
	asFile, left := make([]bool, len(attachments)), pasteBudget
	for i, a := range attachments {
		if asFile[i] = a.Binary || len(a.Data) > left; !asFile[i] {
			left -= len(a.Data)
		}
	}
	return asFile
}

func (r *Record) attachmentPath(a brief.Attachment) string {
	return filepath.Join(r.Dir, "attachments", filepath.Base(a.Name))
}

// Attachments gives the brief's attachments with their data, as the run folder keeps them.
func (r *Record) Attachments() ([]brief.Attachment, error) {
	attachments := slices.Clone(r.Brief.Attachments)
	for i, a := range attachments {
		if a.Data != nil {
			continue
		}
		var err error
		if attachments[i].Data, err = os.ReadFile(r.attachmentPath(a)); err != nil {
			return nil, err
		}
	}
	return attachments, nil
}

func (r *Run) addAttachments(shared *snapshot.Copy) error {
	attachments, err := r.Attachments()
	for i, asFile := range filed(attachments) {
		if asFile && err == nil {
			err = shared.Add(path.Join(snapshot.BriefDir, attachments[i].Name), attachments[i].Data)
		}
	}
	return err
}

// Problem is problem.md: the problem and its attachments as the seats get them.
func (r *Record) Problem() report.Document {
	blocks := []report.Block{report.Code{Language: "text", Text: r.Brief.Text}}
	// An attachment that cannot be read stops the first call, with a better message than could be given here.
	attachments, _ := r.Attachments()
	for i, asFile := range filed(attachments) {
		a := attachments[i]
		var body report.Block = report.Code{Language: "text", Text: string(a.Data)}
		if asFile {
			body = report.Prose("Given to the seats as a file, and kept in `attachments/`.")
		}
		blocks = append(blocks, report.Heading(Title(a.Kind)+": "+a.Name), body)
	}
	return report.Document{Title: "Problem", Blocks: blocks}
}
