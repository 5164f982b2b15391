package review

import (
	"strings"

	"conduct/conductor"
	"conduct/conductor/change"
)

// partialPrompt describes a diff that is not the whole change.
type partialPrompt struct {
	WholePath string
	// Part counts from 1. It is 0 for a step that is about the whole change.
	Part, Parts int
	// IsSince is set if the diff leaves out what an earlier review has read.
	IsSince bool
	// IsCited is set if it has only the files that some issues cite.
	IsCited bool
}

// partPrompt returns the start of the prompt about one part.
func (in Input) partPrompt(run *conductor.Run, v version, part int) changePrompt {
	p := in.changePrompt(v.whole, run)
	if v.parts[part] != v.whole {
		own := in.changePrompt(v.parts[part], run)
		p.Diff, p.Lines, p.Path = own.Diff, own.Lines, partFile(part)
		p.Partial = &partialPrompt{WholePath: diffFile, Part: part + 1, Parts: len(v.parts), IsSince: v.unread != v.whole}
	}
	return p
}

// wholePrompt returns the start of a prompt about the whole version. What an earlier review has read is left to a file.
func (in Input) wholePrompt(run *conductor.Run, v version) changePrompt {
	return in.changePrompt(v.whole, run).showingOnly(run, v.unread, partialPrompt{IsSince: true})
}

// citedPrompt returns the start of a prompt about some issues. If the change is split, it shows only the files that they cite.
func (in Input) citedPrompt(run *conductor.Run, v version, issues []Issue) changePrompt {
	if len(v.parts) <= 1 {
		return in.wholePrompt(run, v)
	}
	var cited []string
	for _, issue := range issues {
		cited = append(cited, issue.Fingerprint.Files()...)
	}
	return in.changePrompt(v.whole, run).showingOnly(run, v.whole.Only(cited), partialPrompt{IsCited: true})
}

// showingOnly puts a shorter diff in the prompt of a whole change, if every seat can open the file that has the rest.
func (p changePrompt) showingOnly(run *conductor.Run, diff *change.Diff, partial partialPrompt) changePrompt {
	lines := strings.Count(diff.Text, "\n")
	if lines >= p.Lines || len(diff.Text) > maxPastedDiff || run.MayLackTools() {
		return p
	}
	partial.WholePath = diffFile
	p.Diff, p.Lines, p.Partial = diff.Text, lines, &partial
	return p
}
