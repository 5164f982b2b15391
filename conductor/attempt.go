package conductor

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"conduct/conductor/evidence"
	"conduct/harness"
	"conduct/internal/plain"
	"conduct/internal/tree"
	"conduct/probes"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// attempt starts one process for a call, and journals what came of it.
func (r *Run) attempt(ctx context.Context, a ask, why string) error {
	r.mu.Lock()
	seat := r.seat(a.seat)
	r.mu.Unlock()
	def, err := r.definition(ctx, seat)
	if err != nil {
		return err
	}
	leave, err := r.slots.enter(ctx, r.Options.Jobs, def)
	if err != nil {
		return err
	}
	defer leave()

	attempt := Attempt{
		Step: a.step, Seat: a.seat, Round: a.round, Number: r.started(a) + 1, Why: why,
		Harness: seat.Harness, Vendor: seat.Vendor, AskedModel: seat.Model, Confinement: seat.Confinement, Started: time.Now(),
	}
	if wall := r.quotaWall(a.seat); wall != nil {
		attempt.Skipped, attempt.Finished = true, attempt.Started
		attempt.Result = harness.Result{Status: harness.Error, Failure: harness.Quota, ResetsAt: wall.ResetsAt, Message: "not asked, since its quota is used up"}
		return r.commit(EventAttempt, a.key(), attempt)
	}
	shared, err := r.SharedCopy(ctx)
	if err != nil {
		return err
	}
	policy := r.policy(shared, seat.Confinement, def)
	if a.writes {
		return r.attemptWriting(ctx, a, def, policy, shared, attempt)
	}
	if len(a.patches) == 0 {
		err = r.invoke(ctx, a, def, policy, shared, &attempt)
	} else {
		err = r.work.withThrowaway(ctx, shared, a.patches, func(patched *snapshot.Throwaway) error {
			policy.Dir = patched.Dir
			return r.invoke(ctx, a, def, policy, shared, &attempt)
		})
	}
	if err != nil {
		return err
	}
	r.checkCopy(shared, &attempt)
	return r.commit(EventAttempt, a.key(), attempt)
}

// attemptWriting works in a throwaway copy. A reask starts from the edits of the attempt before, which were paid for.
func (r *Run) attemptWriting(ctx context.Context, a ask, def *harness.Definition, policy sandbox.Policy, shared *snapshot.Copy, attempt Attempt) error {
	patches := a.patches
	if standing := r.standing(a); attempt.Why == whyReask && standing[len(standing)-1].Patch != nil {
		patches = [][]byte{standing[len(standing)-1].Patch}
	}
	return r.work.withThrowaway(ctx, shared, patches, func(throwaway *snapshot.Throwaway) (err error) {
		if err := r.invoke(ctx, a, def, throwaway.Policy(policy), shared, &attempt); err != nil {
			return err
		}
		// The answer is in hand, so an interrupt must not stop it short of the journal.
		if attempt.Patch, err = throwaway.Patch(context.WithoutCancel(ctx)); err != nil && attempt.OK() {
			attempt.fail("its edits could not be read: " + err.Error())
		}
		r.checkCopy(shared, &attempt)
		return r.commit(EventAttempt, a.key(), attempt)
	})
}

func (a *Attempt) fail(message string) {
	a.Result.Status, a.Result.Failure, a.Result.Message = harness.Error, harness.Other, message
}

