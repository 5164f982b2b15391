// Package tree works on whole trees of files.
package tree

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// InParallel calls do for 0 to n-1, each worker with a buffer of its own. A worker takes long runs of
// neighbours, since two that create files in one folder would wait on its lock.
func InParallel(ctx context.Context, n int, do func(i int, buffer *[]byte) error) error {
	workers := min(runtime.GOMAXPROCS(0), 8)
	run := min(max(n/(4*workers), 1), 256)
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range workers {
		group.Go(func() error {
			var buffer []byte
			for ctx.Err() == nil {
				end := int(next.Add(int64(run)))
				for i := end - run; i < min(end, n); i++ {
					if err := do(i, &buffer); err != nil {
						return err
					}
				}
				if end >= n {
					return nil
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
