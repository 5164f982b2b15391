package runfolder

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduct/conductor/evidence"
	"conduct/conductor/report"
	"conduct/internal/fault"
)

// questionsFolder has a run folder for each question about the run. A question has its own journal, seat, consent and
// caps, so nothing that it does can change the run's verdict or its calls.
const questionsFolder = "questions"

// Answer is the answer to a question about a run.
type Answer struct {
	Text     string              `json:"answer" jsonschema:"the answer, in Markdown, complete by itself"`
	Evidence []evidence.Citation `json:"evidence" jsonschema:"what the answer rests on"`
}

// Question is a question that has been answered. Its text is the key "question" of the input of its own run.
type Question struct {
	Answer
	Asked string
	// Run is the question's own run, and Attempt is the one that gave the answer.
	Run     *Record
	Attempt Attempt
}

// PlaceOfQuestion returns the place for the question with this id.
func (r *Record) PlaceOfQuestion(id string) (Place, error) {
	dir := filepath.Join(r.Dir, questionsFolder)
	if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
		return Place{}, fault.Usage("%s is not a folder", dir).Hint("remove it; nothing was spent")
	}
	return Place{Dir: filepath.Join(dir, id)}, nil
}

// Questions returns the answered questions about the run, oldest first. An answer counts as soon as it is in its journal.
func (r *Record) Questions() []Question {
	var questions []Question
	entries, _ := os.ReadDir(filepath.Join(r.Dir, questionsFolder)) // Most runs have none.
	for _, entry := range entries {
		run, err := Load(filepath.Join(r.Dir, questionsFolder, entry.Name()))
		if err != nil || !entry.IsDir() || run.About != r.ID {
			continue
		}
		if q, ok := run.AsQuestion(); ok {
			questions = append(questions, q)
		}
	}
	slices.SortFunc(questions, func(a, b Question) int { return a.Run.Created.Compare(b.Run.Created) })
	return questions
}

// AsQuestion returns the question and the answer of a question's own run, and false if it has no answer.
func (r *Record) AsQuestion() (Question, bool) {
	attempts := r.Attempts()
	i := slices.IndexFunc(attempts, Attempt.OK)
	if i < 0 {
		return Question{}, false
	}
	var in struct {
		Question string `json:"question"`
	}
	q := Question{Run: r, Attempt: attempts[i]}
	err := errors.Join(json.Unmarshal(r.Input, &in), json.Unmarshal(q.Attempt.Result.Answer, &q.Answer))
	q.Asked = in.Question
	return q, err == nil
}

// QuestionsText returns the questions and their answers for another prompt, or "". It names no harness.
func (r *Record) QuestionsText() string {
	var text strings.Builder
	for _, q := range r.Questions() {
		fmt.Fprintf(&text, "The user asked: %s\n\nAn agent answered: %s\n\n%s\n", q.Asked, q.Text, evidence.Lines(q.Evidence))
	}
	return text.String()
}

// AddQuestionToRun puts the answer of a question's run into the reports of the run that it is about.
func (r *Record) AddQuestionToRun() error {
	about, err := LoadManifest(filepath.Dir(filepath.Dir(r.Dir)))
	if err != nil {
		return err
	}
	w, err := open(about, Place{Dir: about.Dir})
	if err != nil {
		return err
	}
	return errors.Join(w.AddQuestions(), w.Close())
}

// AddQuestions adds to the end of verdict.md and report.html each answered question that they do not have yet. What is
// there already stays as it is.
func (w *Writer) AddQuestions() error {
	record := w.Record()
	questions := record.Questions()
	add := func(name string, extend func(old []byte, doc report.Document) []byte) error {
		data, err := record.readFile(record.Path(name))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading the report: %w", err)
		}
		for _, q := range questions {
			if !bytes.Contains(data, []byte(q.mark())) {
				data = extend(data, q.section(record.Opened))
			}
		}
		return w.WriteFile(name, data)
	}
	if len(questions) == 0 {
		return nil
	}
	return errors.Join(
		add(VerdictFile, func(old []byte, doc report.Document) []byte {
			return slices.Concat(old, []byte("\n"), report.Markdown(doc))
		}),
		add(ReportFile, func(old []byte, doc report.Document) []byte {
			return report.AppendSections(old, report.HTML(report.WithoutPaths(doc, record.machineFolders())))
		}),
	)
}

// mark is the text by which a report is known to have the question.
func (q Question) mark() string { return questionsFolder + "/" + q.Run.ID }

// section returns the question's part of a report whose verdict was begun at the given time.
func (q Question) section(verdictBegun time.Time) report.Document {
	var doc report.Document
	doc.Add(report.Heading("A question afterwards"), report.Code{Language: "text", Text: q.Asked})
	if q.Run.Created.Before(verdictBegun) {
		doc.Add(report.Notice{Tone: report.Warning, Text: "This was asked about an earlier verdict of the run."})
	}
	if q.Run.Scripted {
		doc.Add(report.Notice{Tone: report.Warning, Text: ScriptedLabel})
	}
	citations := evidence.Block(q.Evidence)
	report.EachCitation([]report.Block{citations}, q.Run.addWholeOutput)
	doc.Add(report.Prose(q.Text), citations)
	for _, note := range q.Run.AllNotes {
		doc.Add(report.Notice{Tone: report.Warning, Text: note})
	}
	doc.Add(report.Prose(fmt.Sprintf("Answered by %s (%s) on %s, and no part of the verdict. %s It is kept in `%s`.",
		q.Attempt.Seat, q.Attempt.Harness, q.Attempt.Finished.Format("2 January 2006"), q.Run.spendLine(), q.mark())))
	return doc
}
