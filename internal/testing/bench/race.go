package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// An estate is a server with many streams and lagging consumers.
type estate interface {
	io.Closer
	// source is the settings of a dlqwatch source, and streams its entries for one of so many families.
	source() string
	streams(family, families int) string
	// move publishes to every stream and advances every consumer, to a lag that differs from the last.
	move(context.Context) error
	lags() map[subscription]trueLag
	work() (serverWork, error)
}

// serverWork is what a server has done so far, as far as it can tell.
type serverWork struct {
	requests float64
	cpu      time.Duration
}

// cost is one contestant's figures over a race.
type cost struct {
	cpu, serverCPU     sample // ms in a cycle, for each round
	requests, pollTime sample // for each cycle
	series, peak       float64
}

// A race lets dlqwatch and its rivals take turns at reading an estate. The rivals read when they are scraped.
// dlqwatch reads on its own clock, so it is suspended if its poll falls due outside its turn: that gives it one poll in each cycle,
// and keeps its requests apart from theirs.
type race struct {
	*scene
	estate   estate
	interval time.Duration
	ours     *contestant
	rivals   []*contestant
	last     scrape // of dlqwatch
	// serverIdle is the share of a core that the server uses when nobody asks it anything.
	serverIdle float64
	// due is when dlqwatch polls next, and extraPolls how many more polls than cycles it has made.
	due        time.Time
	extraPolls float64
	// ageError is the most by which a lag in seconds has been off.
	ageError time.Duration
}

// newRace starts dlqwatch, and returns when it has read the estate rightly and has had time for its audit.
func (s *scene) newRace(e estate, families int, interval time.Duration) (*race, error) {
	var config strings.Builder
	fmt.Fprintf(&config, "poll_interval: %v\nsources:\n  main: {%s, timeout: %v}\nfamilies:\n", interval, e.source(), max(interval, defaultInterval))
	for i := range families {
		fmt.Fprintf(&config, "  family-%d: {streams: [%s]}\n", i, e.streams(i, families))
	}
	ours, err := s.startDLQWatch(config.String())
	if err != nil {
		return nil, err
	}
	r := &race{scene: s, estate: e, interval: interval, ours: ours}
	for warm := (time.Time{}); warm.IsZero() || time.Now().Before(warm); {
		const coldPolls = 20 // lag in seconds may take several
		if err := r.awaitPoll(coldPolls); err != nil {
			r.Close()
			return nil, err
		}
		if warm.IsZero() {
			warm = time.Now().Add(s.size.settle)
		}
	}
	return r, nil
}

// Close ends the contestants, and leaves the estate.
func (r *race) Close() {
	for _, c := range r.field() {
		c.Close()
	}
}

func (r *race) field() []*contestant { return append([]*contestant{r.ours}, r.rivals...) }

// awaitPoll scrapes dlqwatch after its next poll. It has so many polls to be right, and pays for all that it takes.
func (r *race) awaitPoll(tries float64) error {
	before := r.last.polls()
	// The wait allows for a slow poll, since a scrape that comes too early is paid for.
	pause := max(0, time.Until(r.due)) + min(r.interval*6/10, time.Second+2*r.last.pollDuration())
	for deadline := time.Now().Add(time.Duration(tries+10) * defaultInterval); ; pause = r.interval / 5 {
		if err := r.sleep(pause); err != nil {
			return err
		}
		got, err := r.ours.scrape(r.ctx)
		if err != nil {
			return err
		}
		wrong := r.check(r.ours, got)
		r.last, r.due = got, got.lastPoll().from.Add(r.interval)
		if wrong == nil && got.polls() > before {
			return nil
		}
		if wrong != nil && got.polls() >= before+tries {
			return wrong
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("dlqwatch does not finish its poll\n%s", r.ours.Log())
		}
	}
}

