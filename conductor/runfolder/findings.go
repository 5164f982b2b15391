package runfolder

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"conduct/conductor/brief"
	"conduct/conductor/change"
	"conduct/conductor/evidence"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/tree"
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
	text, _, _ = strings.Cut(text, "\n## "+seatsHeading+"\n")
	const form = "An earlier %s run ended as %q. Other agents wrote its verdict, which may be wrong.\n\n%s"
	return fmt.Sprintf(form, r.Protocol, r.End.Outcome, text)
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

// Answers returns the attempts that gave an answer, also those of an earlier run that were reused, in the order in which they ended.
func (r *Record) Answers() []Attempt {
	answers := lists.Filter(r.Attempts(), Attempt.OK)
	for _, reused := range r.reused {
		answers = append(answers, reused.Attempt)
	}
	slices.SortStableFunc(answers, func(a, b Attempt) int { return a.Finished.Compare(b.Finished) })
	return answers
}

// Diffs returns the patches and diffs at the top of the run folder, such as a fix.
func (r *Record) Diffs() (diffs []brief.Attachment) {
	entries, _ := os.ReadDir(r.Dir) // The run was just read from there.
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); ext != ".patch" && ext != ".diff" {
			continue
		}
		if data, err := r.readFile(filepath.Join(r.Dir, entry.Name())); err == nil && len(data) > 0 {
			diffs = append(diffs, brief.Attachment{Name: entry.Name(), Kind: brief.KindEvidence, Binary: !utf8.Valid(data), Data: data})
		}
	}
	return diffs
}

// EncodedEdits returns the content of [EditsFile], or nil.
func (r *Record) EncodedEdits() []byte {
	data, _ := r.readFile(r.Path(EditsFile)) // Only a run about a change has one.
	return data
}

var changedFile = regexp.MustCompile(`(?m)^(?:--- a|\+\+\+ b)/([^\t\r\n]+)`)

// QuotedFiles returns the project's files whose text may be in the run's input, in its diffs or in a citation.
func (r *Record) QuotedFiles() []string {
	files := slices.Clone(r.Copy.Quoted)
	answers := []json.RawMessage{r.Result().Verdict}
	for _, a := range r.Answers() {
		answers = append(answers, a.Result.Answer)
	}
	for _, q := range r.Questions() {
		answers = append(answers, q.Attempt.Result.Answer)
	}
	if edits, err := change.DecodeEdits(r.EncodedEdits()); err == nil {
		files = append(files, git.Paths(edits)...)
	}
	for _, diff := range r.Diffs() {
		for _, found := range changedFile.FindAllSubmatch(diff.Data, -1) {
			files = append(files, string(found[1]))
		}
	}
	for _, answer := range answers {
		var value any
		if json.Unmarshal(answer, &value) == nil {
			files = r.appendCitedFiles(files, value)
		}
	}
	slices.Sort(files)
	return lists.Filter(slices.Compact(files), filepath.IsLocal)
}

// appendCitedFiles finds the citations in decoded JSON, so it needs no protocol's types.
func (r *Record) appendCitedFiles(files []string, value any) []string {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			files = r.appendCitedFiles(files, item)
		}
	case map[string]any:
		file, _ := v["file"].(string)
		if id, isCommand := strings.CutPrefix(file, evidence.CommandPrefix); isCommand {
			return append(files, r.filesNamedBy(id)...)
		}
		if v["check"] == evidence.Verified || v["check"] == evidence.Moved {
			return append(files, file)
		}
		for _, item := range v {
			files = r.appendCitedFiles(files, item)
		}
	}
	return files
}

// filesNamedBy returns the project's files that a seat's command names in its line or its output, as cat and grep do.
// It leaves out those that the command's copy did not have.
func (r *Record) filesNamedBy(id string) (files []string) {
	isSeparator := func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`"':;,<>|&=`, c) }
	for _, command := range lists.Filter(r.ToolCommands(), func(c evidence.Command) bool { return c.ID == id }) {
		for word := range strings.FieldsFuncSeq(command.Line+"\n"+command.Output, isSeparator) {
			name := filepath.Clean(strings.TrimPrefix(word, r.FirstProject+"/"))
			wasWithheld := func(path string) bool { return tree.IsBeneath(name, filepath.Clean(path)) }
			if !git.IsSafePath(name) || slices.ContainsFunc(r.Copy.Withheld, wasWithheld) {
				continue
			}
			if info, err := git.Lstat(r.Project, name); err == nil && !info.IsDir() {
				files = append(files, name)
			}
		}
	}
	return files
}
