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
	group.SetLimit(runtime.GOMAXPROCS(0))
	for k := 0; k < count && groupCtx.Err() == nil; k++ {
		group.Go(func() (err error) {
			results[k], err = work(k)
			return err
		})
	}
	return results, cmp.Or(group.Wait(), ctx.Err())
}