// run measures so many rounds, and returns the costs in the order of field.
func (r *race) run(rounds int, moving bool) ([]cost, error) {
	field := r.field()
	costs := make([]cost, len(field))
	for range rounds {
		for i, c := range field {
			before, err := c.usage()
			if err != nil {
				return nil, err
			}
			costs[i].cpu = append(costs[i].cpu, -r.perCycle(before.cpu))
			costs[i].serverCPU = append(costs[i].serverCPU, 0)
		}
		for range r.size.cycles {
			if err := r.cycle(costs, moving); err != nil {
				return nil, err
			}
		}
		for i, c := range field {
			after, err := c.usage()
			if err != nil {
				return nil, err
			}
			costs[i].cpu[len(costs[i].cpu)-1] += r.perCycle(after.cpu)
			costs[i].peak = after.peak
		}
	}
	return costs, nil
}

func (r *race) perCycle(d time.Duration) float64 { return millis(d) / float64(r.size.cycles) }

// turnLead is how long before its poll dlqwatch's turn begins.
const turnLead = 200 * time.Millisecond

// holdBack suspends dlqwatch as its turn begins. awaitTurn waits for that, and the caller then resumes it.
// It may take a long suspension for a pause, and then polls at once.
func (r *race) holdBack() (awaitTurn func()) {
	const surelyNoPause = 2 * time.Second
	frozen := make(chan time.Time, 1)
	time.AfterFunc(time.Until(r.due)-turnLead, func() {
		r.ours.Freeze()
		frozen <- time.Now()
	})
	return func() {
		if time.Since(<-frozen) > surelyNoPause {
			r.due = time.Now()
		}
	}
}

func (r *race) cycle(costs []cost, moving bool) error {
	awaitTurn := r.holdBack()
	err := r.othersTurn(costs, moving)
	if awaitTurn(); err != nil {
		return err
	}
	return r.turn(&costs[0], func() (scrape, error) {
		r.ours.Thaw()
		before := r.last.polls()
		err := r.awaitPoll(3) // a poll that was under way when it was suspended may be of the estate before the move
		r.extraPolls += r.last.polls() - before - 1
		return r.last, err
	})
}

// othersTurn moves the estate, if asked to, and lets each rival read it.
func (r *race) othersTurn(costs []cost, moving bool) error {
	if moving {
		if err := r.estate.move(r.ctx); err != nil {
			return err
		}
		if r.serverIdle > 0 { // What the server still does for the move would count against the first rival.
			if err := r.sleep(r.interval / 5); err != nil {
				return err
			}
		}
	}
	for i, c := range r.rivals {
		if err := r.turn(&costs[i+1], func() (scrape, error) {
			got, err := c.scrape(r.ctx)
			if err == nil {
				err = r.check(c, got)
			}
			return got, err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (r *race) turn(c *cost, read func() (scrape, error)) error {
	before, err := r.estate.work()
	if err != nil {
		return err
	}
	begun := time.Now()
	got, err := read()
	if err != nil {
		return err
	}
	after, err := r.estate.work()
	background := time.Duration(r.serverIdle * float64(time.Since(begun)))
	c.serverCPU[len(c.serverCPU)-1] += r.perCycle(after.cpu - before.cpu - background)
	c.requests = append(c.requests, after.requests-before.requests)
	c.pollTime = append(c.pollTime, millis(got.pollDuration()))
	c.series = got.series()
	return err
}

// measureServerIdle sets serverIdle. It takes the lowest of its samples, since dlqwatch has the longest turn and would gain from a high one.
func (r *race) measureServerIdle() error {
	awaitTurn := r.holdBack()
	var shares sample
	for range 5 {
		before, err := r.estate.work()
		if err != nil {
			return err
		}
		if err := r.sleep(r.size.settle / 2); err != nil {
			return err
		}
		after, err := r.estate.work()
		if err != nil {
			return err
		}
		shares = append(shares, float64(after.cpu-before.cpu)/float64(r.size.settle/2))
	}
	r.serverIdle = slices.Min(shares)
	awaitTurn()
	r.ours.Thaw()
	return r.awaitPoll(3) // The polls that follow the pause belong to no cycle.
}
