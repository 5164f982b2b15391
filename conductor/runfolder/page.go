package runfolder

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"conduct/conductor/report"
	"conduct/internal/lists"
	"conduct/internal/xdg"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// shownAnswer is a valid answer, as its file shows it.
type shownAnswer struct {
	Attempt
	blocks []report.Block
}

// keepForPage remembers an answer for report.html. A resumed run writes every answer again, so none is missed.
func (w *Writer) keepForPage(file string, attempt Attempt, blocks []report.Block) {
	blocks = lists.Map(blocks, func(block report.Block) report.Block {
		if heading, ok := block.(report.Heading); ok {
			return report.Subheading(heading)
		}
		return block
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answers[file] = shownAnswer{attempt, blocks}
}

// page returns report.html, which is made to be sent to others. So it has the answers that verdict.md leaves to their
// files, and no path of this machine.
func (w *Writer) page(doc report.Document) []byte {
	w.mu.Lock()
	answers := slices.Collect(maps.Values(w.answers))
	w.mu.Unlock()
	r := w.Record()
	if commit := r.commit(); commit != "" {
		doc.Byline += " · based on commit " + commit
	}
	doc.Blocks = slices.Clone(doc.Blocks)
	doc.Section("Every answer in full", r.foldAnswers(answers)...)
	return report.HTML(report.WithoutPaths(r.labelScripted(doc), r.machineFolders()))
}

// foldAnswers lists the steps in the order in which they started, and each step's answers by seat.
func (r *Record) foldAnswers(answers []shownAnswer) []report.Block {
	slices.SortFunc(answers, func(a, b shownAnswer) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Seat, b.Seat)) })
	stepOf := func(a shownAnswer) string { return fmt.Sprintf("Round %d: %s", a.Round, a.Step) }
	var steps []string
	for _, a := range answers {
		steps = lists.AppendNew(steps, stepOf(a))
	}
	slices.SortStableFunc(answers, func(a, b shownAnswer) int { return r.seatIndex(a.Seat) - r.seatIndex(b.Seat) })
	var blocks []report.Block
	for _, step := range steps {
		blocks = append(blocks, report.Subheading(step))
		given := map[string]int{}
		for _, a := range lists.Filter(answers, func(a shownAnswer) bool { return stepOf(a) == step }) {
			given[a.Seat]++
			summary := fmt.Sprintf("%s (%s)", a.Seat, a.Harness)
			if given[a.Seat] > 1 {
				summary += fmt.Sprint(", answer ", given[a.Seat])
			}
			blocks = append(blocks, report.Collapsed{Summary: summary, Blocks: a.blocks})
		}
	}
	return blocks
}

// machineFolders lists the folders of this machine that a model or a command may have printed.
func (r *Record) machineFolders() []report.Folder {
	const project = "[project]"
	home, _ := os.UserHomeDir() // Without a home folder there is none to hide.
	folders := []report.Folder{
		{Path: home, Name: "~"},
		{Path: r.Project, Name: project},
		{Path: r.FirstProject, Name: project},
		{Path: r.Dir, Name: "[run]"},
		{Path: xdg.Config(), Name: "[config]"},
		{Path: xdg.State(), Name: "[state]"},
		{Path: xdg.Cache(), Name: "[cache]"},
		// A reused answer names the workspace of another run.
		{Path: xdg.Cache(), Pattern: "/work/*/copy", Name: project},
		{Path: xdg.Cache(), Pattern: "/work/*/scratch", Name: "[scratch]"},
		{Path: xdg.Cache(), Pattern: "/work/*/scratch/*/project", Name: project},
		{Path: snapshot.ShortTempRoot(), Name: "[scratch]"},
	}
	if temp := filepath.Clean(os.TempDir()); temp != "/tmp" {
		folders = append(folders, report.Folder{Path: temp, Name: "[temp]"})
	}
	for _, f := range slices.Clone(folders) {
		f.Path = sandbox.RealPath(f.Path)
		folders = lists.AppendNew(folders, f)
	}
	return folders
}

// commit returns the short id of the commit that the copy is based on, or "" outside git.
func (r *Record) commit() string {
	// The first release stored it only as the start of the history.
	return fmt.Sprintf("%.8s", cmp.Or(r.Copy.Commit, r.Copy.History))
}
