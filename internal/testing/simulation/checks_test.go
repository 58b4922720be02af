package simulation_test

import (
	"net/http"
	"slices"
	"strings"
)

// checks is all that a history must satisfy. A new promise is a further row.
var checks = []struct {
	name  string
	apply func(*judge)
}{
	{"an event pages in time", (*judge).eventsPage},
	{"a condition has an incident in time", (*judge).conditionsPage},
	{"a letter that paged has an incident while it is pending", (*judge).lettersStayOpen},
	{"no trigger lacks a cause", (*judge).triggersHaveCauses},
	{"no resolve comes while its cause stands", (*judge).resolvesLackCauses},
	{"nothing is left open", (*judge).nothingIsLeftOpen},
	{"a settled letter stays settled, and no other is", (*judge).depthFollowsDecisions},
	{"a silence holds pages back", (*judge).silencesHold},
	{"a decision is as its answer said, and the journal has it", (*judge).answersAreTrue},
}

func judged(h *history) *judge {
	j := newJudge(h)
	for _, check := range checks {
		first := len(j.findings)
		check.apply(j)
		for i := first; i < len(j.findings); i++ {
			j.findings[i].check = check.name
		}
	}
	return j
}

// missed reports a page that had not come by its deadline, as late if it came at all.
func (j *judge) missed(about subject, p int, cause string, deadline, came seconds) {
	if came == never {
		j.find(lost, about, "process %d owed a page for %s by %ds", p, cause, deadline)
	} else {
		j.find(late, about, "process %d owed a page for %s by %ds, and the next came at %ds", p, cause, deadline, came)
	}
}

func (j *judge) eventsPage() {
	for _, e := range j.events {
		deadline, debtor := never, 0
		for p := range j.layout.processes {
			known := j.knowledge(p, e)
			due := firstSpan(e.at, j.end, sendBound, func(t seconds) bool {
				return known[t] && j.watches(p, t, e.server) && j.delivers(p, t, ownSubject(e, j.at(p, t).setup).definition().severity)
			})
			if due < deadline {
				deadline, debtor = due, p
			}
		}
		if j.excused("no process could tell of the event", deadline == never) {
			continue
		}
		silenced := func(t seconds) bool {
			return slices.ContainsFunc(subjectsOf(e), func(about subject) bool { return j.maySeemSilenced(about, debtor, t) })
		}
		if j.excused("the event came under a silence", firstSpan(e.at, deadline+1, 1, silenced) != never) {
			continue
		}
		j.tally["events owed a page"]++
		if came := j.firstOpen(e.at, subjectsOf(e)...); came > deadline {
			j.missed(subjectsOf(e)[0], debtor, e.String(), deadline, came)
		}
	}
}

func (j *judge) conditionsPage() {
	subjects := []subject{{rule: blindRule, server: broker}, {rule: blindRule, server: database}, {rule: blindRule, server: journalServer}}
	for _, r := range ruleTable {
		if !r.signal.isEvent() {
			names := r.names()
			// The first and the last of the storm's rules stand for the rest.
			for _, name := range slices.Compact([]string{names[0], names[len(names)-1]}) {
				subjects = append(subjects, subject{family: r.family, rule: name})
			}
		}
	}
	for _, about := range subjects {
		for p := range j.layout.processes {
			if j.runs(p, about) {
				j.conditionPages(about, p)
			}
		}
	}
}

func (j *judge) conditionPages(about subject, p int) {
	r := about.definition()
	pagedBy := []subject{about, {family: about.family, rule: r.inhibitedBy}}
	var held, seen, able seconds
	for t := seconds(1); t < j.end; t++ {
		held, seen, able = held+1, seen+1, able+1
		if !j.holds(about, r.signal, p, t) {
			held, seen = 0, 0
		}
		anew := j.at(p, t).setup != j.at(p, t-1).setup || j.at(p, t).forgot == forgotAll
		if !j.sees(about, p, t) || anew || (r.signal == overdue && j.mayAwaitJournal(p, t)) {
			seen = 0
		}
		if seen < readBound+r.holdsFor+readBound/2 || !j.mayPage(about, p, t) || (r.signal == lagging && j.inLagGrace(p, t)) {
			able = 0
		}
		if able == sendBound {
			j.tally["conditions owed a page"]++
		}
		if able < sendBound || j.isOpen(pagedBy[0], t) || j.isOpen(pagedBy[1], t) || j.closedByAnother(pagedBy, p, t-held, t) {
			continue
		}
		j.missed(about, p, string(r.signal), t, j.firstOpen(t, pagedBy...))
		return
	}
}

