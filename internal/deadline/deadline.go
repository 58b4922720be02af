// Package deadline spends the time that a context has left.
package deadline

import (
	"context"
	"time"
)

// Share returns a context that ends when a share of the time that ctx has left has passed.
// Where ctx has no deadline, neither has the result.
func Share(ctx context.Context, share float64) (context.Context, context.CancelFunc) {
	if end, bounded := ctx.Deadline(); bounded {
		return context.WithTimeout(ctx, time.Duration(share*float64(time.Until(end))))
	}
	return context.WithCancel(ctx)
}

// Pause waits for a length of time or until ctx ends, and reports whether ctx is still alive.
func Pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
