package tally_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/tally"
)

const partitions = 2

var families = []collectors.Family{"booking", "settlement", collectors.Unassigned}

// modelLetter is everything about one letter. Only booking has a resolver.
type modelLetter struct {
	at          tally.Position
	family      collectors.Family
	key, reason string
	failed      time.Time

	deleted, resolved, pastRetention bool
	// counted means that a committed poll has read it, and settled that a whole one has come since it left.
	counted, settled bool
}

func (l *modelLetter) stored() bool  { return !l.deleted && !l.pastRetention }
func (l *modelLetter) pending() bool { return l.stored() && !l.resolved }

// totals is what a family's counters must say. A letter that was dealt with and then passed retention,
// with no whole poll between, may be counted either way.
type totals struct{ arrived, left, leastExpired, mostExpired uint64 }

// world is a store, a collector that reads it into a tally, and what the tally should then say.
type world struct {
	*process
	random *rand.Rand
	// crowded worlds hold more letters than are stored one by one, so why each left in an absence is an estimate.
	crowded bool

	logs              [partitions][]*modelLetter
	committed, starts [partitions]int
	cursors           [partitions]int // stored with the checkpoint
	unread            []*modelLetter  // since the restart

	want map[collectors.Family]totals
	got  map[collectors.Family]events
}

func (w *world) write(letters int) {
	for range letters {
		p := w.random.IntN(partitions)
		w.logs[p] = append(w.logs[p], &modelLetter{
			at:     tally.Position{Partition: int32(p), Offset: uint64(len(w.logs[p]))},
			family: families[w.random.IntN(len(families))],
			key:    strconv.Itoa(w.random.IntN(12)),
			reason: "Error" + strconv.Itoa(w.random.IntN(4)),
			failed: w.now.Add(-time.Duration(w.random.IntN(600)) * time.Second),
		})
	}
}

func (w *world) advance(marks *[partitions]int, passed func(*modelLetter)) {
	p := w.random.IntN(partitions)
	to := marks[p] + w.random.IntN((len(w.logs[p])-marks[p])/2+2)
	for ; marks[p] < min(to, len(w.logs[p])); marks[p]++ {
		passed(w.logs[p][marks[p]])
	}
}

func (w *world) deleteOne() {
	if log := w.logs[w.random.IntN(partitions)]; len(log) > 0 {
		l := log[w.random.IntN(len(log))]
		l.deleted = l.deleted || !l.pastRetention
	}
}

func (w *world) kill() {
	w.restart()
	w.unread = nil
	for p, log := range w.logs {
		w.unread = append(w.unread, log[:w.cursors[p]]...)
	}
	w.random.Shuffle(len(w.unread), func(i, j int) { w.unread[i], w.unread[j] = w.unread[j], w.unread[i] })
}

func (w *world) give(l *modelLetter, novelty tally.Novelty) {
	if l.stored() {
		m := newMessage(l.failed, "type", string(l.family), "key", l.key, "error", l.reason+": boom")
		w.Add(w.now, tally.Letter{At: l.at, Message: m, Novelty: novelty})
	}
}

// read is one Collect, which fails after some letters. It returns the cursors to store.
func (w *world) read(letters int) (cursors [partitions]int, whole bool) {
	cursors, whole = w.cursors, true
	for p, log := range w.logs {
		w.Resolve("redrive", tally.Position{Partition: int32(p), Offset: uint64(w.committed[p])})
		w.RemoveBelow(tally.Position{Partition: int32(p), Offset: uint64(w.starts[p])}, tally.Expired)
		for _, l := range log {
			if l.deleted {
				w.Remove(l.at, tally.DealtWith)
			}
		}
		for ; cursors[p] < len(log) && letters > 0; cursors[p], letters = cursors[p]+1, letters-1 {
			w.give(log[cursors[p]], tally.Fresh)
		}
		whole = whole && cursors[p] == len(log)
	}
	for ; len(w.unread) > 0 && letters > 0; w.unread, letters = w.unread[1:], letters-1 {
		w.give(w.unread[0], tally.Reread)
	}
	return cursors, whole && len(w.unread) == 0
}

func (w *world) collect(t *testing.T, letters int) {
	var whole bool
	w.cursors, whole = w.read(letters)
	dlqs := w.pollWith(tally.Status{Partial: !whole})
	pending := w.account(whole)
	for _, family := range families {
		dlq, got, want := dlqs[family], w.got[family], w.want[family]
		got = events{Arrived: got.Arrived + dlq.Events.Arrived, DealtWith: got.DealtWith + dlq.Events.DealtWith, Expired: got.Expired + dlq.Events.Expired}
		w.got[family] = got
		same(t, "arrivals of "+string(family), got.Arrived, want.arrived)
		if !whole {
			if dlq.Pending > int64(len(pending[family])) || (dlq.Family != "" && !dlq.Partial) {
				t.Fatalf("a partial read gave %+v of %d letters", dlq, len(pending[family]))
			}
			continue
		}
		same(t, "letters that left "+string(family), got.DealtWith+got.Expired, want.left)
		if !w.crowded && (got.Expired < want.leastExpired || got.Expired > want.mostExpired) {
			t.Fatalf("%s has %+v, want %+v", family, got, want)
		}
		if want.arrived > 0 {
			w.compareLevels(t, dlq, pending[family])
		}
	}
}

