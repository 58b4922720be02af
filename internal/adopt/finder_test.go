package adopt_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/adopt"
	"dlqwatch/internal/config"
	"dlqwatch/internal/message"
	"dlqwatch/internal/testing/memsource"
	"dlqwatch/internal/testing/servers"
)

// server is a source that can only be listed and sampled.
type server struct {
	collectors.Discoverer
	stores []collectors.FoundStore
	sample collectors.Sampled
}

func (*server) Collectors() map[collectors.Lane]collectors.Collector { return nil }
func (*server) Close()                                               {}

func (s *server) List(context.Context) (collectors.Estate, error) {
	return collectors.Estate{Stores: s.stores}, nil
}

func (s *server) SampleAll(_ context.Context, stores []string, _ int) map[string]collectors.Sampled {
	all := map[string]collectors.Sampled{}
	for _, name := range stores {
		all[name] = s.sample
	}
	return all
}

// start returns a function that lets a poll interval pass and lists the server, as a process that has just started from a checkpoint.
func (s *server) start(t *testing.T, from collectors.Checkpoint) func() collectors.Checkpoint {
	t.Helper()
	cfg, err := config.Parse("dlqwatch.yml", []byte("sources: {main: {memory: {server: bus}}}\nadopt: [{source: main}]"), []*descriptor.Kind{memsource.Kind})
	servers.Check(t, err)
	_, finder, err := adopt.Extend(s, cfg, "main")
	servers.Check(t, err)
	return func() collectors.Checkpoint {
		time.Sleep(10 * time.Second)
		_, from, err = finder.Collect(t.Context(), from)
		servers.Check(t, err)
		return from
	}
}

func TestAStoreThatTurnsUpIsNewUnlessSomethingShowsThatItIsOld(t *testing.T) {
	listed := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC) // when a synctest bubble starts
	before, since := listed.Add(-time.Hour), listed.Add(time.Minute)
	for name, c := range map[string]struct {
		found  collectors.FoundStore
		sample collectors.Sampled
		isNew  bool
	}{
		"with a letter that is stamped long before": {sample: collectors.Sampled{Messages: []*message.Message{{Time: before}}}, isNew: true},
		"not readable yet":                          {sample: collectors.Sampled{Err: errors.New("no leader")}, isNew: true},
		"created since":                             {found: collectors.FoundStore{Created: since}, isNew: true},
		"created long before":                       {found: collectors.FoundStore{Created: before}},
		"renamed":                                   {found: collectors.FoundStore{ID: 7}},
		"a view":                                    {found: collectors.FoundStore{Derived: true}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{stores: []collectors.FoundStore{{Name: "cars", ID: 7}}}
				stored := s.start(t, nil)()
				time.Sleep(time.Hour)
				c.found.Name = "cars.DLT"
				s.stores, s.sample = []collectors.FoundStore{c.found}, c.sample
				if got := adopt.RecordsIn(s.start(t, stored)())["cars.DLT"]; got.New != c.isNew || !got.Since.Equal(listed) {
					t.Errorf("new is %v since %v, want %v since %v", got.New, got.Since, c.isNew, listed)
				}
			})
		})
	}
}

func TestAQuietPollWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{stores: []collectors.FoundStore{{Name: "cars.DLT"}}}
		poll := s.start(t, nil)
		if first, second := poll(), poll(); !maps.EqualFunc(first, second, slices.Equal) {
			t.Errorf("the checkpoint went from %q to %q", first, second)
		}
	})
}

func TestAStoreThatIsMadeAnewIsGuessedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stores := []collectors.FoundStore{{Name: "cars.DLT"}}
		s := &server{stores: stores, sample: collectors.Sampled{Messages: slices.Repeat([]*message.Message{{}}, 5)}}
		poll := s.start(t, nil)
		first := adopt.RecordsIn(poll())["cars.DLT"]
		s.stores = nil
		poll()
		s.stores = stores
		if again := adopt.RecordsIn(poll())["cars.DLT"]; first.Provisional || !again.Provisional || again.Gone {
			t.Errorf("its record went from %+v to %+v", first, again)
		}
	})
}
