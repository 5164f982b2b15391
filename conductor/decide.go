package conductor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Decide journals the user's decision, for the next [Runner.Execute] to act on. If the decision does not fit the state
// of the run, Decide returns an error and changes nothing.
func (r *Runner) Decide(ctx context.Context, d runfolder.Decision) error {
	record := r.Record()
	if err := r.CheckDecision(d); err != nil {
		return err
	}
	if d.Cancel {
		return r.cancel()
	}
	newSeats, err := r.reseat(ctx, d.Seats)
	if err != nil {
		return err
	}
	events, err := r.fallbackEvents(ctx, d.Fallbacks)
	if err != nil {
		return err
	}
	events = append(events, noteEvents(record, d.Notes)...)
	if d.Reopens() {
		reopen, err := r.reopenEvent(d)
		if err != nil {
			return err
		}
		if err := r.folder.ArchiveReport(); err != nil {
			return err
		}
		events = append(events, reopen)
	}
	for _, e := range append(events, decisionEvents(record, d, newSeats)...) {
		if err := r.folder.Append(e.kind, e.key, e.data); err != nil {
			return err
		}
	}
	return r.folder.Sync()
}

// CheckDecision returns an error if a decision does not fit the state of the run, or if the run may not send anything more.
func (r *Runner) CheckDecision(d runfolder.Decision) error {
	record := r.Record()
	if err := checkDecision(record, r.protocol, d); err != nil {
		return err
	}
	if d.Cancel || record.Finished() && !d.Reopens() {
		return nil
	}
	if err := checkUserText(record, d); err != nil {
		return err
	}
	if err := r.loadCatalog(); err != nil {
		return err
	}
	_, err := r.privacy().check()
	return err
}

type event struct {
	kind, key string
	data      any
}

// checkUserText refuses notes and decisions that are marked restricted, unless the run is.
func checkUserText(record *runfolder.Record, d runfolder.Decision) error {
	texts := slices.Concat(d.Notes, lists.Map(d.Items, func(item runfolder.ItemDecision) string { return item.Text }))
	if len(texts) == 0 || record.Brief.Restricted {
		return nil
	}
	b, err := brief.Read(brief.Source{Project: record.Project, ExtraText: texts, AllowEmpty: true})
	if err == nil && b.Restricted {
		return fault.Refused("the text is marked restricted, and run %s is not", record.ID).Hint("start a new run with it; nothing was sent")
	}
	return err
}

// noteEvents leaves out a note that the run has, so that the same command can be run again after an interruption.
func noteEvents(record *runfolder.Record, notes []string) (events []event) {
	for _, text := range notes {
		if !slices.ContainsFunc(record.UserNotes, func(n runfolder.UserNote) bool { return n.Text == text }) {
			events = append(events, event{runfolder.EventUserNote, "", text})
		}
	}
	return events
}

// reopenEvent returns the event that lets a finished run go on.
func (r *Runner) reopenEvent(d runfolder.Decision) (event, error) {
	if len(d.Items) == 0 {
		return event{runfolder.EventExtend, "", d.MoreRounds}, nil
	}
	settlement, _, err := r.protocol.Settle(r.Record(), d)
	return event{runfolder.EventSettle, "", settlement}, err
}

// decisionEvents returns the events that record the rest of a decision.
func decisionEvents(record *runfolder.Record, d runfolder.Decision, newSeats []runfolder.Seat) []event {
	var events []event
	add := func(kind, key string, data any) { events = append(events, event{kind, key, data}) }
	if d.Caps != (runfolder.Caps{}) {
		add(runfolder.EventCaps, "", d.Caps.Or(record.Caps))
	}
	for _, seat := range newSeats {
		if old := record.Seat(seat.Name); old.Spec() != seat.Spec() {
			add(runfolder.EventNote, "", fmt.Sprintf("%s was reseated: %s took over from %s.", seat.Name, seat.Spec(), old.Spec()))
		}
		add(runfolder.EventSeat, "", seat)
	}
	pause := record.CurrentPause()
	failed := pause.Failed
	if len(failed) == 0 {
		// A signal, a crash or a cap stopped the run, so the pause does not list the failed calls.
		failed = record.Retryable()
	}
	again := lists.Filter(failed, func(key string) bool {
		return d.Retry || slices.Contains(runfolder.SeatNames(newSeats), record.Call(key).ID.Seat)
	})
	if len(again) > 0 {
		add(runfolder.EventRetry, "", again)
	}
	if d.Continue {
		add(runfolder.EventFewer, pause.Role, pause.Fewer)
		add(runfolder.EventNote, "", fmt.Sprintf("The user chose to go on below quorum, with %s.", plain.Count(pause.Fewer, pause.Role)))
	}
	if d.Pick != "" {
		add(runfolder.EventStep, pause.PickKey, d.Pick)
	}
	return events
}