// closedByAnother reports whether a process is excused because it cannot know that another has resolved their incident.
// Whether that resolve was right is for another check.
func (j *judge) closedByAnother(subjects []subject, p int, causeBegan, t seconds) bool {
	return slices.ContainsFunc(subjects, func(about subject) bool {
		r := j.lastResolve(about, t)
		switch {
		case r == nil || r.process == p:
			return false
		case about.rule == blindRule:
			// A blind process repeats its trigger.
			return firstSpan(secondOf(r.arrived), t, repeatAfter+sendBound, func(t seconds) bool { return j.mayPage(about, p, t) }) == never
		default:
			return j.excused("seconds after a replica's resolve crossed a new cause", secondOf(r.arrived) > causeBegan-readBound)
		}
	})
}

// lettersStayOpen follows each letter that has paged, through renames, into other families, and back from being settled.
// One that came under a silence is owed its page afterwards.
func (j *judge) lettersStayOpen() {
	for _, l := range j.letters {
		subjects := subjectsOf(l.arrival)
		paged := firstSpan(l.born+readBound, min(l.ended, j.end), 1, func(t seconds) bool {
			about := ownSubject(l.arrival, j.frames[t].setup)
			return j.isOpen(about, t) || j.maySeemSilenced(about, 0, t)
		})
		if paged == never {
			continue
		}
		j.tally["letters followed"]++
		for p := range j.layout.processes {
			known := j.knowledge(p, l.arrival)
			due := firstSpan(paged, min(l.ended, j.end), readBound+sendBound, func(t seconds) bool {
				about := ownSubject(l.arrival, j.at(p, t).setup)
				return !j.isOpen(about, t) && j.runs(p, about) && j.watches(p, t, l.topic.server()) &&
					j.mayPage(about, p, t) && j.mustSeemPending(l, p, t) && !j.mayKeepBack(l, p, t) &&
					(known[t] || !j.forgotBetween(p, l.born, t, forgotAll))
			})
			if due != never && !j.closedByAnother(subjects, p, l.born, due) {
				about := ownSubject(l.arrival, j.at(p, due).setup)
				j.missed(about, p, l.key+", which had paged and was pending,", due, j.firstOpen(due, about))
			}
		}
	}
}

func (j *judge) triggersHaveCauses() {
	for _, r := range j.requests {
		if sent := secondOf(r.sent); r.isTrigger && sent < j.end {
			j.tally["triggers judged"]++
			if about := r.subject(); !j.hasCause(about, r.process, sent) {
				j.find(falsePage, about, "process %d sent a trigger at %ds without a cause", r.process, sent)
			}
		}
	}
}

// hasCause looks for a cause since the process was last up to date: when it had read all, and had stored and sent all that followed.
func (j *judge) hasCause(about subject, p int, sent seconds) bool {
	r, memory := about.definition(), readBound+sendBound
	if r.signal.isEvent() {
		memory += window
	}
	upToDate := lastSpan(sent, memory, func(t seconds) bool {
		return j.sees(about, p, t) && j.mayPage(about, p, t) && j.at(p, t).diskWell && !j.mayAwaitJournal(p, t)
	})
	if !r.signal.isEvent() {
		return j.heldLongEnough(about, p, upToDate, sent)
	}
	return slices.ContainsFunc(j.events, func(e *event) bool {
		if e.at > sent {
			return false
		}
		own := slices.Contains(subjectsOf(e), about)
		if own && j.isCause(e, p, upToDate, sent) {
			return true
		}
		return e.signal == arrival && j.leftUnseen(e.letter, about, p, upToDate, sent)
	})
}

// isCause reports whether an event may still page. A letter that the process knew to be settled does not, even when it is lost.
func (j *judge) isCause(e *event, p int, upToDate, sent seconds) bool {
	switch e.signal {
	case arrival:
		pending := firstSpan(upToDate, sent+1, 1, func(t seconds) bool { return j.maySeemPending(e.letter, p, t) }) != never
		return (e.at >= upToDate || e.letter.ended == upToDate || pending) && !j.settledBeforeFirstSight(e.letter, p, sent)
	case loss:
		settled := j.mustSeemSettled(e.letter, p, e.at) && j.mustSeemSettled(e.letter, p, sent) && j.storedLook(p, e.server, e.letter.born, e.at)
		return e.at >= upToDate && !settled
	default:
		return e.at >= upToDate
	}
}

