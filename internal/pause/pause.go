// Package pause lets time pass for as long as a context lasts.
package pause

import (
	"context"
	"time"
)

// For waits, and reports false if the context ended first.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
