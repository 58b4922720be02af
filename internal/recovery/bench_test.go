package recovery_test

import (
	"runtime"
	"strconv"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

func liveMiB() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// BenchmarkMatch is the cost of one live message that concerns no letter, and the memory of the pending letters.
func BenchmarkMatch(b *testing.B) {
	for _, pending := range []int{0, 300, 1_000_000} {
		b.Run(strconv.Itoa(pending), func(b *testing.B) {
			w := newWorld(b)
			w.edit("backlog_messages: 1000", "backlog_messages: 200000")
			before, begun := liveMiB(), time.Now()
			for i := 1; i <= pending; i++ {
				w.changes.Followed = append(w.changes.Followed, ledger.Followed{
					Family: w.family, Book: book, Record: ledger.RecordID(i), Stamp: time.Now(), ReplayGrace: grace,
					Event: fingerprint("event-" + strconv.Itoa(i)), Key: fingerprint("key-" + strconv.Itoa(i)),
				})
				if i%4096 == 0 || i == pending {
					w.report(collectors.LetterLane, w.readLetters)
				}
			}
			took, held := time.Since(begun), liveMiB()-before
			batch, n := collectors.Batch{Source: w.source, StreamID: collectors.StreamID{Family: w.family, Store: live}}, uint64(0)
			for b.Loop() {
				if batch.Messages == nil {
					batch.Messages = make([]collectors.Published, 0, 1024)
				}
				n++
				const spread = 0x9e3779b97f4a7c15
				event := collectors.Fingerprint(n * spread)
				if batch.Messages = append(batch.Messages, collectors.Published{Event: event, Key: event * event * spread, Offset: n}); n%1024 == 0 {
					w.tracker.Publish(batch)
					batch.Messages = nil
				}
			}
			b.ReportMetric(held, "MiB-held")
			b.ReportMetric(took.Seconds(), "s-to-add")
			runtime.KeepAlive(w)
		})
	}
}