// leftUnseen reports whether a letter left its store before the process had seen whose it was, or that it had been handled.
// Of such a letter only a trace is left, and a page too many is better than none.
func (j *judge) leftUnseen(l *letter, about subject, p int, upToDate, sent seconds) bool {
	on, signal := l.topic.server(), about.definition().signal
	if (signal != arrival && signal != loss) || !slices.Contains(about.servers(), on) || l.removed < upToDate || l.removed > sent {
		return false
	}
	if signal == loss && l.loss == nil && l.arrival.traceUntil <= sent && !j.storedLook(p, on, l.ended, l.arrival.traceUntil) {
		return j.excused("a store was destroyed with the evidence that a letter was handled", true)
	}
	return j.excused("a letter of unknown family expired unread", on == broker && !j.storedLook(p, on, l.born, l.removed))
}

// heldLongEnough reports whether a condition held at two times as far apart as its rule asks, the later one since from,
// and the process cannot be shown to have seen it false in between.
func (j *judge) heldLongEnough(about subject, p int, from, through seconds) bool {
	r := about.definition()
	first, seenFalse := never, seconds(0)
	for t := range through + 1 {
		seenFalse++
		switch {
		case j.holdsBy(j.maySeemPending, about, r.signal, p, t):
			first, seenFalse = min(first, t), 0
			// The last reading stands until the next, and a rule fires by it.
			if t >= from && t-first+readBound >= r.holdsFor {
				return true
			}
		case !j.sees(about, p, t) || !j.at(p, t).diskWell:
			seenFalse = 0
		case seenFalse >= readBound+keepFiringFor:
			first = never
		}
	}
	return false
}

func (j *judge) resolvesLackCauses() {
	for _, r := range j.requests {
		about, p, sent := r.subject(), r.process, secondOf(r.sent)
		if r.isTrigger || sent >= j.end || sent < readBound || (about.rule == blindRule && about.family != "") {
			continue
		}
		j.tally["resolves judged"]++
		on := about.definition().signal
		stands := firstSpan(sent-readBound, sent+1, readBound+1, func(t seconds) bool { return j.holds(about, on, p, t) }) != never
		if r.retiredBy(j.at(p, sent).setup) {
			// Under a new name a rule starts afresh. Only the incident of pending letters has to go on without a gap.
			arrived := secondOf(r.arrived)
			stands = stands && on == arrival && !j.maySeemSilenced(about, p, sent) && r.arrived != 0 && arrived+1 < j.end && j.isOpen(about, arrived) && !j.isOpen(about, arrived+1)
		} else if on.isEvent() && on != arrival {
			stands = slices.ContainsFunc(j.events, func(e *event) bool {
				return e.signal == on && e.at < sent && sent < e.at+window && j.knowledge(p, e)[sent] &&
					ownSubject(e, j.at(p, sent).setup) == about && j.at(p, e.at).loads == j.at(p, sent).loads
			})
		}
		if stands {
			j.find(falsePage, about, "process %d sent a resolve at %ds while the cause stood", p, sent)
		}
	}
}

func (j *judge) nothingIsLeftOpen() {
	for _, first := range j.stillOpen {
		_, _, suffix := first.parts()
		unlisted := suffix != "" || first.retiredBy(j.frames[j.end-1].setup)
		var forgotten, refused bool
		for _, r := range j.requests {
			if r.address == first.address && r.sent >= first.sent {
				forgotten = forgotten || (r.isTrigger && j.forgotBetween(r.process, secondOf(r.sent), j.end, forgotUnsaved))
				refused = refused || (!r.isTrigger && r.status == http.StatusBadRequest)
			}
		}
		if j.excused("lost state held the only record of a dedup key", unlisted && forgotten) ||
			j.excused("PagerDuty refused the resolve at an old address", refused && first.retiredBy(j.frames[j.end-1].setup)) {
			continue
		}
		j.find(leftOpen, first.subject(), "%s was opened at %ds and never resolved", strings.TrimPrefix(first.dedupKey, "dlqwatch/"), secondOf(first.arrived))
	}
}
