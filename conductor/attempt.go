package conductor

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"conduct/conductor/evidence"
	"conduct/conductor/journal"
	"conduct/conductor/prompt"
	"conduct/conductor/runfolder"
	"conduct/harness"
	"conduct/internal/plain"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

const earlierEditsNotice = "An earlier attempt at this task gave no usable answer. Any edits that it made are already in the files, " +
	"and may be unfinished. Check them, and continue from there.\n"

// attempt makes one attempt at a call, and journals its result.
func (c *caller) attempt(ctx context.Context, spec callSpec, why runfolder.Cause) error {
	record := c.folder.Record()
	seat := record.Seat(spec.Seat)
	def, err := c.definition(ctx, record, seat)
	if err != nil {
		return err
	}
	releaseSlot, err := c.slots.Acquire(ctx, c.options.Jobs, def)
	if err != nil {
		return err
	}
	defer releaseSlot()

	// The wait for a slot may have been long.
	record = c.folder.Record()
	if record.Seat(spec.Seat).Spec() != seat.Spec() {
		return nil // A fallback has taken the seat, so the caller starts again with that.
	}
	a := &openAttempt{caller: c, spec: spec, def: def, record: record, Attempt: runfolder.Attempt{
		Step:        spec.Step,
		Seat:        spec.Seat,
		Round:       spec.Round,
		Number:      record.Call(spec.Key()).Started + 1,
		Why:         why,
		Harness:     seat.Harness,
		Vendor:      seat.Vendor,
		AskedModel:  seat.Model,
		Effort:      seat.Effort,
		Confinement: seat.Confinement,
		Basis:       spec.basis,
		Free:        isFree(record, spec.CallID),
	}}
	if c.outOfQuota(record, spec.Seat) {
		return a.skip()
	}
	if a.shared, err = c.copy.get(ctx); err != nil {
		return err
	}
	return a.run(ctx)
}

// openAttempt is an attempt that has not been journalled as finished yet.
type openAttempt struct {
	runfolder.Attempt
	caller *caller
	spec   callSpec
	def    *harness.Definition
	// record is the state of the run just before the attempt.
	record *runfolder.Record
	shared *snapshot.Copy
	// hasThrowaway is set once the throwaway copy is made, and hasEarlierEdits if it holds the edits of an earlier attempt.
	hasThrowaway, hasEarlierEdits bool
	// patches are those that the seat's copy started with. editable is that copy, if the seat may write there.
	patches  [][]byte
	editable *snapshot.Throwaway
}

func (a *openAttempt) commit() error {
	return a.caller.folder.Commit(runfolder.EventAttempt, a.spec.Key(), a.Attempt)
}

func (a *openAttempt) fail(message string) {
	a.Result.Status = harness.Error
	a.Result.Failure = harness.Other
	a.Result.Message = message
}

// skip journals a quota error without starting the harness.
func (a *openAttempt) skip() error {
	a.Skipped = true
	a.Started = time.Now()
	a.Finished = a.Started
	a.Result = runfolder.AttemptResult{
		Status:   harness.Error,
		Failure:  harness.Quota,
		ResetsAt: a.record.QuotaResetsAt(a.Seat),
		Message:  "not asked, since its quota is used up",
	}
	return a.commit()
}

// run runs the harness in the shared copy, or in a throwaway copy if the call writes or needs patches.
func (a *openAttempt) run(ctx context.Context) error {
	policy := a.caller.copy.privacy.policy(a.shared, a.Confinement, a.def)
	if !a.spec.writes && len(a.spec.patches) == 0 {
		return a.runReading(ctx, a.shared.WithDependencies(policy))
	}
	// Edits have been paid for, so each attempt continues from those of the one before, however that one ended.
	if edits := a.record.Call(a.spec.Key()).Edits; edits != nil {
		a.hasEarlierEdits = true
		err := a.runInThrowaway(ctx, policy, [][]byte{edits})
		if a.hasThrowaway || ctx.Err() != nil || journal.DiskFull(err) {
			return err
		}
		// The edits may not fit a copy that was made again. They stay in the journal.
		a.hasEarlierEdits = false
		note := fmt.Sprintf("%s started %s again without its earlier edits: %s", a.Seat, a.spec.stepTitle(), plain.Truncate(err.Error(), 200))
		if err := a.caller.folder.Append(runfolder.EventNote, "", note); err != nil {
			return err
		}
	}
	return a.runInThrowaway(ctx, policy, a.spec.patches)
}

