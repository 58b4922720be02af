package simulation_test

import "slices"

// servers lists those that a subject's signal is read from.
func (s subject) servers() []server {
	if s.family == "" {
		return []server{s.server}
	}
	return serversOf[s.family]
}

func (j *judge) runs(p int, about subject) bool {
	if about.family != "" {
		return j.layout.runs(p, about.family)
	}
	if about.server == journalServer {
		return j.layout.hasJournal
	}
	return slices.ContainsFunc(families, func(f family) bool { return j.layout.runs(p, f) && slices.Contains(serversOf[f], about.server) })
}

// holds reports whether the condition of a subject was true, under the configuration of a process.
// That of a rule on arrivals is that a letter is pending.
func (j *judge) holds(about subject, on signal, p int, t seconds) bool {
	return j.holdsBy(j.mustSeemPending, about, on, p, t)
}

// holdsBy is holds with another test of whether a letter is pending.
func (j *judge) holdsBy(pending func(*letter, int, seconds) bool, about subject, on signal, p int, t seconds) bool {
	switch f := &j.frames[t]; on {
	case lagging:
		return f.lagging
	case lowStock:
		return f.lowStock
	case storming:
		return f.storming
	case blindness:
		return slices.ContainsFunc(about.servers(), func(s server) bool { return f.processes[p].cutOff[s] })
	case overdue, arrival:
		return slices.ContainsFunc(j.letters, func(l *letter) bool {
			return pending(l, p, t) && f.processes[p].setup.owner(l.topic) == about.family && (on == arrival || t-l.born >= oldLetter)
		})
	default:
		return false
	}
}

// sees reports whether a process could tell if a subject's condition held. It can always tell that it is blind.
func (j *judge) sees(about subject, p int, t seconds) bool {
	if about.rule == blindRule {
		return j.at(p, t).running
	}
	return j.watches(p, t, about.servers()...)
}

// subjectsOf lists the rules that may page for an event. The refunds' are those of both families that claim them in turn.
func subjectsOf(e *event) (subjects []subject) {
	for _, r := range ruleTable {
		if r.signal == e.signal && (e.letter == nil || e.letter.topic == refunds || setup{}.owner(e.letter.topic) == r.family) {
			subjects = append(subjects, subject{family: r.family, rule: r.name})
		}
	}
	return subjects
}

// ownSubject is the one of those that has the event under a configuration.
func ownSubject(e *event, s setup) subject {
	subjects := subjectsOf(e)
	return subjects[max(0, slices.IndexFunc(subjects, func(about subject) bool { return e.letter != nil && about.family == s.owner(e.letter.topic) }))]
}

// storedLook reports whether a process had read a server within a span of time, and still had that on its disk at the end.
func (j *judge) storedLook(p int, on server, from, to seconds) bool {
	for t := from; t <= to; t++ {
		if j.at(p, t).forgot == forgotAll {
			from = t
		}
	}
	return firstSpan(from, to, readBound, func(t seconds) bool { return j.watches(p, t, on) && j.at(p, t).diskWell }) != never
}

// knowledge returns, for each second, whether a process must have known of an event. It knows once it has watched for readBound
// while the server showed the event, and until it loses state.
func (j *judge) knowledge(p int, e *event) []bool {
	known := make([]bool, j.end)
	canCompare := j.storedLook(p, e.server, e.lookedSince, e.at)
	for t, watched, knows := e.at, seconds(0), false; t < j.end; t++ {
		f := j.at(p, t)
		canCompare, knows = canCompare && f.forgot != forgotAll, knows && f.forgot == forgotNothing
		young := e.signal == arrival && e.letter.pendingAt(t) && t-e.at < youngLetter
		shown := young || (canCompare && t < e.traceUntil)
		if e.letter != nil {
			// What may have been settled by the time that it is first seen, or by the time that it is lost, need not page.
			settled := j.maySeemSettled(e.letter, p, t) || (e.signal == loss && j.maySeemSettled(e.letter, p, e.at))
			// Only an undo of a letter that is still there brings it back.
			gone := !e.letter.pendingAt(t) && len(e.letter.rulings) > 0
			shown = shown && !settled && !gone && !j.mayKeepBack(e.letter, p, t)
		}
		if watched++; !shown || !j.watches(p, t, e.server) || !j.runs(p, ownSubject(e, f.setup)) {
			watched = 0
		}
		knows = knows || watched >= readBound
		known[t] = knows
	}
	return known
}

// inLagGrace reports whether a process may still have been giving consumers time after an outage of the broker.
func (j *judge) inLagGrace(p int, t seconds) bool {
	for watched := seconds(0); t >= 0 && watched < lagGrace+readBound; t-- {
		switch f := j.at(p, t); {
		case f.cutOff[broker]:
			return true
		case f.running && f.diskWell:
			watched++
		}
	}
	return false
}

// lastResolve returns the last resolve of a subject that had taken effect by a time, or nil.
func (j *judge) lastResolve(about subject, by seconds) *request {
	for _, r := range slices.Backward(j.effects[about]) {
		if !r.isTrigger && secondOf(r.arrived) <= by {
			return r
		}
	}
	return nil
}
