package ledger

import "dlqwatch/collectors"

// A letter that is older than the process may have been settled through another. While the journal has yet to say,
// such a letter is read and recorded, but rules do not see it. Afterwards those that are still pending are shown to them,
// with their arrivals. All of that is stored with the letters, so a restart in the meantime loses no page.

// deferral marks a letter that was first read during such a wait. It is stored as JSON.
type deferral struct {
	// Wait names the wait, as head.Wait does. Once that is over, the mark means nothing.
	Wait millis `json:"wait"`
	// Arrival and FailedReplay are the events that rules have not been told of.
	Arrival      bool `json:"arrival,omitempty"`
	FailedReplay bool `json:"failed_replay,omitempty"`
}

func (b *book) isDeferred(k *kind) bool {
	return b.head.Wait != 0 && k.Deferral.Wait == b.head.Wait && k.Standing == counted
}

// standingForRules is how the letters of a kind count at present.
func (b *book) standingForRules(k *kind) standing {
	if b.isDeferred(k) {
		return hidden
	}
	return k.Standing
}

// deferralOf returns the mark of a pending letter, which is zero if rules see it at once.
func (a *addition) deferralOf(view claim, record *Record, arrives bool) deferral {
	if len(a.before) > 0 {
		for i := range a.before {
			if was := &a.kindOf(&a.before[i]).kind; a.isDeferred(was) && !arrives {
				return was.Deferral
			}
		}
		return deferral{}
	}
	if !a.ledger.awaitsDecisions || view.standing != counted || !a.mayPrecedeProcess(view) {
		return deferral{}
	}
	if a.head.Wait == 0 {
		a.head.Wait = a.now
	}
	return deferral{Wait: a.head.Wait, Arrival: arrives, FailedReplay: arrives && a.isFailedReplay(view, record)}
}

// mayPrecedeProcess reports whether a letter may have been in its store when the process started.
func (a *addition) mayPrecedeProcess(view claim) bool {
	if view.failure.at != a.stamp && !a.caughtUp { // It has no time of failure, and is taken to have failed when it was first seen.
		return true
	}
	// Ages go by the store's clock, so the start is compared by its age too.
	return age(a.now.time(), view.failure.at) >= a.ledger.options.Uptime()
}

// tell gives rules the events of so many deferred letters.
func (d deferral) tell(to *collectors.DLQEvents, letters int64) {
	if d.Arrival {
		to.Arrived += uint64(letters)
	}
	if d.FailedReplay {
		to.FailedReplays += uint64(letters)
	}
}

// endWaitIfOver ends it once the journal's settlements have been applied, and each deferred letter has a family to page.
func (b *book) endWaitIfOver() {
	if b.head.Wait == 0 || b.ledger.awaitsDecisions || len(b.decided.unapplied) > 0 {
		return
	}
	if !b.behind() || b.index.kinds.count(func(k *kindSlot) bool { return k.dlq == nil && b.isDeferred(&k.kind) }) == 0 {
		b.endWait()
	}
}

func (b *book) endWait() {
	for i := range b.index.kinds.slots {
		if k := &b.index.kinds.slots[i]; k.letters > 0 && k.dlq != nil && b.isDeferred(&k.kind) {
			k.Deferral.tell(&k.dlq.pageable, k.letters)
		}
	}
	b.head.Wait = 0
	b.index.version++ // The levels leave out the deferred letters.
}
