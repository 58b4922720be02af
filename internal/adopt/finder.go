// Package adopt finds the DLQs that no family claims, and proposes a family for each. It asks every kind of source
// in the same way: through collectors.Discoverer and the conventions of `discover`.
//
// A Finder is one more lane of a source. What it has adopted is in its checkpoint, so adoptions are committed like
// any position, and outlive a restart while the source is down. The engine turns them into families.
package adopt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

// maxResamples is how often one process looks again at a store whose letters have told it little.
const maxResamples = 10

// Finder lists one source in each poll. Configure, Resample and Forget may be called from any goroutine,
// and take effect in the next Collect.
type Finder struct {
	source collectors.Discoverer

	mu        sync.Mutex
	requests  requests
	resamples map[string]int

	// The rest belongs to Collect. records is nil until the first.
	records  Records
	baseline baseline
	matches  matchCache
	listed   collectors.Estate
	listedAt time.Time
}

// requests is what the next Collect is to act on.
type requests struct {
	adopter *config.Adopter
	// runsHere is unset where another process runs the families, and this one only has to know their names.
	runsHere         bool
	resample, forget map[string]bool
}

// source is a collectors.Source with a Finder as one of its lanes.
type source struct {
	collectors.Source
	finder *Finder
}

func (s source) Collectors() map[collectors.Lane]collectors.Collector {
	lanes := map[collectors.Lane]collectors.Collector{collectors.StoreLane: s.finder}
	maps.Copy(lanes, s.Source.Collectors())
	return lanes
}

// Extend adds a Finder to the lanes of an opened source. After an error the source has been closed.
func Extend(opened collectors.Source, cfg *config.Config, name collectors.SourceName) (collectors.Source, *Finder, error) {
	discoverer, err := collectors.AsDiscoverer(opened)
	if err != nil {
		opened.Close()
		return nil, nil, err
	}
	f := &Finder{source: discoverer, resamples: map[string]int{}}
	f.Configure(cfg, name)
	return source{opened, f}, f, nil
}

// Configure gives the finder a configuration. It reports true for one that has been loaded anew, and false after a mere adoption.
func (f *Finder) Configure(cfg *config.Config, name collectors.SourceName) (changed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	adopter := cfg.Adopter(name)
	runsHere := cfg.Family(adopter.Family) != nil
	if f.requests.adopter == adopter && f.requests.runsHere == runsHere {
		return false
	}
	f.requests = requests{adopter: adopter, runsHere: runsHere, resample: map[string]bool{}, forget: map[string]bool{}}
	return true
}

// Resample is told how the DLQ of a provisional record stands, and reports whether the store is to be proposed anew,
// since it may now show more.
func (f *Finder) Resample(record Record, dlq *collectors.DLQ) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	done := f.resamples[record.Store]
	showsMore := dlq.Events.Arrived > 0 || (done == 0 && dlq.Pending > int64(record.Samples))
	if showsMore && done < maxResamples && !f.requests.resample[record.Store] {
		f.resamples[record.Store], f.requests.resample[record.Store] = done+1, true
		return true
	}
	return false
}

// Forget drops the record of a store that is gone, unless it has come back meanwhile.
func (f *Finder) Forget(store string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests.forget[store] = true
	delete(f.resamples, store)
}

func (f *Finder) resetResamples(store string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.resamples, store)
}

func (f *Finder) takeRequests() requests {
	f.mu.Lock()
	defer f.mu.Unlock()
	taken := f.requests
	f.requests.resample, f.requests.forget = map[string]bool{}, map[string]bool{}
	return taken
}

// putBack leaves the resampling of a store to the next Collect.
func (f *Finder) putBack(store string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests.resample[store] = true
}

// Collect implements collectors.Collector. What keeps a store from being adopted is a problem of the adopter's own family.
func (f *Finder) Collect(ctx context.Context, from collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint, error) {
	r := &round{Finder: f, requests: f.takeRequests(), next: make(collectors.Checkpoint, len(from))}
	maps.Copy(r.next, from)
	if f.records == nil {
		f.records, f.baseline = RecordsIn(from), decodeBaseline(from, r.adopter.Source)
	}
	if f.matches.adopter != r.adopter {
		f.matches, f.listedAt = newMatchCache(r.adopter), time.Time{}
	}
	r.dropUnwanted()
	err := f.list(ctx, r.adopter.Source.PollInterval)
	switch {
	case err == nil:
		r.adopt(ctx)
	case errors.Is(err, collectors.ErrMayNotList), errors.Is(err, collectors.ErrHarmful):
		r.flag(collectors.Unreadable, fmt.Sprintf("no new DLQ is adopted: %v", err))
		err = nil
	}
	return r.reading, r.next, err
}

// list keeps a recent listing, so that the calls between two polls cost no further one.
func (f *Finder) list(ctx context.Context, pollInterval time.Duration) (err error) {
	if began := time.Now(); began.Sub(f.listedAt) >= pollInterval/4 {
		if f.listed, err = f.source.List(ctx); err == nil {
			f.listedAt = began
		}
	}
	return err
}
