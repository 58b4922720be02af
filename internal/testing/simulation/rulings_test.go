package simulation_test

import (
	"fmt"
	"slices"
)

const (
	// journalBound is how long a process that can reach the journal may take to be in step with it:
	// the timeout of a call that hung, the pause after it, and the promised two seconds.
	journalBound seconds = 6
	// journalWait is how long a process without a copy may keep back the pages for older letters.
	journalWait seconds = 30
)

// act is what a person asks for.
type act string

const (
	settling  act = "settlement"
	undoing   act = "undo"
	silencing act = "silence"
	lifting   act = "lift"
	// repairing puts a key in order. It is asked of no process, so only its letter has the ruling.
	repairing act = "repair"
)

// answer is what they were told.
type answer int

const (
	unanswered answer = iota
	accepted
	refused
)

// ruling is one decision of a person.
type ruling struct {
	id              string
	act             act
	process         int
	began, answered seconds
	outcome         answer

	letter *letter // of a settlement or an undo
	// A silence covers families until a time, under the names that one configuration has.
	covers []family
	until  seconds
	named  setup
	lifts  *ruling
}

func (r *ruling) String() string {
	text := fmt.Sprintf("the %s %s of process %d at %ds (%s at %ds)",
		r.act, r.id, r.process, r.began, [...]string{"no answer", "accepted", "refused"}[r.outcome], r.answered)
	if r.letter != nil {
		text += " for " + r.letter.key
	}
	return text
}

// mayHold reports whether any process may have acted on the decision by a time.
func (r *ruling) mayHold(t seconds) bool { return r.outcome != refused && r.began <= t }

// followRulings works out, for each decision, process and second, whether the process must have had it.
// It must once it has accepted it, or has been able to read it in the journal for long enough, and until it loses state.
func (j *judge) followRulings() {
	j.has = map[*ruling][][]bool{}
	for _, r := range j.rulings {
		for p := range j.layout.processes {
			has := make([]bool, j.end)
			for t, offered, knows := r.began, seconds(0), false; t < j.end; t++ {
				f := j.at(p, t)
				if offered++; !f.offered[r.id] || !j.watches(p, t, journalServer) || f.setup.journals != j.at(p, max(0, t-1)).setup.journals {
					offered = 0
				}
				// Without a journal, an accepted decision is on the disk. With one, a kill may come before the copy's commit.
				forgot := f.forgot == forgotAll || (j.layout.hasJournal && (f.forgot == forgotUnsaved || f.began && t <= r.answered+2))
				knows = (knows && !forgot) || offered > journalBound || (p == r.process && r.outcome == accepted && t == r.answered+1 && !forgot)
				has[t] = knows
			}
			j.has[r] = append(j.has[r], has)
		}
	}
}

// hadThroughout reports whether a process must have had a decision for long enough to have read its stores since.
func (j *judge) hadThroughout(r *ruling, p int, t seconds) bool {
	return t >= readBound && !slices.Contains(j.has[r][p][t-readBound:min(t+1, j.end)], false)
}

// maySeemSettled reports whether a process may take a letter for settled: some settlement is not known to have been undone.
func (j *judge) maySeemSettled(l *letter, p int, t seconds) bool {
	for _, r := range slices.Backward(l.rulings) {
		switch {
		case (r.act == settling || r.act == repairing) && r.mayHold(t):
			return true
		case r.act == undoing && r.mayHold(t) && j.hadThroughout(r, p, t):
			// An undo from a clock that is behind seems to have come before the repair.
			return l.rulings[0].act == repairing && min(j.at(r.process, r.began).clockError, j.at(r.process, min(r.began+1, j.end-1)).clockError) < 0
		}
	}
	return false
}

// mustSeemSettled reports whether a process has a settlement of a letter that nobody has tried to undo.
func (j *judge) mustSeemSettled(l *letter, p int, t seconds) bool {
	for _, r := range slices.Backward(l.rulings) {
		switch {
		case r.act == undoing && r.mayHold(t):
			return false
		case r.act == settling && r.mayHold(t) && j.hadThroughout(r, p, t):
			return true
		}
	}
	return false
}