func (a *openAttempt) runInThrowaway(ctx context.Context, policy sandbox.Policy, patches [][]byte) error {
	options := snapshot.ThrowawayOptions{Patches: patches, Level: a.Confinement, OwnCaches: a.spec.ownCaches}
	if a.spec.writes {
		options.KeptBuilds = keptBuilds(ctx, a.caller.copy.work, a.caller.copy.privacy, a.shared)
	}
	return a.caller.copy.work.WithThrowaway(ctx, a.shared, options, func(throwaway *snapshot.Throwaway) error {
		a.hasThrowaway = true
		a.patches = patches
		if a.spec.writes {
			a.editable = throwaway
			return a.runWriting(ctx, throwaway, policy)
		}
		return a.runReading(ctx, throwaway.ReadPolicy(policy))
	})
}

func (a *openAttempt) runReading(ctx context.Context, policy sandbox.Policy) error {
	if err := a.invoke(ctx, policy); err != nil {
		return err
	}
	a.checkSharedCopy()
	return a.commit()
}

func (a *openAttempt) runWriting(ctx context.Context, throwaway *snapshot.Throwaway, policy sandbox.Policy) (err error) {
	if err := a.invoke(ctx, throwaway.Policy(policy)); err != nil {
		a.saveCutOffEdits(ctx, throwaway)
		return err
	}
	// The answer has been paid for, so an interrupt must not keep it from reaching the journal.
	a.Patch, err = throwaway.Patch(context.WithoutCancel(ctx))
	if err != nil && a.OK() {
		a.fail("its edits could not be read: " + err.Error())
	}
	a.checkSharedCopy()
	return a.commit()
}

// saveCutOffEdits journals the edits of an attempt that was interrupted. If that fails, the next attempt makes them again.
func (a *openAttempt) saveCutOffEdits(ctx context.Context, throwaway *snapshot.Throwaway) {
	if a.Started.IsZero() || a.caller.folder.DiskFull() {
		return
	}
	if patch, err := throwaway.Patch(context.WithoutCancel(ctx)); err == nil && len(patch) > 0 {
		_ = a.caller.folder.Commit(runfolder.EventEdits, a.spec.Key(), patch)
	}
}

// createRawFiles writes the prompt to the run folder, and makes the files for the harness's output.
func (a *openAttempt) createRawFiles(prefix, text string) error {
	if err := a.caller.folder.WriteFile(prefix+"prompt.md", []byte(text)); err != nil {
		return err
	}
	outputs := []string{"stdout", "stderr"}
	if a.def.Answer == "file" {
		outputs = append(outputs, "stdout"+harness.OutboxSuffix)
	}
	for _, name := range outputs {
		if err := a.caller.folder.CreateOutput(prefix + name); err != nil {
			return err
		}
	}
	return nil
}

