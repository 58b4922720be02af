package tally_test

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"

	"dlqwatch/internal/tally"
)

const million = 1_000_000

func liveMiB() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// withLetters holds letters with distinct ids and keys, a second apart, at the offsets that place gives.
func withLetters(letters uint64, place func(uint64) uint64) *process {
	p := newProcess(everything("booking"))
	m := newMessage(start, "id", "", "key", "", "error", "TimeoutError: no answer")
	for i := range letters {
		m.Time = start.Add(-time.Duration(letters-i) * time.Second)
		m.Headers[0].Value = strconv.AppendUint(m.Headers[0].Value[:0], i, 10)
		m.Headers[1].Value = m.Headers[0].Value
		p.Add(p.now, tally.Letter{At: at(place(i)), Message: m, Novelty: tally.Found})
	}
	p.poll()
	return p
}

func inOrder(i uint64) uint64 { return i }

func BenchmarkMillionLetters(b *testing.B) {
	for name, place := range map[string]func(uint64) uint64{"log": inOrder, "table": func(uint64) uint64 { return rand.Uint64() }} {
		b.Run(name, func(b *testing.B) {
			before := liveMiB()
			var p *process
			for b.Loop() {
				p = withLetters(million, place)
			}
			b.ReportMetric(liveMiB()-before, "MiB-held")
			b.ReportMetric(float64(bytesIn(p.stored))/1024, "KiB-stored")
		})
	}
}

func BenchmarkPoll(b *testing.B) {
	for _, letters := range []uint64{million / 10, million} {
		p := withLetters(letters, inOrder)
		b.Run("steady/"+strconv.FormatUint(letters, 10), func(b *testing.B) {
			for b.Loop() {
				p.poll()
			}
		})
		var moved uint64
		b.Run("one in and one out/"+strconv.FormatUint(letters, 10), func(b *testing.B) {
			before := p.stored
			for b.Loop() {
				before = p.stored
				name := strconv.FormatUint(letters+moved, 10)
				p.arrive(letters+moved, "id", name, "key", name)
				moved++
				p.RemoveBelow(at(moved), tally.DealtWith)
				p.poll()
			}
			b.ReportMetric(float64(bytesIn(written(before, p.stored))), "B-written")
		})
	}
}