// mustSeemPending and maySeemPending bound what a process that can read a letter's store makes of it.
func (j *judge) mustSeemPending(l *letter, p int, t seconds) bool {
	return l.pendingAt(t) && !j.maySeemSettled(l, p, t)
}

func (j *judge) maySeemPending(l *letter, p int, t seconds) bool {
	return l.pendingAt(t) && !j.mustSeemSettled(l, p, t)
}

// lifeBegan is when the process that runs at a time was started.
func (j *judge) lifeBegan(p int, t seconds) seconds {
	t = min(t, j.end-1)
	for t > 0 && !j.at(p, t).began {
		t--
	}
	return t
}

// mayAwaitJournal reports whether a process may still be keeping back the letters from before its start.
func (j *judge) mayAwaitJournal(p int, t seconds) bool {
	if !j.layout.hasJournal {
		return false
	}
	began := j.lifeBegan(p, t)
	reaches := func(t seconds) bool { return j.watches(p, t, journalServer) }
	if j.storedLook(p, journalServer, 0, began) {
		return t <= j.afterRunning(p, began, journalBound)
	}
	return t <= j.afterRunning(p, began, journalWait) && firstSpan(began, t, journalBound, reaches) == never
}

// mayKeepBack reports whether a letter is one of those.
func (j *judge) mayKeepBack(l *letter, p int, t seconds) bool {
	return j.mayAwaitJournal(p, t) && l.born <= j.lifeBegan(p, t)
}

// settledBeforeFirstSight reports whether a letter was settled before a process could first have seen it, and the journal
// told the process so in time. Such a letter never pages there, unless it is undone or leaves its store in the meantime.
func (j *judge) settledBeforeFirstSight(l *letter, p int, sent seconds) bool {
	began := j.lifeBegan(p, sent)
	for t := began; t > l.born && j.at(p, t).forgot != forgotAll; t-- {
		if j.at(p, t-1).exists {
			return false
		}
	}
	patience := journalBound
	if firstSpan(0, began+1, 1, func(t seconds) bool { return j.at(p, t).forgot == forgotAll && !j.existedIn(p, t, began) }) != never {
		patience = journalWait - journalBound
	}
	if slices.ContainsFunc(l.rulings, func(r *ruling) bool { return r.act == undoing && r.mayHold(sent) }) {
		return false
	}
	return slices.ContainsFunc(l.rulings, func(r *ruling) bool {
		offered := func(t seconds) bool { return j.at(p, t).offered[r.id] && j.at(p, t).running }
		told := firstSpan(began, began+patience, journalBound, func(t seconds) bool { return j.watches(p, t, journalServer) })
		return r.act == settling && told != never && l.ended > told+readBound && firstSpan(began, told+1, told+1-began, offered) != never
	})
}

func (j *judge) existedIn(p int, from, to seconds) bool {
	return firstSpan(from, to, 1, func(t seconds) bool { return j.at(p, t).exists }) != never
}

// isLifted reports whether a silence has a lift for which something holds.
func (j *judge) isLifted(silence *ruling, holds func(*ruling) bool) bool {
	return slices.ContainsFunc(j.rulings, func(r *ruling) bool { return r.lifts == silence && holds(r) })
}

// maySeemSilenced reports whether a process may hold back a subject. Any silence may hold back the incident that families share.
func (j *judge) maySeemSilenced(about subject, p int, t seconds) bool {
	return slices.ContainsFunc(j.rulings, func(r *ruling) bool {
		return r.act == silencing && r.mayHold(t) && t+min(0, j.at(p, t).clockError) <= r.until &&
			(about.family == "" || slices.Contains(r.covers, about.family)) && !j.isLifted(r, func(lift *ruling) bool { return j.has[lift][p][t] })
	})
}

// mustSeemSilenced leaves out a clock that has been wrong, and a name that has changed.
func (j *judge) mustSeemSilenced(about subject, p int, t seconds) bool {
	return slices.ContainsFunc(j.rulings, func(r *ruling) bool {
		if r.act != silencing || !j.has[r][p][t] || t >= r.until-1 || j.isLifted(r, func(lift *ruling) bool { return lift.mayHold(t) }) {
			return false
		}
		all := len(r.covers) == len(families)
		clockWasWrong := firstSpan(r.began, t+1, 1, func(t seconds) bool { return j.at(p, t).clockError != 0 }) != never
		return !clockWasWrong && (all || (slices.Contains(r.covers, about.family) && j.at(p, t).setup == r.named))
	})
}

