// Package brief reads what a run is about: the problem, its attachments, and a bug file with its evidence
// and linked spec sections.
//
// [Read] is the entry point. It checks every input for a bug's visibility marking, however that input arrived. A
// marking that cannot be read is an error, never "normal". [RestrictedFile] makes the same check on a file of the
// project, for the copy. [Rubric] reads a list of criteria.
//
// A file that the user named is read wherever it is. A file that a bug only points to (evidence, specs) is read
// only if it is inside the project or the bug's own folder.
package brief

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/internal/plain"
	"conduct/internal/textfile"
)

// The limits that apply where a Source sets none, in bytes.
const (
	DefaultMaxProblem    = 1 << 20
	DefaultMaxAttachment = 32 << 20
)

// Source is what the user named. Text, File, Bug and Issue may be combined, and are joined in that order.
type Source struct {
	Project, Text, File, Bug string
	// Issue is the number or URL of an issue, which FetchIssue reads.
	Issue      string
	FetchIssue func(name string) (Thread, error)
	// IsProblem lets an issue's URL stand for that issue. In a question or a review's aim, it stays text.
	IsProblem bool
	// Stdin is read when Text, File, Bug or an attachment is "-".
	Stdin  io.Reader
	Attach []string
	// ExtraText is text that the protocol itself will send. It is checked for a visibility marking, but not added to the brief.
	ExtraText []string
	// OtherInputs are files, or "-", that the protocol itself will read, such as a patch. Only their locations are checked.
	OtherInputs []string
	// Run names an earlier run, whose text the caller adds. The problem may then be empty.
	Run string

	MaxProblem, MaxAttachment int64
	AllowEmpty                bool
}

// Brief is a run's frozen input.
type Brief struct {
	Text string `json:"text"`
	// Document is the part of Text that came from a file or stdin.
	Document    string       `json:"document,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Bug         *Bug         `json:"bug,omitempty"`
	Issue       *Issue       `json:"issue,omitempty"`
	Restricted  bool         `json:"restricted"`
	Internal    bool         `json:"internal,omitempty"`
	// LocalOnly is set if the brief has text of a local-only run.
	LocalOnly bool `json:"local_only,omitempty"`
	// Lang is the language that a Reversa registry asks for.
	Lang     string   `json:"lang,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Sources are the absolute paths that were read, so that restricted ones can be hidden from seats.
	Sources []string `json:"sources,omitempty"`
	// OtherInputs are the absolute paths of [Source.OtherInputs].
	OtherInputs []string `json:"other_inputs,omitempty"`
}

// Title names the brief in one short line: the bug's title, the document's, or the problem's first words.
func (b *Brief) Title() string {
	const width = 100
	doc := splitFrontMatter(cmp.Or(b.Document, b.Text))
	bug := cmp.Or(b.Bug, parseBug(doc))
	first, _, _ := strings.Cut(strings.TrimSpace(splitFrontMatter(b.Text).body), "\n")
	title := plain.Line(cmp.Or(bug.Title, bug.Sections["summary"], strings.TrimLeft(first, "# "), bug.ID))
	cut := plain.Truncate(title, width)
	// If the title is too long, prefer to end it at the end of a sentence.
	if end := max(strings.LastIndex(cut, ". "), strings.LastIndex(cut, "? ")); cut != title && end >= width/4 {
		return cut[:end+1]
	}
	return cut
}

// reader builds one Brief.
type reader struct {
	Source
	brief         Brief
	stdinRead     bool
	attachedBytes int64
	// wholeSpecs are the paths of the specs that are attached whole.
	wholeSpecs []string
	// readingBug is set while the text of --bug is checked.
	readingBug bool
	// seenRuns are the run folders that the brief has inherited from.
	seenRuns []string
}

func newReader(source Source) *reader {
	source.Project = realPath(source.Project)
	source.MaxProblem = cmp.Or(source.MaxProblem, DefaultMaxProblem)
	source.MaxAttachment = cmp.Or(source.MaxAttachment, DefaultMaxAttachment)
	return &reader{Source: source}
}

// Read gathers a brief. Its errors are usage faults.
func Read(source Source) (*Brief, error) {
	r := newReader(source)
	stages := []func() error{
		r.readText, r.readFile, r.readBug, r.readIssue, r.readAttachments,
		r.applyVisibilityOfExtraText, r.inheritFromOtherInputs, r.checkProblem,
	}
	for _, stage := range stages {
		if err := stage(); err != nil {
			return nil, err
		}
	}
	r.brief.Internal = r.brief.Internal && !r.brief.Restricted
	return &r.brief, nil
}

