package alerts_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"dlqwatch/internal/testing/norace"
	"dlqwatch/internal/testing/servers/hooktest"
	"dlqwatch/internal/testing/servers/slacktest"
)

// addressOf says which receivers lead to the same place.
var addressOf = map[string]string{"oncall": "oncall", "tickets": "tickets", "chat": "chat", "same-chat": "chat", "other-chat": "other-chat"}

// postChaos is one random timeline of one rule, whose receivers change and fail.
type postChaos struct {
	chaos
	receivers []string
}

// Whatever the steps, once all is well again the last event at each configured address is a trigger if letters are pending,
// and at every other address a resolve. Of two replicas, one is gone for good at the end.
func TestNoTimelineLeavesAReceiverWithTheWrongNews(t *testing.T) {
	for seed := range *seeds / 2 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if seed >= seedsUnderRace/2 {
				norace.Defer(t)
			}
			emptyWorld(t, func(w *world) {
				w.stepsInAWait, w.journal = 15, &journal{values: map[string][]byte{}}
				c := &postChaos{chaos: chaos{world: w, random: rand.New(rand.NewPCG(seed, 1))}}
				c.changeReceivers()
				for range 1 + seed%2 {
					w.launch(c.now)
				}
				c.run()
			})
		})
	}
}

func (c *postChaos) run() {
	for range 40 {
		c.t.Log(time.Now().Format(time.TimeOnly), c.act(pick(&c.chaos, c.processes...)), c.openAddresses())
		c.step()
	}
	c.check()
	if len(c.processes) > 1 {
		c.processes[0].kill()
		c.processes = c.processes[1:]
	}
	c.letter("booking")
	c.check()
	c.redrive("booking")
	c.check()
}

func (c *postChaos) act(p *process) string {
	who := fmt.Sprint("replica ", slices.Index(c.processes, p), " ")
	switch c.random.IntN(14) {
	case 0, 1:
		c.write("booking", "BK-1")
		return "a letter"
	case 2, 3:
		c.redrive("booking")
		return "a redrive"
	case 4:
		fault := pick(&c.chaos, hooktest.Fault{Status: 500}, hooktest.Fault{Status: 429}, hooktest.Fault{Hang: true})
		fault.Times = pick(&c.chaos, 1, 3, 10)
		c.slack.Fail(fault)
		// A channel is sent no resolve for a post that is not known to have arrived, so only the webhook loses answers.
		fault.Ingest = c.random.IntN(2) == 0
		c.webhook.Fail(fault)
		return fmt.Sprintf("posts fail: %+v", fault)
	case 5:
		p.link.set(pick(&c.chaos, linkUp, linkDown, linkHangs))
		return fmt.Sprint(who, "has a journal in state ", p.link.state)
	case 6:
		p.cutOff = c.random.IntN(2) == 0
		return fmt.Sprint(who, "cut off: ", p.cutOff)
	case 7:
		p.diesAt = pick(&c.chaos, moments...)
		what := who + "is killed " + string(p.diesAt)
		c.step()
		p.restart()
		return what
	case 8:
		c.changeReceivers()
		return fmt.Sprint("reload with ", c.receivers)
	case 9:
		c.check()
		return "all is well"
	default:
		d := pick(&c.chaos, second, 5*second, 30*second, 61*second, 3*minute, 16*minute)
		c.wait(d)
		return fmt.Sprint(d, " pass")
	}
}

func (c *postChaos) changeReceivers() {
	c.receivers = slices.DeleteFunc([]string{"oncall", "tickets", "chat", "same-chat", "other-chat"}, func(string) bool { return c.random.IntN(2) == 0 })
	c.now = to(strings.Join(c.receivers, ", "), "blind: {enabled: false}")
	for _, p := range c.processes {
		p.reload(c.now)
	}
}

// check ends every fault, and compares the addresses that know of an open incident with those that should.
func (c *postChaos) check() {
	c.slack.Recover()
	c.webhook.Recover()
	for _, p := range c.processes {
		p.cutOff = false
		p.link.set(linkUp)
		p.reload(c.now)
	}
	c.wait(4 * minute)
	if len(c.store("booking").pending()) == 0 && c.openAddresses() != nil {
		c.wait(13 * minute) // A receiver that was removed and added again gets its resolve after a quiet window.
	}
	var want []string
	if len(c.store("booking").pending()) > 0 {
		for _, name := range c.receivers {
			want = append(want, addressOf[name])
		}
	}
	equal(c.t, c.openAddresses(), slices.Compact(slices.Sorted(slices.Values(want))))
}

// openAddresses lists those whose last event is a trigger.
func (c *postChaos) openAddresses() (addresses []string) {
	open := map[string]bool{"oncall": len(c.pagerduty.OpenKeys()) > 0}
	for _, event := range c.webhook.Messages() {
		open["tickets"] = event.Action == "trigger"
	}
	for _, request := range c.slack.Requests() {
		if request.Accepted {
			open[map[bool]string{true: "chat", false: "other-chat"}[request.Path == slacktest.Path]] = strings.HasPrefix(request.Content.Title(), "🔴")
		}
	}
	for address, isOpen := range open {
		if isOpen {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	return addresses
}
