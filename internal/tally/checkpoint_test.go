package tally_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/tally"
)

func bytesIn(checkpoint collectors.Checkpoint) (size int) {
	for key, entry := range checkpoint {
		size += len(key) + len(entry)
	}
	return size
}

// written is the entries that the state file has to write.
func written(before, after collectors.Checkpoint) collectors.Checkpoint {
	changed := maps.Clone(after)
	maps.DeleteFunc(changed, func(key string, entry []byte) bool { return bytes.Equal(before[key], entry) })
	return changed
}

// In a shared store, a family's letters are not spread evenly over the offsets that retention took.
func TestLettersThatLeftWhileDownKeepTheirOwnFates(t *testing.T) {
	p := newProcess(resolvedBy("redrive", everything("booking")))
	for _, offset := range []uint64{0, 1, 2, 3, 4, 5, 100} {
		p.arrive(offset)
	}
	p.poll()
	p.restart()
	p.Resolve("redrive", at(10))
	p.RemoveBelow(at(90), tally.Expired)
	p.add(100, tally.Reread, start)
	expect(t, p.poll()["booking"], 1, events{DealtWith: 6})
}

func TestManyLettersLeaveWhileDown(t *testing.T) {
	p := newProcess(resolvedBy("redrive", everything("booking")))
	for i := range uint64(2000) {
		p.arrive(i)
	}
	p.poll()
	p.restart()
	p.Resolve("redrive", at(700))
	p.RemoveBelow(at(1000), tally.Expired)
	for i := uint64(1000); i < 2000; i++ {
		p.add(i, tally.Reread, start)
	}
	p.Resolve("redrive", at(1500))
	expect(t, p.poll()["booking"], 500, events{DealtWith: 1200, Expired: 300})
}

func TestTheConfigurationChangesBetweenRestarts(t *testing.T) {
	ignoring := own("booking")
	ignoring.IgnoreBefore = start.Add(-time.Hour)
	wider := own("booking")
	wider.Match = typeIs("^(booking|quote)")
	type outcome struct {
		Pending int64
		Events  events
	}
	type outcomes = map[collectors.Family]outcome
	for name, c := range map[string]struct {
		watches []collectors.DLQWatch
		want    outcomes
	}{
		"not at all": {
			[]collectors.DLQWatch{own("booking")},
			outcomes{"booking": {Pending: 2}, collectors.Unassigned: {Pending: 2}},
		},
		"a new family is paged for its young letters, which unassigned has not dealt with": {
			[]collectors.DLQWatch{own("quote"), own("booking")},
			outcomes{"booking": {Pending: 2}, "quote": {2, events{Arrived: 1}}},
		},
		"a wider match looks at young letters anew": {
			[]collectors.DLQWatch{wider},
			outcomes{"booking": {4, events{Arrived: 2}}},
		},
		"a removed family's letters become unassigned": {
			[]collectors.DLQWatch{own("quote")},
			outcomes{"quote": {2, events{Arrived: 1}}, collectors.Unassigned: {2, events{Arrived: 1}}},
		},
		"ignore_before deals with the old letters": {
			[]collectors.DLQWatch{ignoring},
			outcomes{"booking": {1, events{DealtWith: 1}}, collectors.Unassigned: {1, events{DealtWith: 1}}},
		},
		"a new resolver deals with what it has passed": {
			[]collectors.DLQWatch{resolvedBy("redrive", own("booking"))},
			outcomes{"booking": {1, events{DealtWith: 1}}, collectors.Unassigned: {1, events{DealtWith: 1}}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProcess(own("booking"))
			read := func(novelty tally.Novelty) {
				p.Resolve("redrive", at(2))
				p.add(0, novelty, start.Add(-day), "type", "booking")
				p.add(1, novelty, start.Add(-day), "type", "quote")
				p.add(2, novelty, start, "type", "booking")
				p.add(3, novelty, start, "type", "quote")
			}
			read(tally.Found)
			p.poll()
			p.plan.DLQs = c.watches
			p.restart()
			read(tally.Reread)
			got := outcomes{}
			for family, dlq := range p.poll() {
				got[family] = outcome{dlq.Pending, dlq.Events}
			}
			same(t, "families", got, c.want)
			same(t, "stored entries", len(p.stored), len(c.watches)+1)
		})
	}
}

func TestDiscardLeavesOtherEntries(t *testing.T) {
	p := newProcess(everything("booking"))
	p.arrive(0, "id", "a")
	p.poll()
	others := maps.Clone(p.stored)
	p.store.Scope = "another"
	p.restart()
	p.arrive(0, "id", "a")
	p.poll()
	p.Discard(p.stored)
	same(t, "checkpoint", p.stored, others)
}