// invoke journals the start of the attempt, runs the harness, and sets the attempt's result.
func (a *openAttempt) invoke(ctx context.Context, policy sandbox.Policy) error {
	c := a.caller
	toolCtx, stopTool := context.WithCancel(ctx)
	defer stopTool()
	session, err := a.openTool(toolCtx)
	if err != nil {
		return err
	}
	defer session.Close()
	text, err := a.prompt(policy, session.Tool)
	if err != nil {
		return err
	}
	images, err := c.images()
	if err != nil {
		return err
	}
	rawPrefix := fmt.Sprintf("round-%d/raw/%s.%d.", a.Round, a.spec.file, a.Number)
	if err := a.createRawFiles(rawPrefix, text); err != nil {
		return err
	}
	dir, removeDir, err := c.copy.work.TempDir("call-")
	if err != nil {
		return err
	}
	defer removeDir()

	a.PromptBytes = len(text)
	a.Started = time.Now()
	if err := c.folder.Append(runfolder.EventStart, a.spec.Key(), a.Attempt); err != nil {
		return err
	}
	activity := c.folder.StartActivityLog(a.spec.Key())
	session.Serve(toolCtx, a.timeout(), activity.Report)
	result, err := c.invoke(ctx, a.def, harness.Call{
		Model:     a.AskedModel,
		Effort:    a.Effort,
		Images:    images,
		Prompt:    text,
		Schema:    a.spec.schema,
		Vars:      a.variables(),
		Tool:      session.Tool,
		Policy:    session.Allow(policy),
		Dir:       dir,
		Stdout:    a.record.Path(rawPrefix + "stdout"),
		Stderr:    a.record.Path(rawPrefix + "stderr"),
		Timeout:   a.timeout(),
		MaxOutput: c.options.MaxOutput,
		MaxAnswer: c.options.MaxAnswer,
		UseKeys:   a.record.Options.UseKeys,
		LocalOnly: a.record.LocalOnly,
		Activity:  activity.Report,
	})
	stopTool()
	session.Close()
	activity.Stop()
	if err != nil {
		return err
	}
	a.Finished = time.Now()
	a.Result = runfolder.AttemptResult(result)
	if a.OK() {
		a.checkAnswer(policy.Dir, text)
	}
	return nil
}

func (a *openAttempt) variables() []string {
	return []string{
		"CONDUCT_RUN=" + a.record.ID,
		"CONDUCT_PROTOCOL=" + a.record.Protocol,
		"CONDUCT_STEP=" + a.Step,
		"CONDUCT_SEAT=" + a.Seat,
		"CONDUCT_ROUND=" + strconv.Itoa(a.Round),
		"CONDUCT_ATTEMPT=" + strconv.Itoa(a.Number),
	}
}

// prompt builds the prompt for a seat that works under policy, and has the tool.
func (a *openAttempt) prompt(policy sandbox.Policy, given harness.Tool) (string, error) {
	shared, err := a.caller.sharedPrompt()
	if err != nil {
		return "", err
	}
	notes := prompt.UserNotes(a.record.UserNotes)
	parts := slices.Concat([]string{shared}, notes, []string{a.spec.task}, a.describeTool(policy, given))
	if a.hasEarlierEdits {
		parts = append(parts, earlierEditsNotice)
	}
	if a.def.NoTools {
		texts := append(notes, a.spec.task, a.record.Brief.Text)
		if bug := a.record.Brief.Bug; bug != nil {
			texts = append(texts, bug.AffectedCode...)
		}
		parts = append(parts, prompt.PastedFiles(policy.Dir, texts...))
	}
	var rejected string
	for _, earlier := range a.record.Call(a.spec.Key()).CurrentAttempts() {
		if earlier.Result.Status == harness.InvalidOutput {
			rejected = earlier.Result.Message
		}
	}
	parts = append(parts, prompt.AnswerForm(a.spec.schema.JSON(), a.record.Options.Lang, rejected))
	return strings.Join(parts, "\n"), nil
}

// checkAnswer marks the answer's citations against the files in dir and the commands that the seat has seen, and runs the
// question's own check.
func (a *openAttempt) checkAnswer(dir, promptText string) {
	sources := evidence.Sources{
		Dir: dir, OtherNames: []string{a.record.Project}, Dependency: a.shared.ReadDependency, Commands: a.citableCommands(promptText),
	}
	var err error
	a.Result.Answer, err = a.spec.accept(a.Result.Answer, sources.Mark)
	if err != nil {
		a.Result.Status = harness.InvalidOutput
		a.Result.Message = plain.Truncate(err.Error(), 2000)
	}
}

// checkSharedCopy fails the attempt if the shared copy has changed. That can only happen at level copy, where nothing but
// file modes protects it. It is not known which call made the change, so every call that used that copy fails, and later
// calls get a new one.
func (a *openAttempt) checkSharedCopy() {
	if a.Confinement != sandbox.CopyOnly {
		return
	}
	changed, err := a.shared.Changed()
	if err != nil {
		changed = append(changed, err.Error())
	}
	if len(changed) > 0 {
		a.caller.copy.discard(a.shared)
		a.fail("the copy was changed during the call: " + plain.Truncate(strings.Join(changed, ", "), 200))
	}
}
