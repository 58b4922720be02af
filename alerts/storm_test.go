package alerts_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/testing/norace"
	"dlqwatch/internal/testing/servers/pagerdutytest"
)

// storm is a configuration whose families page as errors, apart from the last few, which are critical.
func storm(errors, criticals int) (s setup, ofErrors, ofCriticals []collectors.Family) {
	families, names := manyFamilies(errors+criticals, func(i int) string {
		if i < errors {
			return "criticality: high"
		}
		return "criticality: maximal"
	})
	return setup{families: families}, names[:errors], names[errors:]
}

func (w *world) letters(families []collectors.Family) {
	for _, name := range families {
		w.write(name, "BK-1")
	}
	w.step()
}

// deliverFor lets time pass in which nothing new happens, without the cost of evaluating every family.
func (w *world) deliverFor(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		next := end
		for _, p := range w.processes {
			if !p.wake.IsZero() && p.wake.Before(next) {
				next = p.wake
			}
		}
		time.Sleep(time.Until(next))
		for _, p := range w.processes {
			p.deliver()
		}
	}
}

func (w *world) hasPaged(families ...collectors.Family) bool {
	open := w.pagerduty.OpenKeys()
	return !slices.ContainsFunc(families, func(f collectors.Family) bool {
		return !slices.Contains(open, "dlqwatch/prod/"+string(f)+"/dlq-growth")
	})
}

var failOnce = pagerdutytest.Fault{Status: http.StatusInternalServerError, Times: 1}

func TestInAStormACriticalTriggerIsRetriedAfterASecond(t *testing.T) {
	norace.Defer(t)
	s, errors, criticals := storm(500, 1)
	timeline(t, s, func(w *world) {
		w.letters(errors)
		w.deliverFor(15 * second)
		w.pagerduty.Fail(failOnce)
		w.letters(criticals)
		equal(t, w.hasPaged(criticals...), false)
		w.deliverFor(second)
		equal(t, w.hasPaged(criticals...), true)
	})
}

func TestARetryKeepsItsPlaceAmongItsEquals(t *testing.T) {
	s, errors, _ := storm(100, 0)
	timeline(t, s, func(w *world) {
		w.pagerduty.Fail(failOnce)
		w.letters(errors)
		equal(t, w.news()[:2], []string{"opened f001/dlq-growth", "opened f000/dlq-growth"})
	})
}

func TestCriticalTriggersUseAllThatPagerDutyTakes(t *testing.T) {
	s, errors, criticals := storm(100, 40)
	timeline(t, s, func(w *world) {
		w.letters(errors)
		w.deliverFor(15 * second)
		w.letters(criticals)
		equal(t, len(w.pagerduty.Events()), pagerdutytest.EventsPerMinute)
		w.deliverFor(45 * second)
		equal(t, w.hasPaged(criticals...), true)
		if refused := len(w.pagerduty.Requests()) - len(w.pagerduty.Events()); refused > 10+45 {
			t.Errorf("%d requests were refused, want one for each waiting trigger and one a second", refused)
		}
	})
}

func TestProcessesThatShareAKeyLeaveRoomForACriticalTrigger(t *testing.T) {
	norace.Defer(t)
	s, errors, criticals := storm(250, 2)
	var others []string
	for _, name := range errors {
		others = append(others, string(name))
	}
	for name, launch := range map[string]func(*world){
		"two replicas":                  func(w *world) { w.launch(s); w.launch(s) },
		"shards that have no criticals": func(w *world) { w.launch(s, others...); w.launch(s, others...); w.launch(s) },
	} {
		t.Run(name, func(t *testing.T) {
			emptyWorld(t, func(w *world) {
				launch(w)
				w.letters(errors)
				w.deliverFor(15 * second)
				w.letters(criticals[:1])
				// The first burst has filled PagerDuty's minute. The trigger is tried once a second until that is over.
				w.deliverFor(46 * second)
				equal(t, w.hasPaged(criticals[0]), true)

				w.deliverFor(2 * minute)
				w.letters(criticals[1:])
				equal(t, w.hasPaged(criticals[1]), true)
				w.deliverFor(6 * minute)
				equal(t, w.hasPaged(errors...), true)
			})
		})
	}
}
