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
	stores  []collectors.FoundStore
	sample  collectors.Sampled
	partial bool
	asked   int
}

func (*server) Collectors() map[collectors.Lane]collectors.Collector { return nil }
func (*server) Close()                                               {}

func (s *server) List(context.Context) (collectors.Estate, error) {
	return collectors.Estate{Stores: s.stores}, nil
}

func (s *server) SampleAll(_ context.Context, stores []string, _ int) map[string]*collectors.Sampled {
	all := map[string]*collectors.Sampled{}
	for _, name := range stores {
		all[name] = &s.sample
	}
	return all
}

func (s *server) MayHideStores(context.Context) (bool, error) {
	s.asked++
	return s.partial, nil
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
	letter := func(at time.Time, headers ...message.Named) collectors.Sampled {
		return collectors.Sampled{Messages: []*message.Message{{Time: at, Headers: headers}}}
	}
	for name, c := range map[string]struct {
		found   collectors.FoundStore
		partial bool
		sample  collectors.Sampled
		isNew   bool
	}{
		"whatever the stamps, if all could be seen": {sample: letter(before), isNew: true},
		"created since":                {found: collectors.FoundStore{Created: since}, isNew: true},
		"created long before":          {found: collectors.FoundStore{Created: before}},
		"renamed":                      {found: collectors.FoundStore{ID: 7}},
		"a view":                       {found: collectors.FoundStore{Derived: true}},
		"maybe hidden, and empty":      {partial: true, isNew: true},
		"maybe hidden, a later letter": {partial: true, sample: letter(since), isNew: true},
		"maybe hidden, an old letter":  {partial: true, sample: letter(before)},
		"maybe hidden, an old event":   {partial: true, sample: letter(before, message.Named{Name: "__connect.errors.topic", Value: []byte("cars")}), isNew: true},
		"maybe hidden, and trimmed":    {partial: true, sample: collectors.Sampled{Trimmed: true}},
		"maybe hidden, and unreadable": {partial: true, sample: collectors.Sampled{Err: errors.New("denied")}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{stores: []collectors.FoundStore{{Name: "cars", ID: 7}}, partial: c.partial}
				stored := s.start(t, nil)()
				time.Sleep(time.Hour)
				// What counts is whether the store could have been seen then, and not now.
				c.found.Name = "cars.DLT"
				s.stores, s.sample, s.partial = []collectors.FoundStore{c.found}, c.sample, false
				if got := adopt.RecordsIn(s.start(t, stored)())["cars.DLT"]; got.New != c.isNew || !got.Since.Equal(listed) {
					t.Errorf("new is %v since %v, want %v since %v", got.New, got.Since, c.isNew, listed)
				}
			})
		})
	}
}

func TestAQuietPollAsksNoRightsAndWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{stores: []collectors.FoundStore{{Name: "cars.DLT"}}}
		poll := s.start(t, nil)
		if first, second := poll(), poll(); !maps.EqualFunc(first, second, slices.Equal) || s.asked != 1 {
			t.Errorf("the rights were asked for %d times, and the checkpoint went from %q to %q", s.asked, first, second)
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
