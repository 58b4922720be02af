package simulation_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// The judge imports nothing of the product. These are the promises that it holds the product to.
const (
	// readBound is how long a process may take to learn of a change: a poll, its timeout, and a pause too short to notice.
	readBound seconds = 11
	// sendBound is how long it may then take to page, while PagerDuty takes its events.
	sendBound seconds = 3
	// youngLetter is the age up to which a process without state pages for a pending letter.
	youngLetter seconds = 15 * 60
	// lagGrace is how long lag rules wait after their source has returned.
	lagGrace       seconds = 5 * 60
	longestBackoff seconds = 30
	// A page that is not critical may wait while its process has sent budget requests in the last minute and,
	// once PagerDuty has throttled the process, for slowestPace after each request.
	budget              = 80
	slowestPace seconds = 3
)

// subject is what an incident is about, under whatever names. A source that is down has a server and no family.
type subject struct {
	family family
	rule   string
	server server
}

func (s subject) String() string {
	return cmp.Or(string(s.family), s.server.String()) + "/" + s.rule
}

// judge holds one history against the truth.
type judge struct {
	*history
	end seconds
	// effects has the requests that took effect for each subject, in order.
	effects map[subject][]*request
	// open says for each subject and second whether an incident was open in any part of it.
	open map[subject][]bool
	// stillOpen has the trigger that opened each incident which was open at the end.
	stillOpen []*request
	// turnedAway and busy say for each process and second whether it had to wait for PagerDuty, or behind its other events.
	turnedAway, busy [][]bool
	// has says for each decision, process and second whether the process must have had the decision.
	has map[*ruling][][]bool

	findings []finding
	// tally counts what was judged and what was excused, so that a check which has stopped applying shows.
	tally map[string]int
}

type verdict string

const (
	lost       verdict = "lost"
	late       verdict = "late"
	falsePage  verdict = "false"
	leftOpen   verdict = "left open"
	miscounted verdict = "miscounted"
)

type finding struct {
	verdict verdict
	check   string
	subject subject
	text    string
}

func (f finding) String() string { return fmt.Sprintf("%s: %s: %s", f.verdict, f.subject, f.text) }

func newJudge(h *history) *judge {
	j := &judge{history: h, end: seconds(len(h.frames)), effects: map[subject][]*request{}, open: map[subject][]bool{}, tally: map[string]int{}}
	for _, r := range h.requests {
		if r.arrived != 0 && secondOf(r.arrived) < j.end {
			j.effects[r.subject()] = append(j.effects[r.subject()], r)
		}
	}
	for about := range j.effects {
		j.followIncidents(about)
	}
	slices.SortFunc(j.stillOpen, func(a, b *request) int { return cmp.Compare(a.arrived, b.arrived) })
	for p := range h.layout.processes {
		j.followDelivery(p)
	}
	j.followRulings()
	return j
}

// parts splits a dedup key into the family or source, the rule, and the suffix of a further incident.
func (a address) parts() (name, rule, suffix string) {
	name, rest, _ := strings.Cut(strings.TrimPrefix(a.dedupKey, "dlqwatch/default/"), "/")
	rule, suffix, _ = strings.Cut(rest, "/")
	return name, rule, suffix
}

func (a address) subject() subject {
	name, rule, _ := a.parts()
	switch name, _, _ = strings.Cut(name, "."); name {
	case "source:" + broker.String():
		return subject{rule: rule, server: broker}
	case "source:" + database.String():
		return subject{rule: rule, server: database}
	case "source:" + journalServer.String():
		return subject{rule: rule, server: journalServer}
	default:
		return subject{family: family(name), rule: rule}
	}
}

// retiredBy reports whether a configuration no longer leads to the address.
func (a address) retiredBy(s setup) bool {
	about := a.subject()
	current := s.familyName(about.family)
	if about.family == "" {
		current = "source:" + s.sourceName(about.server)
	}
	name, _, _ := a.parts()
	return name != current || a.routingKey != s.routingKey()
}

func (s subject) definition() rule {
	for _, r := range ruleTable {
		if name, _, _ := strings.Cut(s.rule, "."); r.family == s.family && r.name == name {
			return r
		}
	}
	return rule{family: s.family, name: s.rule, signal: blindness, severity: "error", holdsFor: blindAfter}
}

