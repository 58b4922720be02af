package alerts_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"dlqwatch/alerts"
	"dlqwatch/internal/testing/norace"
	"dlqwatch/internal/testing/servers/pagerdutytest"
)

var seeds = flag.Uint64("seeds", 100, "how many random timelines to run")

// seedsUnderRace is how many timelines the race detector sees. Only their requests run beside the pager.
const seedsUnderRace = 10

// chaos is one random timeline of one family, watched by one or two replicas.
type chaos struct {
	*world
	random *rand.Rand
	now    setup
	// eventsBefore holds, for each letter, how many events PagerDuty had accepted when it came.
	eventsBefore []int
	// excused holds the letters that came while an incident was open, or under a silence. They have to be
	// followed by a trigger only if they stay pending.
	excused       map[int]bool
	silencedUntil time.Time
}

func pick[T any](c *chaos, from ...T) T { return from[c.random.IntN(len(from))] }

// Whatever the steps, each letter pages, an incident stays open while its letters wait or cannot be read,
// and none is left open at last. A failure names its seed as the subtest, and lists the steps.
func TestNoTimelineLosesAPageOrResolvesFalsely(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if seed >= seedsUnderRace {
				norace.Defer(t)
			}
			emptyWorld(t, func(w *world) {
				w.stepsInAWait = 15
				c := &chaos{world: w, random: rand.New(rand.NewPCG(seed, 0)), excused: map[int]bool{}}
				c.now = setup{key: oncallKey, families: "{booking: {criticality: maximal, dlqs: [{source: main, topic: a}]}}"}
				for range 1 + seed%2 {
					p := w.launch(c.now)
					p.sending = func(d alerts.Delivery) { c.checkResolve(p, d) }
				}
				c.run()
			})
		})
	}
}

func (c *chaos) run() {
	var steps []string
	defer func() {
		if c.t.Failed() {
			c.t.Log(strings.Join(steps, "\n"))
		}
	}()
	for range 60 {
		steps = append(steps, time.Now().Format(time.TimeOnly))
		steps[len(steps)-1] += " " + c.act(pick(c, c.processes...))
		c.step()
		steps = append(steps, c.news()...)
	}
	c.calm()
	c.redrive("booking")
	c.wait(5 * minute)
	for i := range c.eventsBefore {
		if !c.excused[i] && !c.triggeredSince(c.eventsBefore[i], "") {
			c.t.Fatalf("no trigger followed letter %d", i)
		}
	}
	equal(c.t, c.pagerduty.OpenKeys(), nil)
	for _, p := range c.processes {
		equal(c.t, p.pager.Incidents("booking"), nil)
	}
}

func (c *chaos) act(p *process) string {
	who := fmt.Sprint("replica ", slices.Index(c.processes, p), " ")
	switch c.random.IntN(22) {
	case 0, 1, 2:
		return c.writeLetter()
	case 3, 4:
		c.redrive("booking")
		return "a redrive"
	case 5:
		c.down["main"] = c.random.IntN(2) == 0
		return fmt.Sprint("source down: ", c.down["main"])
	case 6:
		p.cutOff = c.random.IntN(3) == 0
		return fmt.Sprint(who, "cut off: ", p.cutOff)
	case 7:
		fault := outages[pick(c, slices.Sorted(maps.Keys(outages))...)]
		fault.Ingest, fault.Times = c.random.IntN(2) == 0, pick(c, 0, 1, 3)
		fault = pick(c, fault, fault, fault, pagerdutytest.Fault{Status: refusal.Status, RoutingKey: c.now.key})
		c.pagerduty.Fail(fault)
		return fmt.Sprintf("PagerDuty fails: %+v", fault)
	case 8:
		c.pagerduty.Recover()
		return "PagerDuty recovers"
	case 9, 10:
		p.diesAt = pick(c, moments...)
		what := who + "is killed " + string(p.diesAt)
		if c.random.IntN(2) == 0 {
			what += " of " + c.writeLetter()
		}
		c.step()
		if c.random.IntN(2) == 0 {
			return what
		}
		p.restart()
		return what + ", and starts"
	case 11:
		p.restart()
		return who + "restarts"
	case 12:
		return c.reconfigure()
	case 13:
		c.calm()
		return "all is mended"
	case 14, 15:
		// Chance alone seldom leaves a resolve in the outbox when the next thing happens.
		c.redrive("booking")
		c.wait(59 * second)
		c.pagerduty.Fail(pagerdutytest.Fault{Status: outages["500"].Status, Times: 4})
		c.wait(2 * second)
		return "a redrive, whose resolve fails"
	default:
		d := pick(c, second, 5*second, 30*second, 59*second, 61*second, 3*minute, 16*minute, 65*minute)
		c.wait(d)
		return fmt.Sprint(d, " pass")
	}
}