func checkDecision(record *runfolder.Record, protocol Protocol, d runfolder.Decision) error {
	id := record.ID
	pause := record.CurrentPause()
	commands := strings.Join(lists.Map(record.ResumeOptions(), func(o runfolder.ResumeOption) string { return o.Command }), ", or ")
	changesRun := d.Continue || d.Pick != "" || d.Cancel || len(d.Seats) > 0
	switch {
	case record.Finished() && record.End.Status == runfolder.Cancelled && !d.Cancel:
		return fault.Usage("run %s was cancelled", id).Hint("start a new one")
	case d.Cancel && len(d.Notes) > 0:
		return fault.Usage("a cancelled run makes no call, so nobody would get the note").Hint("leave out --note or --cancel")
	case len(d.Items) > 0 && protocol.Settle == nil:
		return fault.Usage("a %s run has no items to decide", record.Protocol).Hint("to tell its later calls something, use --note")
	case len(d.Items) > 0 && !record.Finished():
		return fault.Usage("run %s is not finished, so no item waits for a decision yet", id).Hint("use %s", commands)
	case len(d.Items) > 0:
		_, _, err := protocol.Settle(record, d)
		return err
	case record.Finished() && len(d.Notes) > 0 && !d.Reopens():
		return fault.Usage("run %s is done, so no later call would get the note", id).
			Hint("add --more-rounds N if it can take more, or use conduct ask %s, or start a run with --from-run %[1]s", id)
	case d.MoreRounds > 0 && protocol.Extend == nil:
		return fault.Usage("a %s run cannot be given more rounds", record.Protocol).Hint("start a new one")
	case d.MoreRounds > 0 && !record.Finished():
		return fault.Usage("run %s is not finished, so it cannot be given more rounds yet", id).Hint("use %s", commands)
	case record.Finished() && record.End.Status == runfolder.Done && d.MoreRounds == 0 && changesRun:
		return fault.Usage("run %s is done", id).Hint("read it with: conduct show %s", id)
	case d.Continue && pause.Fewer == 0:
		return fault.Usage("run %s is not waiting for permission to go on with fewer answers", id).Hint("use %s", commands)
	case d.Pick != "" && !slices.Contains(pause.Picks, d.Pick):
		return fault.Usage("%q cannot be picked in run %s", d.Pick, id).Hint("use %s", commands)
	case d.MoreRounds > 0:
		return protocol.Extend(record)
	}
	return nil
}

// reseat probes the harnesses that the user named for each flag, and assigns them in turn to that flag's seats.
// It returns the new seats, and journals nothing.
func (r *Runner) reseat(ctx context.Context, specsByFlag map[string][]string) ([]runfolder.Seat, error) {
	record := r.Record()
	var newSeats []runfolder.Seat
	for _, flag := range slices.Sorted(maps.Keys(specsByFlag)) {
		specs := specsByFlag[flag]
		seats := lists.Filter(record.CurrentSeats, func(s runfolder.Seat) bool { return s.Flag == flag })
		if len(specs) > len(seats) {
			return nil, fault.Usage("run %s has %s for --%s, not %d", record.ID, plain.Count(len(seats), "seat"), flag, len(specs)).
				Hint("a resumed run keeps its seats: %s", strings.Join(runfolder.SeatNames(record.CurrentSeats), ", "))
		}
		if err := r.loadCatalog(); err != nil {
			return nil, err
		}
		candidates, err := parseCandidates(r.catalog, flag, specs)
		if err != nil {
			return nil, err
		}
		probed := probeCandidates(ctx, &record.Manifest, candidates)
		for i, seat := range seats {
			c := candidates[i%len(candidates)]
			if err := probed.checkReady(c, flag); err != nil {
				return nil, err
			}
			filled, err := probed.fill(ctx, seat, c)
			if err != nil {
				return nil, err
			}
			newSeats = append(newSeats, filled)
		}
	}
	return newSeats, nil
}

// cancel ends the run for good, unless the process that held it has just done so.
func (r *Runner) cancel() error {
	if r.Record().Finished() {
		return nil
	}
	return r.folder.Finish(runfolder.End{Status: runfolder.Cancelled, Reason: "cancelled by the user"})
}

// SetMark records what became of the run's verdict.
func (r *Runner) SetMark(mark string) error {
	switch record := r.Record(); {
	case !record.Finished():
		return fault.Usage("run %s has no verdict to mark yet", record.ID).Hint("finish it first: conduct resume %s", record.ID)
	case record.End.Status != runfolder.Done:
		return fault.Usage("run %s was cancelled, so it has no verdict to mark", record.ID).Hint(`"conduct runs" lists the others`)
	}
	return r.folder.Commit(runfolder.EventMark, "", mark)
}
