// Package tree works on whole trees of files.
package tree

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// InParallel calls do for 0 to n-1, and gives each worker a buffer of its own. A worker takes consecutive indexes in
// large batches, because two workers that create files in one folder would wait for its lock.
func InParallel(ctx context.Context, n int, do func(i int, buffer *[]byte) error) error {
	workers := min(runtime.GOMAXPROCS(0), 8)
	batch := min(max(n/(4*workers), 1), 256)
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range workers {
		group.Go(func() error {
			var buffer []byte
			for ctx.Err() == nil {
				end := int(next.Add(int64(batch)))
				for i := end - batch; i < min(end, n); i++ {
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
