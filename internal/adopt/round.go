package adopt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/discovery"
	"dlqwatch/internal/config"
	"dlqwatch/internal/message"
)

const (
	// enoughSamples is how many letters it takes for a proposal to be final.
	enoughSamples = 5
	// batchSize is how many stores are sampled together, where the source can do that.
	batchSize = 100
	// roundTime is when a Collect hands over what it has adopted so far, so that those stores need not wait for the rest.
	roundTime    = time.Second
	maxNameBytes = 255
)

// round is one Collect.
type round struct {
	*Finder
	requests
	reading collectors.Reading
	// changed means that the state has to be encoded again.
	changed bool
}

// wanted is a store that is to be proposed, for the first time or again.
type wanted struct {
	collectors.FoundStore
	record Record
}

func (r *round) flag(kind collectors.ProblemKind, detail string) {
	r.reading.Problems = append(r.reading.Problems, collectors.Problem{
		Family: r.adopter.Family, Resource: collectors.SourceResource(r.adopter.Source.Name), Kind: kind, Detail: detail,
	})
}

func (r *round) keep(record Record) {
	if !reflect.DeepEqual(r.state.records[record.Store], record) {
		r.state.records[record.Store], r.changed = record, true
	}
}

// dropUnwanted drops the records of the stores that are now claimed or excluded, and of those whose families have ended.
func (r *round) dropUnwanted() {
	maps.DeleteFunc(r.state.records, func(store string, record Record) bool {
		drop := (record.Gone && (r.forget[store] || !r.runsHere)) || !r.verdicts.keeps(record)
		r.changed = r.changed || drop
		return drop
	})
}

// adopt brings the state in line with the listing.
func (r *round) adopt(ctx context.Context) {
	queue := r.compare()
	queue = r.withinLimit(queue)
	began, size := time.Now(), 1
	if _, batches := r.source.(collectors.BatchSampler); batches {
		size = batchSize
	}
	for len(queue) > 0 && time.Since(began) < roundTime && ctx.Err() == nil {
		batch := queue[:min(len(queue), size)]
		r.proposeAll(ctx, batch)
		queue = queue[len(batch):]
	}
	for _, left := range queue {
		if r.resample[left.Name] {
			r.putBack(left.Name)
		}
	}
	r.reading.CatchingUp = len(queue) > 0
	r.flagFailures()
	r.noteKnown()
}

// compare notes which adopted stores are gone, and returns those to propose. New stores come first, since their letters are yet to page.
func (r *round) compare() (queue []wanted) {
	present := make(map[string]bool, len(r.state.records))
	for _, name := range r.listed.Offline {
		present[name] = true
	}
	for _, found := range r.listed.Stores {
		record, adopted := r.state.records[found.Name]
		switch {
		case adopted:
			present[found.Name], record.Gone = true, false
			if r.runsHere && (record.Proposal == "" || record.Provisional && r.resample[found.Name]) && r.verdicts.failures[found.Name] == nil {
				queue = append(queue, wanted{found, record})
			}
		case r.verdicts.takes(found) && r.verdicts.failures[found.Name] == nil:
			record.Candidate, record.New = config.CandidateOf(r.adopter.Source.Kind, found), r.state.isNew(found.Name)
			queue = append(queue, wanted{found, record})
		}
	}
	for store, record := range r.state.records {
		if record.Gone == present[store] {
			record.Gone = !present[store]
			r.keep(record)
		}
	}
	r.verdicts.trim(len(r.listed.Stores))
	rank := map[bool]int{true: 0, false: 1}
	slices.SortFunc(queue, func(a, b wanted) int {
		return cmp.Or(cmp.Compare(rank[a.record.New], rank[b.record.New]), cmp.Compare(a.Name, b.Name))
	})
	return queue
}

// withinLimit takes out of the queue the stores for which there is no room.
func (r *round) withinLimit(queue []wanted) []wanted {
	room := r.adopter.Limit - len(r.state.records)
	var left []string
	queue = slices.DeleteFunc(queue, func(w wanted) bool {
		if _, adopted := r.state.records[w.Name]; adopted {
			return false
		}
		if room--; room < 0 {
			left = append(left, w.Name)
		}
		return room < 0
	})
	if len(left) > 0 {
		r.flag(collectors.OverLimit, fmt.Sprintf("DLQs are left unwatched past the limit of %d adopted families: %d, such as %s. "+
			"Raise `limits.adopted_families`, or `exclude` some", r.adopter.Limit, len(left), message.Clean(left[0], maxNameBytes)))
	}
	return queue
}

func (r *round) proposeAll(ctx context.Context, batch []wanted) {
	var sampler discovery.Sampler = r.source
	if source, batches := r.source.(collectors.BatchSampler); batches && r.runsHere {
		names := make([]string, len(batch))
		for i := range batch {
			names[i] = batch[i].Name
		}
		sampler = sampled(source.SampleAll(ctx, names, discovery.SampleSize))
	}
	for _, w := range batch {
		if !r.runsHere {
			r.keep(w.record)
		} else if err := r.propose(ctx, sampler, w); err != nil && w.record.Proposal == "" {
			r.verdicts.failures[w.Name] = err
		}
	}
}

// propose adopts a store even if it cannot be sampled: its family then says what is wrong, and pages for that.
func (r *round) propose(ctx context.Context, sampler discovery.Sampler, w wanted) error {
	proposal, err := r.adopter.Source.Kind.NewSurvey(func(string) {}).Adopt(ctx, sampler, w.FoundStore)
	record := w.record
	if err != nil || (record.Proposal != "" && proposal.Samples <= record.Samples) {
		return err
	}
	record.Proposal, record.Samples, record.Provisional = proposal.Text, proposal.Samples, proposal.Samples < enoughSamples
	if err := r.adopter.Check(record.Adoption); err != nil {
		return err
	}
	r.keep(record)
	return nil
}

// sampled answers from a batch that has been read.
type sampled map[string]collectors.Sampled

func (s sampled) Sample(_ context.Context, wanted collectors.Sample) ([]*message.Message, error) {
	return s[wanted.Store].Messages, s[wanted.Store].Err
}

func (r *round) flagFailures() {
	failures := r.verdicts.failures
	maps.DeleteFunc(failures, func(store string, _ error) bool {
		return !slices.ContainsFunc(r.listed.Stores, func(found collectors.FoundStore) bool { return found.Name == store })
	})
	if len(failures) > 0 {
		first := slices.Min(slices.Collect(maps.Keys(failures)))
		r.flag(collectors.Unreadable, fmt.Sprintf("DLQs cannot be adopted: %d, such as %q: %v. Give each a family, or `exclude` it",
			len(failures), message.Clean(first, maxNameBytes), failures[first]))
	}
}

// noteKnown leaves out the new stores that wait for their adoption, so that they are still new when it comes.
func (r *round) noteKnown() {
	known := make(knownStores, 0, len(r.listed.Stores))
	for _, found := range r.listed.Stores {
		if _, adopted := r.state.records[found.Name]; adopted || !r.state.isNew(found.Name) || !r.verdicts.takes(found) {
			known = known.with(found.Name)
		}
	}
	for _, name := range r.listed.Offline {
		if !r.state.isNew(name) {
			known = known.with(name)
		}
	}
	slices.Sort(known)
	if !r.state.begun || !slices.Equal(known, r.state.known) {
		r.state.known, r.state.begun, r.changed = known, true, true
	}
}
