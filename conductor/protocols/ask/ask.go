// Package ask puts one question about a finished run to one seat.
//
// A question is a small run of its own, in a folder inside the run that it is about. So it has its own plan, consent,
// privacy check and journal, and cannot change that run's verdict. Its answer is added to the end of that run's reports.
package ask

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/evidence"
	"conduct/conductor/prompt"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// Protocol describes a question to the engine.
var Protocol = conductor.Protocol{Name: "ask", Roles: []conductor.Role{answerer}, Flow: conductor.Flow(flow)}

var answerer = conductor.Role{Name: "answerer", Flag: "seat", Single: true}

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = prompt.NewTemplates(promptFiles)

// Input is the frozen input of a question.
type Input struct {
	Question string `json:"question"`
	// About is the id of the run, and Verdict is what that run found.
	About   string `json:"about"`
	Verdict string `json:"verdict"`
	// Earlier has the earlier questions with their answers.
	Earlier string `json:"earlier"`
	// Seat is the seat of the run that answers, or "". Said is that seat's last answer there.
	Seat string `json:"seat"`
	Said string `json:"said"`
	// Changed is true if the copy differs from the one that the run had.
	Changed bool `json:"changed"`
}

// Verdict is the verdict in a question's result.json.
type Verdict struct {
	About    string `json:"about"`
	Question string `json:"question"`
	runfolder.Answer
	ProjectChanged bool `json:"project_changed"`
}

func flow(ctx context.Context, run *conductor.Run, in Input) (conductor.Outcome, error) {
	diff, err := diffOfChange(ctx, run)
	if err != nil {
		return conductor.Outcome{}, err
	}
	task := prompts.Render("ask", struct {
		Input
		Diff string
	}{in, diff})
	question := conductor.Question[runfolder.Answer]{Step: "ask", Seat: run.Seats()[0].Name, Task: task, Check: check}
	reply, err := conductor.Ask(ctx, run, question.WithAdvice(prompts))
	if err != nil {
		return conductor.Outcome{}, err
	}
	doc := report.Document{Title: "Question: " + plain.Truncate(in.Question, 100)}
	doc.Section("Answer", report.Prose(reply.Answer.Text), evidence.Block(reply.Answer.Evidence))
	if err := run.AddQuestionToRun(); err != nil {
		doc.Add(report.Notice{Tone: report.Warning, Text: "The answer is not in the run's report yet: " + err.Error()})
	}
	return conductor.Outcome{
		Name:       "answered",
		Favourable: true,
		Verdict:    Verdict{About: in.About, Question: in.Question, Answer: reply.Answer, ProjectChanged: in.Changed},
		Report:     doc,
		Next:       []string{"conduct show " + in.About},
	}, nil
}

// diffOfChange returns the change that the run was about, or "". Its brief does not have it.
func diffOfChange(ctx context.Context, run *conductor.Run) (string, error) {
	const maxBytes = 128 << 10
	data, err := os.ReadFile(run.Path(runfolder.EditsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	edits, err := change.DecodeEdits(data)
	if err != nil {
		return "", fmt.Errorf("reading the change: %w", err)
	}
	diff, err := change.NewDiff(ctx, edits)
	if err != nil {
		return "", err
	}
	if len(diff.Text) > maxBytes {
		return strings.ToValidUTF8(diff.Text[:maxBytes], "") + "\n[The rest of the diff is left out. Read the files.]", nil
	}
	return diff.Text, nil
}

func check(answer *runfolder.Answer) error {
	if strings.TrimSpace(answer.Text) == "" {
		return errors.New("the answer is empty")
	}
	return nil
}
