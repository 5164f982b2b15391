package wait

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"conduct/harness"
)

// Slots limits how many calls run at once: in the whole run (--jobs), and for each harness.
type Slots struct {
	mu     sync.Mutex
	byName map[string]*semaphore.Weighted
}

// Acquire waits first for the harness's slot and then for the run's, so that a call which waits for its own harness
// does not block calls of other harnesses.
func (s *Slots) Acquire(ctx context.Context, jobs int, def *harness.Definition) (release func(), err error) {
	releaseHarness, err := s.acquireNamed(ctx, "harness "+def.Name, def.MaxParallel)
	if err != nil {
		return nil, err
	}
	releaseRun, err := s.acquireNamed(ctx, "run", jobs)
	if err != nil {
		releaseHarness()
		return nil, err
	}
	return func() {
		releaseRun()
		releaseHarness()
	}, nil
}

func (s *Slots) acquireNamed(ctx context.Context, name string, limit int) (release func(), err error) {
	if limit <= 0 {
		return func() {}, ctx.Err()
	}
	s.mu.Lock()
	if s.byName == nil {
		s.byName = map[string]*semaphore.Weighted{}
	}
	if s.byName[name] == nil {
		s.byName[name] = semaphore.NewWeighted(int64(limit))
	}
	slot := s.byName[name]
	s.mu.Unlock()
	return func() { slot.Release(1) }, slot.Acquire(ctx, 1)
}
