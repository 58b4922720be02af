package access

import (
	"context"
	"net/netip"
	"sync"
)

// queueKey says which attempts wait behind each other.
type queueKey struct {
	// client is zero where no proxy names one, and in the queue of allClients.
	peer, client netip.Prefix
	allClients   bool
	// name is empty for every name that is not a user's.
	name string
}

// queues lets the attempts of each key be checked one at a time, in the order in which they came. The zero value is ready.
type queues struct {
	mu    sync.Mutex
	byKey map[queueKey]*queue
}

// queue exists while it has members.
type queue struct {
	in   *queues
	key  queueKey
	turn chan struct{}
	// members counts the attempts that wait or have the turn. The mutex of in guards it.
	members int
	// lastWrong lets a script that repeats an outdated password hold up nobody. The turn guards it.
	lastWrong digest
}

// await returns once the caller has the turn, which it gives up with done, or with an error if ctx ends first.
func (all *queues) await(ctx context.Context, key queueKey) (*queue, error) {
	q := all.join(key)
	select {
	case q.turn <- struct{}{}:
		return q, nil
	case <-ctx.Done():
		q.leave()
		return nil, ctx.Err()
	}
}

func (all *queues) join(key queueKey) *queue {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byKey == nil {
		all.byKey = map[queueKey]*queue{}
	}
	if all.byKey[key] == nil {
		all.byKey[key] = &queue{in: all, key: key, turn: make(chan struct{}, 1)}
	}
	all.byKey[key].members++
	return all.byKey[key]
}

func (q *queue) done() {
	<-q.turn
	q.leave()
}

func (q *queue) leave() {
	q.in.mu.Lock()
	defer q.in.mu.Unlock()
	if q.members--; q.members == 0 {
		delete(q.in.byKey, q.key)
	}
}