// mayPage reports whether nothing outside a process held up a subject's pages.
func (j *judge) mayPage(about subject, p int, t seconds) bool {
	return j.delivers(p, t, about.definition().severity) && !j.maySeemSilenced(about, p, t)
}

// depthFollowsDecisions finds a settled letter that comes back, and a pending one that has gone, in what each process shows.
func (j *judge) depthFollowsDecisions() {
	for p := range j.layout.processes {
		for _, f := range []family{booking, payments} {
			j.depthFollowsDecisionsIn(subject{family: f, rule: growthRule}, p)
		}
	}
}

func (j *judge) depthFollowsDecisionsIn(about subject, p int) {
	for t, seen := seconds(1), seconds(0); t < j.end; t++ {
		f := j.at(p, t)
		if seen++; !j.sees(about, p, t) || f.loads != j.at(p, t-1).loads {
			seen = 0
		}
		shown, known := f.pending[about.family]
		if !known || seen <= readBound {
			continue
		}
		least, most := 0, 0
		for _, l := range j.letters {
			if f.setup.owner(l.topic) != about.family {
				continue
			}
			if l.born < t-readBound && j.mustSeemPending(l, p, t) {
				least++
			}
			if l.born <= t && l.ended >= t-readBound && !j.mustSeemSettled(l, p, t) {
				most++
			}
		}
		if j.tally["depths judged"]++; shown < least || shown > most {
			j.find(miscounted, about, "process %d showed %d pending letters at %ds, and there were %d to %d", p, shown, t, least, most)
			return
		}
	}
}

// silencesHold allows for a trigger that was queued before the silence, until the process has had the time to send it.
func (j *judge) silencesHold() {
	for _, r := range j.requests {
		about, p, sent := r.subject(), r.process, secondOf(r.sent)
		if !r.isTrigger || sent >= j.end {
			continue
		}
		from := sent + 1
		for from > j.lifeBegan(p, sent) && j.mustSeemSilenced(about, p, from-1) {
			from--
		}
		if firstSpan(from, sent, 2*sendBound, func(t seconds) bool { return j.delivers(p, t, r.severity) }) != never {
			j.find(falsePage, about, "process %d sent a trigger at %ds, under a silence since %ds", p, sent, from)
		}
	}
}

// answersAreTrue holds what people were told against the journal, and has the journal filled by whoever has what it lacks.
func (j *judge) answersAreTrue() {
	for _, r := range j.rulings {
		j.tally[fmt.Sprint("decisions ", [...]string{"without an answer", "accepted", "refused"}[r.outcome])]++
		spoiled := func(t seconds) bool {
			f := j.at(r.process, t)
			return !j.watches(r.process, t, journalServer) || f.loads != j.at(r.process, r.began).loads || (!f.diskWell && !j.layout.hasJournal)
		}
		if r.outcome != accepted && r.answered < j.end && firstSpan(r.began, min(j.end, r.answered+2), 1, spoiled) == never {
			j.find(lost, subject{rule: "decisions"}, "%s was not accepted, though nothing was wrong", r)
		}
		for p := range j.layout.processes {
			if r.outcome == refused && firstSpan(0, j.end, 1, func(t seconds) bool { return j.at(p, t).offered[r.id] }) != never {
				j.find(falsePage, subject{rule: "decisions"}, "%s is in the journal", r)
			}
			lacking := func(t seconds) bool {
				return j.has[r][p][t] && j.watches(p, t, journalServer) && !j.at(p, t).offered[r.id]
			}
			if due := firstSpan(r.began, j.end, longestCopy, lacking); j.layout.hasJournal && due != never {
				j.find(lost, subject{rule: "decisions"}, "process %d had not given the journal %s by %ds", p, r, due)
			}
		}
	}
}

// longestCopy is how long a process may take to fill the journal, if a call that moved entries has just hung.
const longestCopy = 30 + journalBound
