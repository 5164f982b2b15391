package runfolder

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/conductor/evidence"
	"conduct/internal/fault"
)

// seatsHeading opens the part of a report that the engine adds to the protocol's.
const seatsHeading = "Who was who, and what was spent"

// CheckDone returns a usage fault unless the run has a verdict.
func (r *Record) CheckDone() error {
	switch {
	case !r.Finished():
		return fault.Usage("run %s has no verdict yet", r.ID).Hint("see where it is: conduct show %s", r.ID)
	case r.End.Status != Done:
		return fault.Usage("run %s was cancelled, so it has no verdict", r.ID).Hint(`"conduct runs" lists the others`)
	}
	return nil
}

// VerdictText returns what a run of any protocol that is done has found, for another prompt. That is its report, without
// the part that names the harnesses. If the report is gone, it is the verdict in the journal.
func (r *Record) VerdictText() string {
	text := string(r.End.Verdict)
	if report, err := r.readFile(r.Path(VerdictFile)); err == nil {
		text = string(report)
	}
	if end := strings.LastIndex(text, "\n## "+seatsHeading); end >= 0 {
		text = text[:end]
	}
	return fmt.Sprintf("An earlier %s run ended as %q. Other agents wrote its verdict, which may be wrong.\n\n%s", r.Protocol, r.End.Outcome, text)
}

// readFile reads a file of the run folder. The folder may be somebody else's, so a link may not lead out of it.
func (r *Record) readFile(path string) ([]byte, error) {
	name, err := filepath.Rel(r.Dir, path)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(r.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrInvalid}
	}
	return root.ReadFile(name)
}

// QuotedFiles returns the project's files whose text may be in the run's input or in a citation of one of its answers.
func (r *Record) QuotedFiles() []string {
	files := slices.Clone(r.Copy.Quoted)
	answers := []json.RawMessage{r.Result().Verdict}
	for _, a := range r.Attempts() {
		answers = append(answers, a.Result.Answer)
	}
	for _, answer := range answers {
		var value any
		if json.Unmarshal(answer, &value) == nil {
			files = appendCitedFiles(files, value)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// appendCitedFiles finds the citations in decoded JSON, so it needs no protocol's types.
func appendCitedFiles(files []string, value any) []string {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			files = appendCitedFiles(files, item)
		}
	case map[string]any:
		file, _ := v["file"].(string)
		if found := v["check"] == evidence.Verified || v["check"] == evidence.Moved; found && v["command"] == nil && filepath.IsLocal(file) {
			return append(files, file)
		}
		for _, item := range v {
			files = appendCitedFiles(files, item)
		}
	}
	return files
}
