package conductor

import (
	"context"
	"os"
	"slices"
	"sync"

	"conduct/harness"
	"conduct/sandbox"
)

// booth is the folder of one call, and its sandbox if that was built ahead.
type booth struct {
	dir     string
	standby *sandbox.Standby
}

// booths holds one for each seat's next call. They are built while other calls wait on their vendors.
type booths struct {
	ready    sync.Map
	building sync.Mutex
	builders sync.WaitGroup
}

// takeBooth gives the booth that waits for a seat, or else a bare one. The caller leaves it.
func (r *Run) takeBooth(seat string) (booth, error) {
	if ready, ok := r.booths.ready.LoadAndDelete(seat); ok {
		return ready.(booth), nil
	}
	return r.newBooth()
}

func (r *Run) newBooth() (booth, error) {
	dir, err := os.MkdirTemp(r.work.scratch(), "call-")
	return booth{dir: dir}, err
}

func (r *Run) leaveBooth(b booth) {
	r.work.later(func() {
		b.standby.Dismiss()
		_ = sandbox.RemoveTree(b.dir)
	})
}

// buildBooths gives every seat a booth, once the call that is starting is under way. stop is for when that has ended.
func (r *Run) buildBooths(ctx context.Context, shared *sandbox.Copy) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	r.booths.builders.Go(func() {
		giveHeadStart(ctx)
		r.booths.building.Lock()
		defer r.booths.building.Unlock()
		r.mu.Lock()
		seats := slices.Clone(r.Seated)
		r.mu.Unlock()
		for _, seat := range seats {
			if _, has := r.booths.ready.Load(seat.Name); !has && seat.Confinement == sandbox.Bubblewrap && ctx.Err() == nil {
				r.buildBooth(seat, shared)
			}
		}
	})
	return stop
}

// buildBooth passes over a failure, which the seat's call will meet and report.
func (r *Run) buildBooth(seat Seat, shared *sandbox.Copy) {
	def, err := r.catalog.Get(seat.Harness)
	if err != nil {
		return
	}
	if b, err := r.newBooth(); err == nil {
		b.standby = def.StandBy(harness.Call{Model: seat.Model, Policy: r.policy(shared, seat.Confinement, def), Dir: b.dir, LocalOnly: r.LocalOnly})
		r.booths.ready.Store(seat.Name, b)
	}
}

// leaveBooths gives up those that no call came to, while the report is written.
func (r *Run) leaveBooths() {
	r.booths.builders.Wait()
	for _, b := range r.booths.ready.Range {
		r.leaveBooth(b.(booth))
	}
	r.booths.ready.Clear()
	r.work.hurry()
}
