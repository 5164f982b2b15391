// Package prompt builds prompts from templates, and keeps the text of a user, a project or a model from being read as
// instructions.
//
// A call's prompt has three parts: [Shared], the protocol's task, and [AnswerForm]. The shared part comes first, so
// that vendors can cache it. A protocol renders its tasks with its own [Templates].
package prompt

import (
	"embed"
	"encoding/json"
	"path"

	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

//go:embed prompts/*.md
var files embed.FS

var templates = NewTemplates(files)

// AttachmentPath returns the path, inside the copy, of an attachment that seats get as a file.
func AttachmentPath(a brief.Attachment) string { return path.Join(snapshot.BriefDir, a.Name) }

// Shared returns the start of every prompt of a run: the project's conventions and history, the problem and its attachments.
func Shared(record *runfolder.Record) (string, error) {
	attachments, err := record.Attachments()
	if err != nil {
		return "", err
	}
	type material struct {
		Name, Text, Path string
		Image            bool
	}
	data := struct {
		runfolder.CopyRecord
		Problem  string
		Material []material
	}{CopyRecord: record.Copy, Problem: record.Brief.Text}
	for i, asFile := range runfolder.PassedAsFile(attachments) {
		a := attachments[i]
		m := material{Name: a.Kind + " " + a.Name, Image: a.Image}
		if asFile {
			m.Path = AttachmentPath(a)
		} else {
			m.Text = string(a.Data)
		}
		data.Material = append(data.Material, m)
	}
	return templates.Render("brief", data), nil
}

// UserNotes returns the part of a prompt with what the user has added at resume. It follows [Shared], which stays the same.
func UserNotes(notes []runfolder.UserNote) []string {
	if len(notes) == 0 {
		return nil
	}
	return []string{templates.Render("notes", notes)}
}

// AnswerForm returns the end of a prompt. lang is the language to answer in, or "" for that of the problem.
// rejected says what was wrong with the previous answer, or is "".
func AnswerForm(schema json.RawMessage, lang, rejected string) string {
	return templates.Render("answer", struct{ Schema, Lang, Rejected string }{string(schema), plain.Line(lang), rejected})
}
