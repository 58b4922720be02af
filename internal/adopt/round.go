package adopt

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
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
	next    collectors.Checkpoint
}

// keep puts a record into the state and the checkpoint.
func (r *round) keep(record Record) {
	r.records[record.Store] = record
	r.next[EntryOf(record.Store)], _ = json.Marshal(record) // It holds only text, whole numbers and a time of today.
}

func (r *round) flag(kind collectors.ProblemKind, detail string) {
	r.reading.Problems = append(r.reading.Problems, collectors.Problem{
		Family: r.adopter.Family, Resource: collectors.SourceResource(r.adopter.Source.Name), Kind: kind, Detail: detail,
	})
}

// dropUnwanted drops the records of the stores that are now claimed or excluded, and of those whose families have ended.
func (r *round) dropUnwanted() {
	for store, record := range r.records {
		if (record.Gone && (r.forget[store] || !r.runsHere)) || !r.matches.keeps(record) {
			delete(r.records, store)
			delete(r.next, EntryOf(store))
		}
	}
}

// adopt brings the records in line with the listing.
func (r *round) adopt(ctx context.Context) {
	r.markGone()
	queue := r.withinLimit(r.toPropose())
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
	r.advanceBaseline()
	r.matches.trim(len(r.listed.Stores))
}

// markGone notes which adopted stores have gone, and which have come back.
func (r *round) markGone() {
	present := make(map[string]bool, len(r.records))
	for _, name := range r.listed.Offline {
		present[name] = true
	}
	for _, found := range r.listed.Stores {
		if r.isAdopted(found) {
			present[found.Name] = true
		}
	}
	for store, record := range r.records {
		if record.Gone != present[store] {
			continue
		}
		if record.Gone = !present[store]; !record.Gone && record.Proposal != "" {
			// A store that was made anew may hold other letters, so its fields are guessed again when they come.
			record.Samples, record.Provisional = 0, true
			r.resetResamples(store)
		}
		r.keep(record)
	}
}

func (r *round) isAdopted(found collectors.FoundStore) bool {
	_, adopted := r.records[found.Name]
	return adopted
}

// toPropose returns the stores that need a proposal, or a better one. New stores come first, since their letters are yet to page.
func (r *round) toPropose() (queue []collectors.FoundStore) {
	for _, found := range r.listed.Stores {
		record, adopted := r.records[found.Name]
		outdated := r.runsHere && (record.Proposal == "" || record.Shape != keyOf(found).shape || record.Provisional && r.resample[found.Name])
		if (!adopted || outdated) && r.matches.takes(found) && r.matches.failures[keyOf(found)] == nil {
			queue = append(queue, found)
		}
	}
	rank := map[bool]int{true: 0, false: 1}
	slices.SortFunc(queue, func(a, b collectors.FoundStore) int {
		return cmp.Or(cmp.Compare(rank[r.baseline.lacks(a)], rank[r.baseline.lacks(b)]), cmp.Compare(a.Name, b.Name))
	})
	return queue
}

// withinLimit takes out of the queue the stores for which there is no room.
func (r *round) withinLimit(queue []collectors.FoundStore) []collectors.FoundStore {
	room := r.adopter.Limit - len(r.records)
	var left []string
	queue = slices.DeleteFunc(queue, func(found collectors.FoundStore) bool {
		if r.isAdopted(found) {
			return false
		}
		if room--; room < 0 {
			left = append(left, found.Name)
		}
		return room < 0
	})
	if len(left) > 0 {
		r.flag(collectors.OverLimit, fmt.Sprintf("DLQs are left unwatched past the limit of %d adopted families: %d, such as %s. "+
			"Raise `limits.adopted_families`, or `exclude` some", r.adopter.Limit, len(left), message.Clean(left[0], maxNameBytes)))
	}
	return queue
}

func (r *round) proposeAll(ctx context.Context, batch []collectors.FoundStore) {
	var sampler discovery.Sampler = r.source
	if source, batches := r.source.(collectors.BatchSampler); batches && r.runsHere {
		names := make([]string, len(batch))
		for i := range batch {
			names[i] = batch[i].Name
		}
		sampler = sampled(source.SampleAll(ctx, names, discovery.SampleSize))
	}
	for _, found := range batch {
		record, adopted := r.records[found.Name]
		if !adopted {
			record.Candidate = config.CandidateOf(r.adopter.Source.Kind, found)
			record.New, record.Since = r.baseline.isNew(found), r.baseline.at
		}
		if !r.runsHere {
			r.keep(record)
		} else if err := r.propose(ctx, sampler, found, record); err != nil && (record.Proposal == "" || record.Shape != keyOf(found).shape) {
			r.matches.failures[keyOf(found)] = err
		}
	}
}

// propose adopts a store even if it cannot be sampled: its family then says what is wrong, and pages for that.
func (r *round) propose(ctx context.Context, sampler discovery.Sampler, found collectors.FoundStore, record Record) error {
	proposal, err := r.adopter.Source.Kind.NewSurvey(func(string) {}).Adopt(ctx, sampler, found)
	if err != nil {
		return err
	}
	if shape := keyOf(found).shape; record.Shape != shape {
		record.Shape = shape
		r.resetResamples(found.Name)
	} else if record.Proposal != "" && proposal.Samples <= record.Samples {
		return nil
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
	failures := r.matches.failures
	maps.DeleteFunc(failures, func(key storeKey, _ error) bool {
		return !slices.ContainsFunc(r.listed.Stores, func(found collectors.FoundStore) bool { return found.Name == key.name && keyOf(found) == key })
	})
	if len(failures) > 0 {
		first := slices.MinFunc(slices.Collect(maps.Keys(failures)), func(a, b storeKey) int { return cmp.Compare(a.name, b.name) })
		r.flag(collectors.Unreadable, fmt.Sprintf("DLQs cannot be adopted: %d, such as %q: %v. Give each a family, or `exclude` it",
			len(failures), message.Clean(first.name, maxNameBytes), failures[first]))
	}
}

// advanceBaseline makes the listing the one that the next is compared with.
func (r *round) advanceBaseline() {
	b, known, someWait := &r.baseline, make([]uint64, 0, len(r.baseline.known)), false
	for _, found := range r.listed.Stores {
		waits := !r.isAdopted(found) && r.matches.takes(found)
		if someWait = someWait || waits; !waits || !b.lacks(found) {
			known = appendHashes(known, found)
		}
	}
	for _, name := range r.listed.Offline {
		if found := (collectors.FoundStore{Name: name}); !b.lacks(found) {
			known = appendHashes(known, found)
		}
	}
	slices.Sort(known)
	if b.known = known; !someWait || b.at.IsZero() {
		b.at = r.listedAt.UTC()
	}
	b.encode(r.adopter.Source, r.next)
}
