package traffic_test

import (
	"runtime"
	"strconv"
	"testing"

	"dlqwatch/collectors"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/message"
)

// source sends healthy messages with every field in a header, and allocates nothing itself.
type source struct {
	*reader
	message    *message.Message
	keys, sent uint64
}

func newSource(caps limits.Limits, keys uint64) *source {
	const long = "=0b1c9f52-7d0e-4c55-9a51-000000000000 "
	headers := "id" + long + "op" + long + "key" + long + "seq" + long + "type=booking.confirmed from=booking-service v=2"
	return &source{reader: newReader(caps, newWatch(supports("projector", "1", "2"))), message: newMessage(start, headers), keys: keys}
}

func (s *source) send(messages int) {
	set := func(header, prefix int, n uint64) {
		value := &s.message.Headers[header].Value
		*value = strconv.AppendUint((*value)[:prefix], n, 10)
	}
	for range messages {
		set(0, 24, s.sent)
		set(1, 24, s.sent)
		set(2, 24, s.sent%s.keys)
		set(3, 0, s.sent/s.keys)
		s.Observe(s.now, int32(s.sent/512%8), s.sent, s.message)
		s.sent++
	}
}

func liveMiB() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// BenchmarkObserve has every table at its limit, where each look-up misses the processor's caches.
// It takes a checkpoint as often as a lane that reads at its default budget.
func BenchmarkObserve(b *testing.B) { benchmarkObserve(b, newSource(limits.Default(), 100_000)) }

// discarding is a collectors.Recovery that drops what it is given.
type discarding struct{ collectors.Recovery }

func (discarding) Publish(collectors.Batch) {}

// BenchmarkPublish is BenchmarkObserve for a family whose messages are compared with its letters, without the comparing.
func BenchmarkPublish(b *testing.B) {
	source := newSource(limits.Default(), 100_000)
	source.plan.Recovery, source.plan.Streams[0].Matching = discarding{}, collectors.ForRecovery
	source.restart(nil)
	benchmarkObserve(b, source)
}

func benchmarkObserve(b *testing.B, source *source) {
	b.Helper()
	source.send(1_100_000)
	b.ReportAllocs()
	for b.Loop() {
		if source.send(1); source.sent%32_000 == 0 {
			source.checkpoint()
		}
	}
}

// BenchmarkRestore is what a restart or a reload costs for a stream with every table at its limit.
func BenchmarkRestore(b *testing.B) {
	source := newSource(limits.Default(), 1<<62)
	source.send(1_400_000)
	stored, size := source.checkpoint(), 0
	for _, entry := range stored {
		size += len(entry)
	}
	for b.Loop() {
		source.restart(stored)
	}
	b.ReportMetric(float64(size)/(1<<20), "MiB-stored")
}

func BenchmarkMemory(b *testing.B) {
	for _, ids := range []int{1000, 1_000_000, 10_000_000} {
		b.Run(strconv.Itoa(ids), func(b *testing.B) {
			before := liveMiB()
			var s *source
			for b.Loop() {
				s = newSource(limits.Default(), 1<<62)
				s.send(ids)
			}
			b.ReportMetric(liveMiB()-before, "MiB-held")
			if s.findings() != (findings{}) {
				b.Error("distinct messages gave findings")
			}
		})
	}
}
