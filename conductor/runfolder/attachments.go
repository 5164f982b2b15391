package runfolder

import (
	"fmt"
	"path/filepath"
	"slices"

	"conduct/conductor/brief"
	"conduct/conductor/report"
)

// maxPastedBytes limits the attached text that goes into prompts, because every call pays for it.
const maxPastedBytes = 256 << 10

// PassedAsFile says, for each attachment, whether seats get it as a file and not as text in their prompts.
func PassedAsFile(attachments []brief.Attachment) []bool {
	asFile := make([]bool, len(attachments))
	left := maxPastedBytes
	for i, a := range attachments {
		asFile[i] = a.Binary || len(a.Data) > left
		if !asFile[i] {
			left -= len(a.Data)
		}
	}
	return asFile
}

func (r *Record) attachmentPath(a brief.Attachment) string {
	return filepath.Join(r.Dir, "attachments", filepath.Base(a.Name))
}

// Attachments returns the brief's attachments with their data, which run.json does not hold.
func (r *Record) Attachments() ([]brief.Attachment, error) {
	attachments := slices.Clone(r.Brief.Attachments)
	for i, a := range attachments {
		if a.Data != nil {
			continue
		}
		data, err := r.readFile(r.attachmentPath(a))
		if err != nil {
			return nil, fmt.Errorf("reading an attachment: %w", err)
		}
		attachments[i].Data = data
	}
	return attachments, nil
}

// Problem returns the content of problem.md: the problem and its attachments, as the seats get them.
func (r *Record) Problem() report.Document {
	blocks := []report.Block{report.Code{Language: "text", Text: r.Brief.Text}}
	// If an attachment cannot be read, the first call reports it.
	attachments, _ := r.Attachments()
	for i, asFile := range PassedAsFile(attachments) {
		a := attachments[i]
		var body report.Block = report.Code{Language: "text", Text: string(a.Data)}
		if asFile {
			body = report.Prose("Given to the seats as a file, and kept in `attachments/`.")
		}
		blocks = append(blocks, report.Heading(heading(a.Kind)+": "+a.Name), body)
	}
	return report.Document{Title: "Problem", Blocks: blocks}
}
