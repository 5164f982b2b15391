package runfolder

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"conduct/conductor/evidence"
	"conduct/conductor/journal"
	"conduct/conductor/report"
)

// WriteAnswer writes the file of a call, name.md in its round's folder: front matter, and a section for each key of the answer.
func (w *Writer) WriteAnswer(name string, attempt Attempt, answer any) error {
	r := w.Record()
	bug := ""
	if r.Brief.Bug != nil {
		bug = r.Brief.Bug.ID
	}
	doc := report.Document{
		Title: fmt.Sprintf("%s: %s, round %d", attempt.Seat, attempt.Step, attempt.Round),
		Front: []report.Field{
			{Name: "protocol_version", Value: journal.Format},
			{Name: r.Protocol + "_id", Value: r.ID},
			{Name: "bug_id", Value: bug},
			{Name: "role", Value: r.Seat(attempt.Seat).Role},
			{Name: "solver_id", Value: attempt.Seat},
			{Name: "engine", Value: attempt.Harness},
			{Name: "round", Value: attempt.Round},
			{Name: "status", Value: string(attempt.Result.Status)},
			{Name: "started_at", Value: attempt.Started.UTC().Truncate(time.Second)},
			{Name: "finished_at", Value: attempt.Finished.UTC().Truncate(time.Second)},
		},
	}
	file := fmt.Sprintf("round-%d/%s.md", attempt.Round, name)
	if attempt.OK() {
		eachKey(reflect.ValueOf(answer), func(key string, value reflect.Value) {
			doc.Section(heading(key), blocksOf(value)...)
		})
		w.keepForPage(file, attempt, doc.Blocks)
	} else {
		doc.Add(report.Notice{Tone: report.Bad, Text: attempt.FailureText()})
		doc.Add(report.Prose("What the CLI printed is in `raw/`, beside this file."))
	}
	return w.WriteDocument(file, doc)
}

// heading turns a JSON key into a heading: "spec_impact" into "Spec impact".
func heading(key string) string {
	return strings.ToUpper(key[:1]) + strings.ReplaceAll(key[1:], "_", " ")
}

func eachKey(object reflect.Value, visit func(key string, value reflect.Value)) {
	for _, field := range reflect.VisibleFields(object.Type()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" && field.IsExported() {
			visit(key, object.FieldByIndex(field.Index))
		}
	}
}

func blocksOf(value reflect.Value) []report.Block {
	switch v := value.Interface().(type) {
	case []evidence.Citation:
		return []report.Block{evidence.Block(v)}
	case []string:
		return []report.Block{report.List(v)}
	}
	var blocks []report.Block
	switch value.Kind() {
	case reflect.Slice:
		for i := range value.Len() {
			blocks = append(blocks, report.Subheading(fmt.Sprint(i+1)))
			blocks = append(blocks, blocksOf(value.Index(i))...)
		}
	case reflect.Struct:
		eachKey(value, func(key string, field reflect.Value) {
			switch {
			case field.Kind() != reflect.Slice && field.Kind() != reflect.Struct:
				blocks = append(blocks, report.Prose(fmt.Sprintf("**%s:** %v", heading(key), field)))
			case field.Kind() == reflect.Struct || field.Len() > 0:
				blocks = append(blocks, report.Prose("**"+heading(key)+":**"))
				blocks = append(blocks, blocksOf(field)...)
			}
		})
	default:
		blocks = append(blocks, report.Prose(fmt.Sprint(value)))
	}
	return blocks
}
