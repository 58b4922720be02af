package ledger

import (
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
)

// level is the pending letters of one DLQ, or those of them that rules see.
type level struct {
	pending, due, exhausted int64
	reasons                 map[string]int64
	causes                  map[cause.ID]collectors.CauseLevel
	signals                 []int64
	oldest, retainedFrom    millis
	dueSince, expires       seconds
}

// levels is how one DLQ stands. It is never changed once it has been summed up.
type levels struct {
	all, pageable      level
	doubtful, deferred int64
	// stale and unrecorded count the pending letters that have to be read again, and those without a record.
	stale, unrecorded int64
	newest            []collectors.Letter
}

// cachedLevels spares a report in which nothing has changed the walk through the blocks.
type cachedLevels struct {
	byDLQ   map[*dlq]*levels
	version uint64
	until   seconds
}

func newLevel(signals int) level {
	return level{
		reasons: map[string]int64{}, causes: map[cause.ID]collectors.CauseLevel{}, signals: make([]int64, signals),
		oldest: noMillis, retainedFrom: noMillis, dueSince: noSeconds, expires: noSeconds,
	}
}

func (b *book) currentLevels(now seconds) map[*dlq]*levels {
	x := &b.index
	if c := &b.levels; c.byDLQ != nil && c.version == x.version && now < c.until {
		return c.byDLQ
	}
	b.levels = cachedLevels{byDLQ: map[*dlq]*levels{}, version: x.version, until: noSeconds}
	for _, d := range b.dlqs {
		signals := len(d.watches[0].Signals)
		b.levels.byDLQ[d] = &levels{all: newLevel(signals), pageable: newLevel(signals)}
	}
	byKind := make([]*levels, len(x.kinds.slots))
	for i := range x.kinds.slots {
		if k := &x.kinds.slots[i]; k.letters > 0 && k.dlq != nil && k.Reading != unread {
			byKind[i] = b.levels.byDLQ[k.dlq]
			byKind[i].addKind(k, b.standingForRules(&k.kind), b.stale(&k.kind))
		}
	}
	for blk := range x.all() {
		s := x.summaryOf(blk, now)
		b.levels.until = min(b.levels.until, s.nextDue)
		for i := range s.groups {
			if g := &s.groups[i]; byKind[g.kind] != nil {
				k := x.kinds.of(g.kind)
				byKind[g.kind].each(b.standingForRules(&k.kind), func(l *level) { l.addGroup(g, k.Cause) })
			}
		}
	}
	for d, l := range b.levels.byDLQ {
		l.newest = b.listNewest(d, l.pageable.pending, now)
	}
	return b.levels.byDLQ
}

// each calls add for the levels that letters of a standing count in.
func (l *levels) each(s standing, add func(*level)) {
	if s.pending() {
		add(&l.all)
	}
	if s == counted {
		add(&l.pageable)
	}
}

func (l *levels) addKind(k *kindSlot, forRules standing, stale bool) {
	if forRules != k.Standing {
		l.deferred += k.letters
	}
	switch {
	case k.Standing == doubtful:
		l.doubtful += k.letters
	case !k.Standing.pending():
	case stale:
		l.stale += k.letters
	case k.Reading == unrecorded:
		l.unrecorded += k.letters
	}
	l.each(forRules, func(l *level) {
		l.pending += k.letters
		if k.Exhausted {
			l.exhausted += k.letters
		}
		l.reasons[k.Reason] += k.letters
		l.causes[k.Cause] = l.causes[k.Cause].Plus(collectors.CauseLevel{Letters: k.letters})
		for i := range min(len(l.signals), len(k.Signals)) {
			if k.Signals[i] == '1' && !stale {
				l.signals[i] += k.letters
			}
		}
	})
}

func (l *level) addGroup(g *group, id cause.ID) {
	if g.oldest != noMillis {
		l.causes[id] = l.causes[id].Plus(collectors.CauseLevel{Oldest: g.oldest.time()})
	}
	l.oldest, l.retainedFrom, l.expires = min(l.oldest, g.oldest), min(l.retainedFrom, g.retainedFrom), min(l.expires, g.expires)
	l.due, l.dueSince = l.due+int64(g.due), min(l.dueSince, g.dueSince)
}

// fill gives a DLQ its levels.
func (l *level) fill(out *collectors.DLQ, watch *collectors.DLQWatch, status *collectors.Status, now time.Time) {
	out.Pending, out.Reasons, out.Causes, out.FillRatio = l.pending, l.reasons, l.causes, status.FillRatio
	if len(l.signals) > 0 {
		out.Signals = make(map[collectors.SignalName]int64, len(l.signals))
		for i, letters := range l.signals {
			out.Signals[watch.Signals[i].Signal] = letters
		}
	}
	if l.pending == 0 {
		out.OldestAge = new(time.Duration(0))
	} else if l.oldest != noMillis {
		out.OldestAge = new(age(now, l.oldest))
	}
	out.ExpiresIn = l.expiresIn(status.Retention, now)
	if status.Retries != nil {
		out.Retries = l.retries(status, watch, now)
	}
}

func (l *level) expiresIn(retention time.Duration, now time.Time) (left *time.Duration) {
	if retention > 0 && l.retainedFrom != noMillis {
		left = new(max(0, retention-age(now, l.retainedFrom)))
	}
	if own := l.expires.millis().time(); own.Before(collectors.Never) && (left == nil || own.Sub(now) < *left) {
		left = new(max(0, own.Sub(now)))
	}
	return left
}

func (l *level) retries(status *collectors.Status, watch *collectors.DLQWatch, now time.Time) *collectors.Retries {
	due, exhausted := status.Retries(watch)
	if !due && !exhausted {
		return nil
	}
	var retries collectors.Retries
	if due {
		retries.Due, retries.Overdue = new(l.due), new(age(now, l.dueSince.millis()))
	}
	if exhausted {
		retries.Exhausted = new(l.exhausted)
	}
	return &retries
}