func (j *judge) followIncidents(about subject) {
	j.open[about] = make([]bool, j.end)
	opened := map[address]*request{}
	for _, r := range j.effects[about] {
		first := opened[r.address]
		if r.isTrigger && first == nil {
			opened[r.address] = r
		} else if !r.isTrigger && first != nil {
			mark(j.open[about], secondOf(first.arrived), secondOf(r.arrived))
			delete(opened, r.address)
		}
	}
	for _, first := range opened {
		mark(j.open[about], secondOf(first.arrived), j.end)
		j.stillOpen = append(j.stillOpen, first)
	}
}

func mark(each []bool, from, through seconds) {
	for t := from; t <= through && int(t) < len(each); t++ {
		each[t] = true
	}
}

// followDelivery goes by the answers that a process really got. A PagerDuty that would have failed excuses nothing.
func (j *judge) followDelivery(p int) {
	turnedAway, busy := make([]bool, j.end), make([]bool, j.end)
	failures := map[address]int{}
	var sent []time.Duration
	var throttled bool
	for _, r := range j.requests {
		if r.process != p {
			continue
		}
		if sent = append(sent, r.sent); len(sent) >= budget {
			mark(busy, secondOf(r.sent), j.afterRunning(p, secondOf(sent[len(sent)-budget]), 60))
		}
		if throttled = throttled || r.status == http.StatusTooManyRequests; throttled {
			mark(busy, secondOf(r.sent), secondOf(r.sent)+slowestPace)
		}
		if r.status == http.StatusAccepted {
			delete(failures, r.address)
			continue
		}
		until := secondOf(r.answered) + max(r.retryAfter, min(longestBackoff, 1<<min(failures[r.address], 5)))
		if r.status == http.StatusBadRequest {
			for loads := j.at(p, secondOf(r.answered)).loads; until < j.end && j.at(p, until).loads == loads; {
				until++
			}
		}
		failures[r.address]++
		mark(turnedAway, secondOf(r.sent), until)
	}
	j.turnedAway, j.busy = append(j.turnedAway, turnedAway), append(j.busy, busy)
}

// afterRunning is when a process has run for so long after a time. A suspended machine's clock cannot tell more.
func (j *judge) afterRunning(p int, t, length seconds) seconds {
	for length > 0 && t < j.end {
		if t++; j.at(p, t).running {
			length--
		}
	}
	return t
}

func (j *judge) at(p int, t seconds) *processFrame { return &j.frames[min(t, j.end-1)].processes[p] }

func (j *judge) isOpen(about subject, t seconds) bool {
	return j.open[about] != nil && j.open[about][t]
}

// firstOpen is the first second from t on in which one of the subjects had an incident, or never.
func (j *judge) firstOpen(t seconds, subjects ...subject) seconds {
	for ; t < j.end; t++ {
		if slices.ContainsFunc(subjects, func(about subject) bool { return j.isOpen(about, t) }) {
			return t
		}
	}
	return never
}

// watches reports whether a process could read the servers.
func (j *judge) watches(p int, t seconds, on ...server) bool {
	f := j.at(p, t)
	return f.running && !slices.ContainsFunc(on, func(s server) bool { return f.cutOff[s] })
}

// delivers reports whether nothing outside a process held up its pages of a severity.
func (j *judge) delivers(p int, t seconds, severity string) bool {
	return j.at(p, t).running && !j.turnedAway[p][t] && (severity == "critical" || !j.busy[p][t])
}

// firstSpan returns the second that completes the first unbroken span of a length within [from, to) in which something holds, or never.
func firstSpan(from, to, length seconds, holds func(seconds) bool) seconds {
	for t, held := max(0, from), seconds(0); t < to; t++ {
		if held++; !holds(t) {
			held = 0
		}
		if held >= length {
			return t
		}
	}
	return never
}

// lastSpan returns the first second of the last such span before to, or 0.
func lastSpan(to, length seconds, holds func(seconds) bool) seconds {
	return max(0, to-firstSpan(0, to, length, func(back seconds) bool { return holds(to - 1 - back) })-1)
}

func (j *judge) forgotBetween(p int, from, through seconds, least forgetting) bool {
	return firstSpan(from, min(through+1, j.end), 1, func(t seconds) bool { return j.at(p, t).forgot >= least }) != never
}

func (j *judge) find(v verdict, about subject, format string, values ...any) {
	j.findings = append(j.findings, finding{verdict: v, subject: about, text: fmt.Sprintf(format, values...)})
}

// excused counts an excuse that applies.
func (j *judge) excused(why string, applies bool) bool {
	if applies {
		j.tally["excused: "+why]++
	}
	return applies
}
