package conductor

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"conduct/conductor/evidence"
	"conduct/conductor/journal"
	"conduct/conductor/report"
)

// writeAnswer gives a call its file in the run folder: front matter, and a section for each key of the answer.
func (r *Run) writeAnswer(a ask, attempt Attempt, answer any) error {
	bug := ""
	if r.Brief.Bug != nil {
		bug = r.Brief.Bug.ID
	}
	doc := report.Document{
		Title: fmt.Sprintf("%s: %s, round %d", a.seat, a.step, a.round),
		Front: []report.Field{
			{Name: "protocol_version", Value: journal.Format},
			{Name: r.Protocol + "_id", Value: r.ID},
			{Name: "bug_id", Value: bug},
			{Name: "role", Value: r.Seats[seatIndex(r.Seats, a.seat)].Role},
			{Name: "solver_id", Value: a.seat},
			{Name: "engine", Value: attempt.Harness},
			{Name: "round", Value: a.round},
			{Name: "status", Value: string(attempt.Result.Status)},
			{Name: "started_at", Value: attempt.Started.UTC().Truncate(time.Second)},
			{Name: "finished_at", Value: attempt.Finished.UTC().Truncate(time.Second)},
		},
	}
	if attempt.OK() {
		eachKey(reflect.ValueOf(answer), func(key string, value reflect.Value) {
			doc.Section(Title(key), blocksOf(value)...)
		})
	} else {
		doc.Add(report.Notice{Tone: report.Bad, Text: attempt.Trouble()}, report.Prose("What the CLI printed is in `raw/`, beside this file."))
	}
	return r.WriteDocument(fmt.Sprintf("round-%d/%s.md", a.round, a.file), doc)
}

// Title turns a JSON key into a heading: "spec_impact" into "Spec impact".
func Title(key string) string {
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
			blocks = append(append(blocks, report.Subheading(fmt.Sprint(i+1))), blocksOf(value.Index(i))...)
		}
	case reflect.Struct:
		eachKey(value, func(key string, field reflect.Value) {
			switch {
			case field.Kind() != reflect.Slice && field.Kind() != reflect.Struct:
				blocks = append(blocks, report.Prose(fmt.Sprintf("**%s:** %v", Title(key), field)))
			case field.Kind() == reflect.Struct || field.Len() > 0:
				blocks = append(append(blocks, report.Prose("**"+Title(key)+":**")), blocksOf(field)...)
			}
		})
	default:
		blocks = append(blocks, report.Prose(fmt.Sprint(value)))
	}
	return blocks
}
