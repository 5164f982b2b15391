package conductor

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"conduct/conductor/report"
	"conduct/internal/fault"
)

// The files of a run folder that every protocol has. [Record.Path] says where they are.
const (
	ProblemFile = "problem.md"
	VerdictFile = "verdict.md"
	ResultFile  = "result.json"
	ReportFile  = "report.html"
	JournalFile = "journal.jsonl"

	manifestFile = "run.json"
)

// Path gives the place of a file of the run folder, under Reversa's name for it where that applies.
func (r *Record) Path(name string) string {
	if r.Reversa {
		name = strings.NewReplacer(
			ProblemFile, "problema.md", VerdictFile, "resposta-final.md", "convergence.md", "convergencia.md",
			"round-", "rodada-", "solver-", "agente-",
		).Replace(name)
	}
	return filepath.Join(r.Dir, name)
}

// WriteFile replaces a file of the run folder, whole or not at all. Such files are views of the journal
// and are written again at resume, so they are not synced.
func (r *Run) WriteFile(name string, data []byte) error {
	return replaceFile(r.Path(name), data)
}

// WriteDocument is [Run.WriteFile] for Markdown.
func (r *Run) WriteDocument(name string, doc report.Document) error {
	return r.WriteFile(name, report.Markdown(r.labelled(doc)))
}

// ScriptedLabel opens every readable file of a scripted run.
const ScriptedLabel = "Scripted: these answers were played from a script. No model was run."

func (r *Record) labelled(doc report.Document) report.Document {
	if r.Scripted {
		label := report.Notice{Tone: report.Warning, Text: ScriptedLabel}
		doc.Blocks = append([]report.Block{label}, doc.Blocks...)
	}
	return doc
}

func replaceFile(path string, data []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".draft")
	if err := os.WriteFile(draft, data, 0o666); err != nil {
		_ = os.Remove(draft)
		return err
	}
	return os.Rename(draft, path)
}

// placeFolder decides where the run folder goes, and whether it is a Reversa bug's. It creates nothing.
func placeFolder(req Request, id string) (dir string, reversa bool, err error) {
	bug := req.Brief.Bug
	switch {
	case req.Out != "":
		if dir, err = filepath.Abs(req.Out); err != nil {
			return "", false, err
		}
		if !vacant(dir) {
			return "", false, fault.Usage("--out %s is not a new or empty folder", req.Out).Hint("name another, or go on with the run in it: conduct resume FOLDER")
		}
		return dir, false, nil
	case !req.BesideBug || bug == nil || !bug.Reversa:
		return usualFolder(req.Project, id), false, nil
	case bug.Closed:
		return "", false, fault.Refused("%s is closed: its folder has a DONE.md", bug.ID).Hint("write the run elsewhere with --out DIR")
	}
	dir = filepath.Join(bug.Dir, req.Protocol.Name)
	if _, err := os.Lstat(dir); err == nil {
		dir = filepath.Join(dir, id)
	}
	return dir, true, nil
}

func usualFolder(project, id string) string { return filepath.Join(project, ".conduct", "runs", id) }

func vacant(dir string) bool {
	entries, err := os.ReadDir(dir)
	return errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0
}

// MakeFolder creates the run folder. One that conduct placed is made through an os.Root, so that a link in
// an untrusted project cannot send it elsewhere.
func (p *Plan) MakeFolder() error {
	var err error
	if rel, _ := filepath.Rel(p.Project, p.Dir); p.request.Out == "" && filepath.IsLocal(rel) {
		err = mkdirWithin(p.Project, rel)
	} else {
		err = os.MkdirAll(p.Dir, 0o777)
	}
	if err == nil && p.Brief.Restricted {
		err = os.Chmod(p.Dir, 0o700)
	}
	if err == nil {
		err = p.claimFolder()
	}
	if err != nil {
		return fault.Usage("cannot make the run folder: %w", err).Hint("choose another place with --out DIR")
	}
	return nil
}

func mkdirWithin(dir, rel string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.MkdirAll(rel, 0o777)
}

// claimFolder writes the folder's .gitignore, which only one of two runs aimed at the same folder can do.
// A Reversa registry is meant to be committed, so there the readable files stay visible to git.
func (p *Plan) claimFolder() error {
	ignore := "*\n"
	if p.Reversa && !p.Brief.Restricted {
		ignore = fmt.Sprintf(".*\nraw/\nattachments/\n*.log\n%s\n%s*\n%s\n%s\n", manifestFile, JournalFile, ResultFile, ReportFile)
	}
	file, err := os.OpenFile(filepath.Join(p.Dir, ".gitignore"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(ignore)
	return errors.Join(err, file.Close())
}