func (r *reader) readText() error {
	if r.Text == "-" {
		return r.readDocument("-")
	}
	if int64(len(r.Text)) > r.MaxProblem {
		return r.checkSize(len(r.Text))
	}
	if info, err := os.Stat(r.Text); err == nil && info.Mode().IsRegular() && strings.ContainsAny(r.Text, "./") {
		r.warn("the problem is just the name %s; to use what that file says, pass --file %[1]s", plain.Shell(r.Text))
	}
	_, err := r.addProblem("the problem", []byte(r.Text))
	return err
}

func (r *reader) readFile() error {
	if r.File == "" {
		return nil
	}
	return r.readDocument(r.File)
}

func (r *reader) readDocument(path string) error {
	data, err := r.load(path, r.MaxProblem, problemTooLargeHint)
	if err != nil {
		return err
	}
	if r.brief.Document, err = r.addProblem(nameOf(path), data); err != nil {
		return err
	}
	return r.refuseEmpty(path, r.brief.Document)
}

// refuseEmpty returns an error if a named input is empty. That often means that the command before a pipe failed.
func (r *reader) refuseEmpty(path, text string) error {
	if text != "" {
		return nil
	}
	return fault.Usage("%s is empty, so there is no problem to read", nameOf(path)).
		Hint("describe the problem in it, or give the problem as text")
}

// addProblem appends one part of the problem, and returns it decoded.
func (r *reader) addProblem(name string, data []byte) (string, error) {
	text, err := decode(name, data)
	if errors.Is(err, textfile.ErrBinary) {
		return "", fault.Usage("%w", err).Hint("state the problem as text, and pass this with --attach")
	}
	if err != nil {
		return "", err
	}
	if err := r.applyVisibility(name, text, true); err != nil {
		return "", err
	}
	text = trimBlankLines(text)
	if r.brief.Text != "" && text != "" {
		r.brief.Text += "\n\n"
	}
	r.brief.Text += text
	return text, nil
}

func (r *reader) applyVisibilityOfExtraText() error {
	for _, text := range r.ExtraText {
		if err := r.applyVisibility("the text of a flag", decodeLossy([]byte(text)), false); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) checkProblem() error {
	if r.brief.Text == "" && !r.AllowEmpty && r.Run == "" {
		return fault.Usage("no problem was given").Hint(`give it as text in quotes, with --file F, --bug B or --issue N, or as "-" to read stdin`)
	}
	return r.checkSize(len(r.brief.Text))
}

const (
	problemTooLargeHint    = "pass logs and long documents with --attach, or raise --max-problem"
	attachmentTooLargeHint = "attach the part that matters, or raise --max-attachment"
)

func (r *reader) checkSize(size int) error {
	if int64(size) <= r.MaxProblem {
		return nil
	}
	return textfile.TooLarge("the problem", r.MaxProblem).Hint(problemTooLargeHint)
}

// load reads a file, or stdin for "-". A file inherits the visibility of the bug or run whose folder it is in.
func (r *reader) load(path string, limit int64, tooLargeHint string) (data []byte, err error) {
	switch {
	case path != "-":
		data, err = textfile.ReadBytes(path, limit)
	case r.stdinRead || r.Stdin == nil:
		return nil, fault.Usage("stdin can be read only once").Hint(`give "-" for one input, and files for the others`)
	default:
		r.stdinRead = true
		data, err = textfile.ReadAll(nameOf(path), r.Stdin, limit)
	}
	if errors.Is(err, textfile.ErrTooLarge) {
		return nil, fault.Usage("%w", err).Hint("%s", tooLargeHint)
	}
	if err != nil {
		return nil, err
	}
	file := r.sourceFile(path)
	if file == "" {
		return data, nil
	}
	if isRegular(file) {
		r.brief.Sources = lists.AppendNew(r.brief.Sources, realPath(file))
	}
	return data, r.inherit(file)
}

func (r *reader) warn(format string, args ...any) {
	r.brief.Warnings = lists.AppendNew(r.brief.Warnings, plain.Line(fmt.Sprintf(format, args...)))
}

func nameOf(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}

// trimBlankLines drops the blank lines around text, and keeps the indentation of its first line.
func trimBlankLines(text string) string {
	blank := len(text) - len(strings.TrimLeft(text, " \t\n"))
	return strings.TrimRight(text[strings.LastIndexByte(text[:blank], '\n')+1:], " \t\n")
}

// realPath makes path absolute and, if it exists, resolves its links.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// within returns the path relative to dir, and whether it is dir or inside dir.
func within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}
