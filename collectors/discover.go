package collectors

import (
	"context"
	"errors"
	"time"

	"dlqwatch/internal/message"
)

// Discoverer is a Source that can tell what it holds, whatever its plan. Discovering only looks.
// Each request has the plan's timeout. Calls must not overlap, but may run beside the source's collectors.
type Discoverer interface {
	// List gives the stores that the login can see, without the server's own and without their consumers.
	// It is cheap enough for every poll. An error is of the source as a whole, unless it is ErrMayNotList or ErrHarmful.
	List(ctx context.Context) (Estate, error)
	// Discover is List with the consumers.
	Discover(ctx context.Context) (Estate, error)
	// Sample reads some messages of a store that was just listed, the newest where that is cheap.
	Sample(ctx context.Context, wanted Sample) ([]*message.Message, error)
}

// AsDiscoverer fails for a kind of source that has no stores.
func AsDiscoverer(source Source) (Discoverer, error) {
	if discoverer, able := source.(Discoverer); able {
		return discoverer, nil
	}
	return nil, errors.New("this kind of source cannot list its stores")
}

// ErrMayNotList is wrapped by the error of a listing that the server has refused.
var ErrMayNotList = errors.New("the stores cannot be listed")

// BatchSampler is a Discoverer that can sample many whole stores with the requests that one takes.
type BatchSampler interface {
	// SampleAll has an outcome for each of the stores.
	SampleAll(ctx context.Context, stores []string, count int) map[string]Sampled
}

// Sampled is the outcome of sampling one store. There may be messages beside an error.
type Sampled struct {
	Messages []*message.Message
	Err      error
}

// Estate is what one source holds.
type Estate struct {
	Stores []FoundStore
	// Offline names the stores that exist, but of which nothing could be learned.
	Offline []string
	// Gaps says what could not be listed, and what to do about it.
	Gaps []string
}

// FoundStore is a topic, stream or table.
type FoundStore struct {
	Name string // as a configuration gives it
	// OtherNames has the further names by which an entry can mean the store.
	OtherNames []string
	Consumers  []string
	Details    Details // may be nil

	// ID stays the same when the store is renamed. It is 0 where none can be.
	ID uint64
	// Created is by this machine's clock, and zero where the server does not tell it.
	Created time.Time
	// Derived marks a view or a mirror. It shows what another store holds, so its letters may be older than itself.
	Derived bool
}

// Sample asks for at most Count messages.
type Sample struct {
	Store string
	Count int
	// Part is the part of the store to read, in the kind's own terms. Empty means all of it.
	Part string
}

// Details is what only a store's kind of source understands of it.
type Details interface {
	// Names returns the names in it that a proposed configuration may have to hold.
	Names() []string
}
