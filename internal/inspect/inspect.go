// Package inspect lists the pending letters of a family, in the same form from every kind of store.
package inspect

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/recovery"
	"dlqwatch/internal/store"
)

const (
	// leastTimeout replaces a shorter timeout of the source, since a listing may have to sort a large table.
	leastTimeout = 30 * time.Second
	// maxLines bounds each list of an Outcome.
	maxLines = 50
)

// State is what `serve` knew, or an empty one. Nothing is written to it.
type State interface {
	ledger.Storage
	Checkpoint(config.Source, collectors.Lane) collectors.Checkpoint
	Get(section store.Section, key string) []byte
}

// Request says which letters are wanted.
type Request struct {
	Family   collectors.Family
	Filter   Filter
	Payloads bool
	// Field is read from each letter for ByField. It may be nil.
	Field *config.ExtraField
	State State
	// Take is given each letter that passes the filter, valid during the call. It returns false to end the listing.
	Take func(*Letter) bool
	// Advance is told how many more messages have been looked at.
	Advance func(messages int)
}

// Outcome says how far a listing can be relied on.
type Outcome struct {
	// Unread says what could not be read, and why. Letters may be missing.
	Unread []string
	// Notes says what else the reader should know.
	Notes []string
}

// Run goes through the family's stores. cfg holds all families, since they decide what is unassigned.
func Run(ctx context.Context, cfg *config.Config, request Request, log *slog.Logger) (Outcome, error) {
	plans, err := plansFor(cfg, request.Family)
	if err != nil {
		return Outcome{}, err
	}
	l := listing{Request: request, config: cfg}
	l.notes = recovery.NewNotes(func(key string) ([]byte, error) { return request.State.Get(recovery.Section, key), nil }, cfg)
	for _, plan := range plans {
		plan.Log, plan.Timeout = log, max(plan.Timeout, leastTimeout)
		if err := l.read(ctx, cfg.Sources[plan.Source], plan); ctx.Err() != nil {
			return l.Outcome, ctx.Err()
		} else if err != nil && !l.ended {
			note(&l.Unread, fmt.Sprintf("source %s: %v", plan.Source, err))
		}
		if l.ended {
			break
		}
	}
	if l.undated > 0 {
		note(&l.Notes, fmt.Sprintf("letters without a time were left out: %d. List them without --since and --until", l.undated))
	}
	return l.Outcome, nil
}

// plansFor returns plans in which nothing but the family is reported.
func plansFor(cfg *config.Config, family collectors.Family) ([]collectors.Plan, error) {
	alone, err := cfg.Select([]string{string(family)})
	if err != nil {
		return nil, err
	}
	if family != collectors.Unassigned && len(cfg.Family(family).DLQs) == 0 {
		return nil, fmt.Errorf("family %s has no dead letters to list: give it `dlqs` in the configuration", family)
	}
	plans, whole := alone.Plans(), cfg.Plans()
	for i := range plans {
		plan := &plans[i]
		// A stream's live messages are no letters, whichever family they are of.
		plan.Streams = whole[slices.IndexFunc(whole, func(p collectors.Plan) bool { return p.Source == plan.Source })].Streams
		if plan.Unassigned = family == collectors.Unassigned; !plan.Unassigned {
			plan.DLQs = slices.DeleteFunc(plan.DLQs, func(w collectors.DLQWatch) bool { return w.Family != family })
		}
	}
	return slices.DeleteFunc(plans, func(p collectors.Plan) bool { return len(p.DLQs) == 0 }), nil
}

type listing struct {
	Request
	Outcome
	config  *config.Config
	notes   *recovery.Notes
	ended   bool
	undated int
}

func (l *listing) offer(letter *Letter) bool {
	if letter.TimeIsOriginal {
		note(&l.Notes, "some times are those of the original events: their format does not record when they failed")
	}
	switch {
	case !l.Filter.describes(letter):
	case l.Filter.bounded() && letter.Time.IsZero():
		l.undated++
	case l.Filter.spans(letter.Time):
		return l.Take(letter)
	}
	return true
}

func note(list *[]string, text string) {
	if len(*list) < maxLines && !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}
