package traffic_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"dlqwatch/internal/limits"
	"dlqwatch/internal/testing/norace"
)

// eachSeed gives every other seed so little memory that it forgets all the time.
func eachSeed(t *testing.T, run func(t *testing.T, random *rand.Rand, caps limits.Limits, forgets bool)) {
	t.Helper()
	norace.Defer(t)
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, caps := rand.New(rand.NewPCG(seed, 0)), limits.Default()
			if seed%2 == 1 {
				caps.DuplicateIDs, caps.SequenceKeys = 1+random.IntN(80), 1+random.IntN(12)
			}
			run(t, random, caps, seed%2 == 1)
		})
	}
}

func TestOnlyARealRepeatIsADuplicate(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, caps limits.Limits, forgets bool) {
		r := newReader(caps, newWatch())
		var operationOf []int // by id
		lastSeen, idsOf := map[int]int{}, map[int]map[int]bool{}
		for step := range 400 {
			id := len(operationOf)
			switch roll := random.IntN(10); {
			case roll == 0 && id > 0:
				id = random.IntN(id)
			case roll == 1 && id > 0:
				operationOf = append(operationOf, operationOf[random.IntN(id)])
			default:
				operationOf = append(operationOf, id)
				idsOf[id] = map[int]bool{}
			}
			operation := operationOf[id]
			headers := fmt.Sprintf("id=%d op=%d", id, operation)
			switch random.IntN(20) {
			case 0:
				r.Skip(r.now, 1)
				continue
			case 1:
				r.publish(headers + " replay=r")
				same(t, "live findings of a replay", r.findings(), findings{})
				clear(lastSeen) // it takes room of its own
				continue
			}
			r.observe(int32(random.IntN(3)), newMessage(r.now, headers))

			got, repeat := r.findings(), idsOf[operation][id]
			idsOf[operation][id] = true
			shared := len(idsOf[operation]) > 1
			seenAt, seen := lastSeen[id]
			lastSeen[id] = step
			switch {
			case got.Events == 1 && !repeat, got.Operations == 1 && !shared, got.Events+got.Operations > 1:
				t.Fatalf("step %d: %q was taken for a duplicate: %+v", step, headers, got)
			case got.Events == 0 && repeat && (!forgets || seen && step-seenAt < caps.DuplicateIDs),
				got.Operations == 0 && !repeat && shared && !forgets:
				t.Fatalf("step %d: the duplicate %q was missed: %+v", step, headers, got)
			}
		}
	})
}

// Among this many, a 32-bit hash would collide about 20 times.
func TestDistinctIDsNeverCollide(t *testing.T) {
	norace.Defer(t)
	source := newSource(limits.Default(), 1000)
	source.send(300_000)
	same(t, "findings", source.findings(), findings{})
}

// Producers number each key without a hole, and sometimes send the last message again.
func TestNoSkipRestartOrFirstSightInventsAGap(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, caps limits.Limits, _ bool) {
		r := newReader(caps, newWatch())
		sequences := make([]int, 15)
		for key := range sequences {
			sequences[key] = random.IntN(1000)
		}
		produce := func() (partition int32, headers string) {
			key := random.IntN(len(sequences))
			if random.IntN(5) > 0 {
				sequences[key]++
			}
			return int32(key % 3), fmt.Sprintf("key=%d seq=%d", key, sequences[key])
		}
		miss := func() uint64 {
			missed := 1 + random.Uint64N(30)
			for range missed {
				produce()
			}
			return missed
		}
		for step := range 400 {
			r.pass(time.Duration(random.IntN(20)) * time.Second)
			switch random.IntN(40) {
			case 0, 1:
				r.Skip(r.now, miss())
			case 2:
				miss()
				r = newReader(caps, newWatch())
			default:
				partition, headers := produce()
				r.observe(partition, newMessage(r.now, headers))
			}
			if got := r.findings(); got != (findings{}) {
				t.Fatalf("step %d: %+v", step, got)
			}
		}
	})
}

func TestGapsAndLateEventsAreTheModels(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, _ limits.Limits, _ bool) {
		r := reading(newWatch())
		type place struct{ key, sequence int }
		highest, missing := map[int]int{}, map[place]bool{}
		for range 200 {
			key := random.IntN(8)
			top, known := highest[key]
			sequence := top + random.IntN(9) - 5
			var want findings
			switch {
			case known && sequence < top && !missing[place{key, sequence}]:
				want.Late = 1
			case known && sequence <= top:
				delete(missing, place{key, sequence})
			default:
				for skipped := top + 1; known && skipped < sequence; skipped++ {
					missing[place{key, skipped}] = true
				}
				highest[key] = sequence
			}
			want.Gaps = int64(len(missing))
			r.publish(fmt.Sprintf("key=%d seq=%d", key, sequence))
			if got := r.findings(); got != want {
				t.Fatalf("key %d went from %d to %d: %+v, want %+v", key, top, sequence, got, want)
			}
		}
	})
}