func (c *chaos) writeLetter() string {
	c.excused[len(c.eventsBefore)] = time.Now().Before(c.silencedUntil) || slices.ContainsFunc(c.pagerduty.OpenKeys(), isGrowth)
	c.eventsBefore = append(c.eventsBefore, len(c.pagerduty.Events()))
	c.write("booking", "BK-1")
	return "a letter"
}

func (c *chaos) reconfigure() string {
	if c.random.IntN(3) == 0 {
		c.silencedUntil = time.Now().Add(10 * minute)
		c.now.more = silenced("until: " + c.silencedUntil.UTC().Format(time.RFC3339)).more
		// A letter that no process has read yet is first seen under the silence.
		for i := range c.eventsBefore {
			c.excused[i] = c.excused[i] || c.unread(i)
		}
	} else {
		c.pagerduty.Recover() // a key that refuses its resolves after it was replaced is given up
		c.now.key = pick(c, oncallKey, rotatedKey, financeKey)
	}
	for _, p := range c.processes {
		p.reload(c.now)
	}
	return fmt.Sprintf("reload with %s %s", c.now.key, c.now.more)
}

func (c *chaos) unread(letter int) bool {
	return !slices.ContainsFunc(c.processes, func(p *process) bool { return p.disk.positions["booking"]["dlq_arrivals"] > float64(letter) })
}

// calm ends every fault, and then demands that a pending letter has an open incident and a trigger after it.
func (c *chaos) calm() {
	c.pagerduty.Recover()
	c.down["main"] = false
	for _, p := range c.processes {
		if p.cutOff, p.diesAt = false, ""; p.running() {
			p.reload(c.now)
		} else {
			p.start()
		}
	}
	c.wait(17 * minute)
	if len(c.store("booking").pending()) == 0 {
		return
	}
	open := slices.ContainsFunc(c.pagerduty.OpenAlerts(), func(a pagerdutytest.Alert) bool { return isGrowth(a.DedupKey) && a.RoutingKey == c.now.key })
	if triggered := c.triggeredSince(c.eventsBefore[len(c.eventsBefore)-1], ""); !open || !triggered {
		c.t.Fatalf("a letter is pending: incident open %t, trigger after the letter %t", open, triggered)
	}
}

func isGrowth(dedupKey string) bool { return strings.HasPrefix(dedupKey, "dlqwatch/prod/"+growth) }

func (c *chaos) triggeredSince(events int, routingKey string) bool {
	return slices.ContainsFunc(c.pagerduty.Events()[events:], func(e pagerdutytest.Event) bool {
		return e.Action == pagerdutytest.Trigger && isGrowth(e.DedupKey) && (routingKey == "" || e.RoutingKey == routingKey)
	})
}

func (c *chaos) checkResolve(p *process, d alerts.Delivery) {
	replaced := string(d.Route.Key) != c.now.key && c.triggeredSince(0, c.now.key)
	pending, unknown := len(c.store("booking").pending()), p.cutOff || c.down["main"]
	if d.Page == nil && isGrowth(d.DedupKey) && !replaced && (pending > 0 || unknown) {
		c.t.Errorf("%s: %s is resolved with %d pending, unknown %t", time.Now().Format(time.TimeOnly), d.DedupKey, pending, unknown)
	}
}
