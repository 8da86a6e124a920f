// Package cores spreads work over every core.
package cores

import (
	"cmp"
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Map returns the results of work for 0 to count-1, in order. It gives up at the first error, or when the context ends.
func Map[T any](ctx context.Context, count int, work func(k int) (T, error)) ([]T, error) {
	results := make([]T, count)
	group, groupCtx := errgroup.WithContext(ctx)
	// Five jobs on two cores go three and then two at a time, since a last one by itself would leave a core idle.
	rounds := max(1, count/runtime.GOMAXPROCS(0))
	group.SetLimit((count + rounds - 1) / rounds)
	for k := 0; k < count && groupCtx.Err() == nil; k++ {
		group.Go(func() (err error) {
			results[k], err = work(k)
			return err
		})
	}
	return results, cmp.Or(group.Wait(), ctx.Err())
}
