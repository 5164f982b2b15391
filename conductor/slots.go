package conductor

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"conduct/harness"
)

// slots holds calls back to the run's --jobs, and to each harness's own limit.
type slots struct {
	mu     sync.Mutex
	byName map[string]*semaphore.Weighted
}

// enter waits for the harness's slot and then the run's, so that a call held up by its own harness
// keeps no other from starting.
func (s *slots) enter(ctx context.Context, jobs int, def *harness.Definition) (leave func(), err error) {
	own, err := s.take(ctx, "harness "+def.Name, def.MaxParallel)
	if err != nil {
		return nil, err
	}
	shared, err := s.take(ctx, "run", jobs)
	if err != nil {
		own()
		return nil, err
	}
	return func() { shared(); own() }, nil
}

func (s *slots) take(ctx context.Context, name string, limit int) (release func(), err error) {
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
