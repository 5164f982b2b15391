package runfolder

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"conduct/conductor/report"
)

// The files of a run folder. [Record.Path] says where each one is.
const (
	ManifestFile = "run.json"
	JournalFile  = "journal.jsonl"
	ProblemFile  = "problem.md"
	VerdictFile  = "verdict.md"
	ResultFile   = "result.json"
	ReportFile   = "report.html"
	// PatchFile is the file that "conduct apply" applies. Only some runs have one.
	PatchFile = "fix.patch"
	// EditsFile holds the change that a run is about, if there is one.
	EditsFile = "change.gob"
)

// DefaultDir returns the folder of a run for which the user named none.
func DefaultDir(project, id string) string { return filepath.Join(project, ".conduct", "runs", id) }

// Path returns the path of a file of the run folder. In a Reversa registry, it uses Reversa's name for the file.
func (r *Record) Path(name string) string {
	if r.Reversa {
		name = strings.NewReplacer(
			ProblemFile, "problema.md", VerdictFile, "resposta-final.md", "convergence.md", "convergencia.md",
			"round-", "rodada-", "solver-", "agente-",
		).Replace(name)
	}
	return filepath.Join(r.Dir, name)
}

// ScriptedLabel is at the top of every file that people read in a scripted run.
const ScriptedLabel = "Scripted: these answers were played from a script. No model was run."

func (r *Record) labelScripted(doc report.Document) report.Document {
	if r.Scripted {
		label := report.Notice{Tone: report.Warning, Text: ScriptedLabel}
		doc.Blocks = append([]report.Block{label}, doc.Blocks...)
	}
	return doc
}

// replaceFile writes a file by renaming a draft, without syncing it. It leaves a file with the same content untouched.
func replaceFile(path string, data []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	dir, name := filepath.Split(path)
	draft := filepath.Join(dir, "."+name+".draft")
	_ = os.Remove(draft) // In somebody else's folder it may be a link to one of the user's files.
	if err := os.WriteFile(draft, data, 0o666); err != nil {
		_ = os.Remove(draft)
		return fmt.Errorf("writing %s: %w", name, err)
	}
	if err := os.Rename(draft, path); err != nil {
		return fmt.Errorf("replacing %s: %w", name, err)
	}
	return nil
}

// ReadFile reads a file of the run folder. A link may not lead out of the folder.
func (r *Record) ReadFile(name string) ([]byte, error) { return r.readFile(r.Path(name)) }
