// Package collectors defines what a source is asked to watch and what it yields.
// The sources themselves are in the packages beneath it.
package collectors

import "context"

// Source is one cluster or database. Opening one does no I/O: it connects when first read,
// and again for as long as it takes.
type Source interface {
	// Collectors returns one collector for each lane that the plan has work for.
	Collectors() map[Lane]Collector
	// Close is called once, after the last call to any of its collectors has returned.
	Close()
}

// Lane is a part of a source's work that runs on its own clock, so that it delays no other.
type Lane string

// The lanes, and the parts of a Reading that each fills in beside Problems.
const (
	LetterLane  Lane = "letters" // DLQs
	LagLane     Lane = "lag"     // Consumers
	TrafficLane Lane = "traffic" // Traffic and Backlogs
	SignalLane  Lane = "signals" // Levels
	// DoneWhenLane gives its answers to the plan's Recovery.
	DoneWhenLane Lane = "done_when"
	// StoreLane looks for stores to adopt, which it keeps in its checkpoint. Package adopt adds it to a source.
	StoreLane Lane = "stores"
)

// Collector reads one lane of one source. Calls to one collector never overlap.
type Collector interface {
	// Collect reads once, and returns by the deadline of ctx.
	//
	// from is the checkpoint that the last call returned or, at first, the stored one, which may be empty.
	// Collect must not change it. The reading's counts cover exactly the way from there to next,
	// and the caller commits both together. That holds beside an error too, so a failed call
	// returns from itself, or what it had counted with the checkpoint to match.
	//
	// An error means that the source as a whole could not be read, and names the cause without a secret.
	// Trouble with one resource is a Problem in the reading.
	Collect(ctx context.Context, from Checkpoint) (reading Reading, next Checkpoint, err error)
}

// Watcher is a collector that can notice a change between polls.
type Watcher interface {
	Collector
	// Wait returns when Collect has something new to report, a failure included, or when ctx ends.
	// It never returns at once twice for the same cause.
	Wait(ctx context.Context)
}

// Replanner is a letter lane whose DLQs can change while it runs, so that the other stores are read without a break.
type Replanner interface {
	Collector
	// Replan is called between two calls of Collect and Wait, with a plan that differs from the last only in its DLQs.
	// When it returns, the collector has stopped using the books of the stores that have changed. The next Collect opens
	// those that the plan still covers.
	Replan(plan Plan, changed func(store string) bool)
}

// Checkpoint is what a collector needs after a restart, in entries that it names and encodes itself.
// Only entries whose bytes changed are written, so what changes often is kept apart from what is large.
// An entry is never changed in place. The encodings are part of the state format.
type Checkpoint map[string][]byte
