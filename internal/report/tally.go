package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
	"dlqwatch/internal/snapshot"
)

const (
	// maxRows bounds a family's causes, and its endings. Further causes share a row, and further endings one for each `how`.
	maxRows = 1000
	// maxNames bounds the types and the consumers of a cause.
	maxNames = 5
)

// tally is a family's report in the making. Its size does not grow with the number of letters.
type tally struct {
	*Family
	query        Query
	since, until int64 // Unix milliseconds
	// ledgers has the numbers of those that know the family, and outlines what each of them knows.
	ledgers  []int
	outlines []*FamilyOutline

	causes        map[Failure]*Cause
	endings       map[Outcome]*Ending
	timesToEnd    durations
	pending, lost oldest
}

func newTally(name collectors.Family, query Query) *tally {
	t := &tally{
		Family: &Family{Name: name}, query: query, since: math.MinInt64, until: notEnded,
		causes: map[Failure]*Cause{}, endings: map[Outcome]*Ending{}, pending: oldest{most: query.Listed}, lost: oldest{most: query.Listed},
	}
	if !query.Since.IsZero() {
		t.since = query.Since.UnixMilli()
	}
	if !query.Until.IsZero() {
		t.until = query.Until.UnixMilli()
	}
	return t
}

// add counts a letter once on each side of the sum, if it was pending at some time in the period.
func (t *tally) add(l letter) {
	if l.failed >= t.until || l.ended < t.since {
		return
	}
	var counts Totals
	switch {
	case l.group.Reopened:
		counts.Reopened = 1
	case l.failed < t.since:
		counts.PendingAtStart = 1
	default:
		counts.Arrived = 1
	}
	if l.ended >= t.until {
		counts.PendingAtEnd = 1
		t.pending.add(l)
	} else {
		counts.Ended = 1
		ending := t.ending(l.group.Outcome)
		ending.Letters++
		if ending.State == collectors.Lost {
			counts.Lost = 1
			t.lost.add(l)
		}
		if l.failed != 0 {
			t.timesToEnd.add(l.ended - l.failed)
		}
	}
	t.Totals.add(counts)
	t.cause(l.group.Failure).addLetter(l, counts)
}

func (t *tally) ending(outcome Outcome) *Ending {
	if t.endings[outcome] == nil && len(t.endings) >= maxRows {
		outcome = Outcome{How: outcome.How, By: message.Other}
	}
	if t.endings[outcome] == nil {
		t.endings[outcome] = &Ending{State: outcome.How.State(), Outcome: outcome}
	}
	return t.endings[outcome]
}

func (t *tally) cause(failure Failure) *Cause {
	if t.causes[failure] == nil && len(t.causes) >= maxRows {
		failure = Failure{Cause: message.Other, Reason: message.Other}
	}
	if t.causes[failure] == nil {
		t.causes[failure] = &Cause{Failure: failure}
	}
	return t.causes[failure]
}

func (c *Cause) addLetter(l letter, counts Totals) {
	c.add(counts)
	c.Types, c.Consumers = withName(c.Types, l.group.Type), withName(c.Consumers, l.group.Consumer)
	if l.failed != 0 {
		failed := time.UnixMilli(l.failed).UTC()
		c.First, c.Last = earlier(cmp.Or(c.First, failed), failed), later(c.Last, failed)
	}
}

// withName adds to a sorted list, of which it keeps the first maxNames.
func withName(names []string, name string) []string {
	if i, known := slices.BinarySearch(names, name); name != "" && !known && i < maxNames {
		return slices.Insert(names[:min(len(names), maxNames-1)], i, name)
	}
	return names
}

// finish fills in what follows from the letters.
func (t *tally) finish() {
	t.Causes, t.Endings = slices.AppendSeq([]*Cause{}, maps.Values(t.causes)), slices.AppendSeq([]*Ending{}, maps.Values(t.endings))
	slices.SortFunc(t.Causes, func(a, b *Cause) int {
		return cmp.Or(cmp.Compare(b.letters(), a.letters()), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Cause, b.Cause))
	})
	slices.SortFunc(t.Endings, func(a, b *Ending) int {
		return cmp.Or(cmp.Compare(b.Letters, a.Letters), cmp.Compare(a.How, b.How), cmp.Compare(a.By, b.By), cmp.Compare(a.Why, b.Why),
			cmp.Compare(a.Evidence, b.Evidence))
	})
	if d := t.timesToEnd; d.count > 0 {
		t.TimeToEnd = &TimeToEnd{Median: snapshot.Seconds(d.median()) / 1000, Worst: snapshot.Seconds(d.worst) / 1000}
	}
}

// durations finds the median of any number of milliseconds, by counting how often each occurs to four digits.
type durations struct {
	counts       map[int64]int64
	count, worst int64
}

func (d *durations) add(millis int64) {
	unit := int64(1)
	for millis/unit >= 10_000 {
		unit *= 10
	}
	if d.counts == nil {
		d.counts = map[int64]int64{}
	}
	d.counts[(millis+unit/2)/unit*unit]++
	d.count, d.worst = d.count+1, max(d.worst, millis)
}

// median is the mean of the middle two for an even count.
func (d *durations) median() int64 {
	var sum, below int64
	for _, millis := range slices.Sorted(maps.Keys(d.counts)) {
		for _, middle := range []int64{(d.count - 1) / 2, d.count / 2} {
			if below <= middle && middle < below+d.counts[millis] {
				sum += min(millis, d.worst)
			}
		}
		below += d.counts[millis]
	}
	return sum / 2
}

// oldest keeps the letters that failed first.
type oldest struct {
	most    int
	letters []letter
}

func (o *oldest) add(l letter) {
	if o.letters = append(o.letters, l); len(o.letters) > 2*o.most {
		o.letters = o.chosen()
	}
}

func (o *oldest) chosen() []letter {
	slices.SortFunc(o.letters, func(a, b letter) int {
		return cmp.Or(cmp.Compare(a.failed, b.failed), cmp.Compare(a.ledger, b.ledger), cmp.Compare(a.record, b.record))
	})
	return o.letters[:min(len(o.letters), o.most)]
}