// account brings the model up to a committed poll, and returns what is pending.
func (w *world) account(whole bool) map[collectors.Family][]*modelLetter {
	pending := map[collectors.Family][]*modelLetter{}
	for p, log := range w.logs {
		for _, l := range log[:w.cursors[p]] {
			want := w.want[l.family]
			if !l.counted && l.stored() {
				l.counted = true
				want.arrived++
			}
			if l.pending() {
				pending[l.family] = append(pending[l.family], l)
			} else if whole && l.counted && !l.settled {
				l.settled = true
				want.left++
				if l.pastRetention {
					want.mostExpired++
				}
				if !l.deleted && !l.resolved {
					want.leastExpired++
				}
			}
			w.want[l.family] = want
		}
	}
	return pending
}

func (w *world) compareLevels(t *testing.T, got collectors.DLQ, pending []*modelLetter) {
	reasons, keys := map[string]int64{}, map[string]bool{}
	var age time.Duration
	for _, l := range pending {
		reasons[l.reason]++
		if l.family != collectors.Unassigned {
			keys[l.key] = true
		}
		age = max(age, w.now.Sub(l.failed))
	}
	same(t, "depth", got.Pending, int64(len(pending)))
	same(t, "reasons", got.Reasons, reasons)
	same(t, "keys", collectors.DistinctKeys(got.Keys), len(keys))
	same(t, "age", got.OldestAge, &age)
	same(t, "partial", got.Partial, false)
}

func (w *world) step(t *testing.T) {
	w.pass(time.Duration(w.random.IntN(90)) * time.Second)
	switch w.random.IntN(11) {
	case 0, 1:
		w.write(1 + w.random.IntN(6))
	case 2:
		w.advance(&w.committed, func(l *modelLetter) { l.resolved = l.family == "booking" })
	case 3:
		w.advance(&w.starts, func(l *modelLetter) { l.pastRetention = true })
	case 4:
		w.deleteOne()
	case 5:
		w.kill()
	case 6: // killed between reading and committing
		w.read(w.random.IntN(20))
		w.Report(w.now, tally.Status{Partial: true})
		w.kill()
	case 7: // the store cannot be reached
		w.Problems(collectors.Unreadable, "down")
		w.Save(w.stored)
	case 8:
		w.collect(t, w.random.IntN(12))
	case 9:
		w.collect(t, w.random.IntN(2*len(w.logs[0])+1))
	default:
		w.collect(t, 1<<30)
	}
}

func TestAnyHistoryGivesTheModelsNumbers(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &world{
				process: newProcess(resolvedBy("redrive", own("booking")), own("settlement")),
				random:  rand.New(rand.NewPCG(seed, 0)),
				crowded: seed%40 == 0,
				want:    map[collectors.Family]totals{},
				got:     map[collectors.Family]events{},
			}
			w.collect(t, 0)
			if w.crowded {
				w.write(2500)
			}
			for range 120 {
				w.step(t)
			}
			w.collect(t, 1<<30)
		})
	}
}

// A table's positions are hashes, so its rows come and go anywhere among the others.
func TestRowsComeAndGoInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 0))
	p := newProcess(everything("booking"))
	p.store.Unordered = true
	p.restart()
	rows := map[uint64]time.Time{}
	var ids []uint64
	for round := range 40 {
		down := round%5 == 4
		var want events
		for range random.IntN(len(ids)/2 + 1) {
			i := random.IntN(len(ids))
			if !down {
				p.Remove(at(ids[i]), tally.DealtWith)
			}
			delete(rows, ids[i])
			ids[i], ids = ids[len(ids)-1], ids[:len(ids)-1]
			want.DealtWith++
		}
		if down {
			p.restart()
			for _, id := range ids {
				p.add(id, tally.Reread, rows[id], "key", strconv.FormatUint(id, 10))
			}
		}
		for range random.IntN(700) {
			id := random.Uint64()
			ids, rows[id] = append(ids, id), p.now.Add(-time.Duration(random.IntN(1<<random.IntN(25)))*time.Second)
			p.add(id, tally.Fresh, rows[id], "key", strconv.FormatUint(id, 10))
			want.Arrived++
		}

		got := p.poll()["booking"]
		expect(t, got, int64(len(rows)), want)
		same(t, "keys", collectors.DistinctKeys(got.Keys), len(rows))
		var age time.Duration
		for _, failed := range rows {
			age = max(age, p.now.Sub(failed))
		}
		same(t, "age", *got.OldestAge, age)
		p.Sweep(func(at tally.Position, stamp time.Time) tally.Fate {
			if !stamp.Equal(rows[at.Offset]) {
				t.Fatalf("row %d is stamped %v, want %v", at.Offset, stamp, rows[at.Offset])
			}
			return tally.Pending
		})
	}
}
