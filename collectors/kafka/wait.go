package kafka

import (
	"context"
)

// signal leaves a token in a channel that holds one.
func signal(tokens chan<- struct{}) {
	select {
	case tokens <- struct{}{}:
	default:
	}
}

func drain(tokens <-chan struct{}) {
	select {
	case <-tokens:
	default:
	}
}

func await(ctx context.Context, event <-chan struct{}) {
	select {
	case <-event:
	case <-ctx.Done():
	}
}