// invoke runs the harness, and fills in the attempt's result.
func (r *Run) invoke(ctx context.Context, a ask, def *harness.Definition, policy sandbox.Policy, shared *snapshot.Copy, attempt *Attempt) error {
	prompt, err := r.prompt(a, def, policy.Dir, attempt.Why)
	if err != nil {
		return err
	}
	raw := fmt.Sprintf("round-%d/raw/%s.%d.", a.round, a.file, attempt.Number)
	if err := r.WriteFile(raw+"prompt.md", []byte(prompt)); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(r.work.scratch(), "call-")
	if err != nil {
		return err
	}
	defer r.work.later(func() { _ = tree.Remove(dir) })

	attempt.PromptBytes, attempt.Started = len(prompt), time.Now()
	if err := r.record(EventStart, a.key(), attempt); err != nil {
		return err
	}
	activity, quiet := r.activity(a.key())
	attempt.Result, err = def.Run(ctx, harness.Call{
		Model: attempt.AskedModel, Prompt: prompt, Schema: a.schema, Policy: policy, Dir: dir,
		Vars: []string{
			"CONDUCT_RUN=" + r.ID, "CONDUCT_PROTOCOL=" + r.Protocol, "CONDUCT_STEP=" + a.step, "CONDUCT_SEAT=" + a.seat,
			"CONDUCT_ROUND=" + strconv.Itoa(a.round), "CONDUCT_ATTEMPT=" + strconv.Itoa(attempt.Number),
		},
		Stdout: r.Path(raw + "stdout"), Stderr: r.Path(raw + "stderr"),
		Timeout: r.Options.Timeout, MaxOutput: r.Options.Limits.Output, MaxAnswer: r.Options.Limits.Answer,
		UseKeys: r.Options.UseKeys, LocalOnly: r.LocalOnly, Activity: activity,
	})
	quiet()
	if err != nil {
		return err
	}
	attempt.Finished = time.Now()
	probes.NoteCall(def, attempt.Result)
	if attempt.OK() {
		mark := func(citations []*evidence.Citation) { evidence.Mark(citations, policy.Dir, r.Project) }
		if attempt.Result.Answer, err = a.accept(attempt.Result.Answer, mark); err != nil {
			attempt.Result.Status, attempt.Result.Message = harness.InvalidOutput, plain.Brief(err.Error(), 2000)
		}
	}
	return nil
}

// checkCopy fails a call during which the copy changed, where only file modes guard it. No call can be
// told from its peers, so all that read the changed copy fail, and later ones get a new copy.
func (r *Run) checkCopy(shared *snapshot.Copy, attempt *Attempt) {
	if attempt.Confinement != sandbox.CopyOnly {
		return
	}
	changed, err := shared.Changed()
	if err != nil {
		changed = append(changed, err.Error())
	}
	if len(changed) > 0 {
		r.work.spoil(shared)
		attempt.fail("the copy was changed during the call: " + plain.Brief(strings.Join(changed, ", "), 200))
	}
}

func (r *Run) started(a ask) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.calls[a.key()]; c != nil {
		return c.started
	}
	return 0
}

// quotaWall gives the quota error that still stands in a seat's way, if its vendor said until when.
// A retry by the user lifts it.
func (r *Run) quotaWall(name string) *harness.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	seat := r.seat(name)
	var wall *Attempt
	for _, c := range r.Calls {
		for _, a := range c.standing() {
			if a.Seat == name && a.Harness == seat.Harness && a.AskedModel == seat.Model && a.Result.Failure == harness.Quota && a.Finished.After(r.retried) {
				wall = &a
			}
		}
	}
	if wall == nil || !wall.Result.ResetsAt.After(time.Now()) {
		return nil
	}
	return &wall.Result
}

// activity returns a function that journals what a call is doing, at most twice a second and the latest
// news last, and one that silences it.
func (r *Run) activity(key string) (report func(string), quiet func()) {
	news, done := make(chan string, 1), make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for {
			select {
			case text := <-news:
				// Activity is only for watching: losing it to a full disk loses nothing.
				if !r.journal.Full() {
					_ = r.record(EventActivity, key, plain.Brief(text, 120))
				}
			case <-done:
				return
			}
			select {
			case <-time.After(500 * time.Millisecond):
			case <-done:
				return
			}
		}
	})
	var mu sync.Mutex
	report = func(text string) {
		mu.Lock()
		defer mu.Unlock()
		select {
		case <-news:
		default:
		}
		news <- text
	}
	return report, func() { close(done); reporter.Wait() }
}