func TestStateWritesCostWhatChanged(t *testing.T) {
	p := newProcess(everything("booking"))
	const letters = 20_000
	for i := range uint64(letters) {
		p.arrive(i, "id", fmt.Sprint(i))
	}
	p.poll()
	before := p.stored
	p.pass(time.Hour)
	p.poll()
	same(t, "writes of a steady poll", len(written(before, p.stored)), 0)

	copied := collectors.Checkpoint{}
	for key, entry := range before {
		copied[key] = bytes.Clone(entry)
	}
	p.arrive(letters, "id", "new")
	p.Remove(at(0), tally.DealtWith)
	p.poll()
	if changed := written(before, p.stored); len(changed) != 2 || bytesIn(changed) > 8<<10 {
		t.Errorf("one arrival and one removal wrote %d entries of %d bytes", len(changed), bytesIn(changed))
	}
	same(t, "the earlier checkpoint", before, copied)
}

// released is the state format. A change here needs a new format version, and code that reads this one.
var released = map[string]string{
	`tally/"dlq"""/booking/7092659809e4534b`: "05" + "80cfbdcdb634" + "00" + // flags, since, first segment
		"02" + "0001070088c5c98d43" + "0301ac0200e0c9c98d43" + // summaries
		"01" + "03ac0200e0c9c98d43", // sightings
	`tally/"dlq"""/booking/7092659809e4534b/ids/0`: "d24ec4f1a98c6e5b" + "78452aa11af39f9b",
	`tally/"dlq"""/unassigned/7092659809e4534b`:    "0180cfbdcdb634000000",
}

func releasedCheckpoint(tb testing.TB) collectors.Checkpoint {
	tb.Helper()
	checkpoint := collectors.Checkpoint{}
	for key, text := range released {
		entry, err := hex.DecodeString(text)
		if err != nil {
			tb.Fatal(err)
		}
		checkpoint[key] = entry
	}
	return checkpoint
}

func TestTheStoredEncodingIsTheReleasedOne(t *testing.T) {
	p := newProcess(own("booking"))
	p.add(7, tally.Fresh, start.Add(-time.Minute), "type", "booking", "id", "a")
	p.Add(p.now, tally.Letter{At: tally.Position{Partition: 3, Offset: 300}, Message: newMessage(time.Time{}, "type", "booking", "id", "b")})
	p.poll()
	got := map[string]string{}
	for key, entry := range p.stored {
		got[key] = hex.EncodeToString(entry)
	}
	same(t, "checkpoint", got, released)
}

func TestTheReleasedEncodingIsUnderstood(t *testing.T) {
	p := newProcess(own("booking"))
	p.stored = releasedCheckpoint(t)
	p.pass(time.Minute)
	p.restart()
	p.RemoveBelow(at(8), tally.Expired)
	p.Add(p.now, tally.Letter{At: tally.Position{Partition: 3, Offset: 300}, Message: newMessage(time.Time{}, "type", "booking"), Novelty: tally.Reread})
	p.arrive(8, "type", "booking", "id", "a")
	got := p.poll()["booking"]
	expect(t, got, 2, events{Arrived: 1, Expired: 1, FailedReplays: 1})
	same(t, "age", *got.OldestAge, time.Minute)
}

// Whatever is stored, the depth is that of the store, a new letter arrives, and what is saved next is sound.
func FuzzDamagedCheckpoint(f *testing.F) {
	sound := releasedCheckpoint(f)
	keys := slices.Sorted(maps.Keys(sound))
	entry, ids := sound[keys[0]], sound[keys[1]]
	f.Add(entry, ids)
	f.Add(entry[:len(entry)/2], ids[:3])
	f.Add([]byte{1, 0, 0, 0xff, 0xff, 0xff, 0xff, 0x0f}, []byte{})
	f.Add([]byte{1, 0, 0, 2, 0, 1, 9, 0, 0, 0, 9, 2, 1, 0, 0}, slices.Concat(ids, ids))
	f.Fuzz(func(t *testing.T, entry, ids []byte) {
		p := newProcess(resolvedBy("redrive", own("booking")))
		p.stored = collectors.Checkpoint{keys[0]: entry, keys[1]: ids}
		p.restart()
		p.Resolve("redrive", at(3))
		p.RemoveBelow(at(5), tally.Expired)
		p.add(7, tally.Reread, time.Time{}, "type", "booking")
		p.arrive(8, "type", "booking", "id", "c")
		if got := p.pollWith(tally.Status{Partial: true})["booking"]; got.Pending != 2 || got.Events.Arrived != 1 || *got.OldestAge < 0 {
			t.Fatalf("got %+v", got)
		}
		p.poll()
		p.restart()
		p.add(8, tally.Reread, start, "type", "booking")
		expect(t, p.poll()["booking"], 1, events{DealtWith: 1})
	})
}

func TestNoveltiesKeepTheirStoredValues(t *testing.T) {
	same(t, "fresh, reread and found", []tally.Novelty{tally.Fresh, tally.Reread, tally.Found}, []tally.Novelty{0, 1, 2})
}
