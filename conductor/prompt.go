package conductor

import (
	"embed"
	"path"
	"strings"

	"conduct/harness"
	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = NewPrompts(promptFiles)

// prompt puts a call's prompt together. What every call of the run shares comes first, where vendors cache it.
func (r *Run) prompt(a ask, def *harness.Definition, dir, why string) (string, error) {
	shared, err := r.shared()
	if err != nil {
		return "", err
	}
	parts := []string{shared, a.task}
	if def.NoTools {
		parts = append(parts, prompts.Render("files", pastedFiles(dir, r.suspects(), a.task, r.Brief.Text)))
	}
	form := struct{ Schema, Lang, Rejected string }{Schema: string(a.schema.JSON()), Lang: plain.Line(r.Options.Lang)}
	for _, earlier := range r.standing(a) {
		if why != "" && earlier.Result.Status == harness.InvalidOutput {
			form.Rejected = earlier.Result.Message
		}
	}
	return strings.Join(append(parts, prompts.Render("answer", form)), "\n"), nil
}

func (r *Run) suspects() string {
	if r.Brief.Bug == nil {
		return ""
	}
	return strings.Join(r.Brief.Bug.AffectedCode, "\n")
}

func (r *Run) sharedPrompt() (string, error) {
	attachments, err := r.Attachments()
	type material struct{ Name, Text, Path string }
	data := struct {
		CopyRecord
		Problem  string
		Material []material
	}{CopyRecord: r.Copy, Problem: r.Brief.Text}
	for i, asFile := range filed(attachments) {
		a := attachments[i]
		m := material{Name: a.Kind + " " + a.Name, Text: string(a.Data)}
		if asFile {
			m.Text, m.Path = "", path.Join(snapshot.BriefDir, a.Name)
		}
		data.Material = append(data.Material, m)
	}
	return prompts.Render("brief", data), err
}
