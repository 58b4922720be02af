package tally

import (
	"time"

	"dlqwatch/collectors"
)

// Pending returns a letter as each entry sees it in which Add would count it as pending. It remembers nothing.
func (t *Tally) Pending(now time.Time, l Letter) []collectors.PendingLetter {
	l.Novelty = Found
	var all []collectors.PendingLetter
	t.eachClaimant(&l, func(e *entry) {
		failed, _ := e.failureTime(now, &l)
		if _, pending := e.standing(&l, e.outside(&l), failed); !pending {
			return
		}
		letter := collectors.PendingLetter{
			DLQ: e.watch.Label(t.store.Name), Store: t.store.Name, Where: l.Where,
			Message: l.Message, Envelope: &e.watch.Envelope, Failure: &e.watch.Failure, Reason: e.reason(&l),
		}
		if letter.Where == "" {
			letter.Where = t.store.Word(l.At)
		}
		// A stray letter most likely keeps its fields where its neighbours do.
		if e == t.unassigned && len(t.elsewhere) > 0 {
			letter.Envelope = &t.elsewhere[0].Envelope
		}
		all = append(all, letter)
	})
	return all
}
