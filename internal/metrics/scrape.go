package metrics

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"

	dto "github.com/prometheus/client_model/go"
)

// metric is the definition of one metric.
type metric struct {
	name, help string
	kind       dto.MetricType
	// lastSeries is how many series it had in the last scrape, and so how much room the next one makes.
	lastSeries atomic.Int64
}

func define(kind dto.MetricType, name, help string) *metric {
	return &metric{name: namespace + "_" + name, help: help, kind: kind}
}

func gauge(name, help string) *metric     { return define(dto.MetricType_GAUGE, name, help) }
func counter(name, help string) *metric   { return define(dto.MetricType_COUNTER, name, help) }
func histogram(name, help string) *metric { return define(dto.MetricType_HISTOGRAM, name, help) }

// labels is a label set, built once and shared by all the series of one resource. The zero value is the empty set.
type labels struct {
	pairs []*dto.LabelPair // sorted by name
	hash  uint64
	// known has the pairs of all the sets that stem from one empty set, so that each is built once.
	known map[labelText]labelPair
}

type labelText struct{ name, value string }

type labelPair struct {
	*dto.LabelPair
	hash uint64
}

var labelSeed = maphash.MakeSeed()

// with returns the set with one more label. It is small enough to be inlined, so that the set itself needs no allocation.
func (l *labels) with(name, value string) *labels { return new(l.extended(labelText{name, value})) }

func (l *labels) extended(text labelText) labels {
	if l.known == nil {
		l.known = map[labelText]labelPair{}
	}
	pair, known := l.known[text]
	if !known {
		valid := &labelText{text.name, strings.ToValidUTF8(text.value, "\uFFFD")}
		pair = labelPair{&dto.LabelPair{Name: &valid.name, Value: &valid.value}, maphash.Comparable(labelSeed, *valid)}
		l.known[text] = pair
	}
	at, _ := slices.BinarySearchFunc(l.pairs, text.name, func(p *dto.LabelPair, name string) int { return strings.Compare(p.GetName(), name) })
	return labels{slices.Concat(l.pairs[:at], []*dto.LabelPair{pair.LabelPair}, l.pairs[at:]), l.hash ^ pair.hash, l.known}
}

// series is those of one metric, with a hash of the labels of each.
type series struct {
	all    []*dto.Metric
	hashes []uint64
}

// scrape holds the series of one scrape.
type scrape map[*metric]*series

func (s scrape) put(m *metric, l *labels, one *dto.Metric) {
	of := s[m]
	if of == nil {
		room := m.lastSeries.Load()
		of = &series{make([]*dto.Metric, 0, room), make([]uint64, 0, room)}
		s[m] = of
	}
	one.Label = l.pairs
	of.all, of.hashes = append(of.all, one), append(of.hashes, l.hash)
}

// Most gauges are 0 or 1, and share these.
var zeroGauge, oneGauge = &dto.Gauge{Value: new(0.0)}, &dto.Gauge{Value: new(1.0)}

func (s scrape) add(m *metric, l *labels, value float64) {
	switch {
	case m.kind == dto.MetricType_COUNTER:
		s.put(m, l, &dto.Metric{Counter: &dto.Counter{Value: new(value)}})
	case value == 0:
		s.put(m, l, &dto.Metric{Gauge: zeroGauge})
	case value == 1:
		s.put(m, l, &dto.Metric{Gauge: oneGauge})
	default:
		s.put(m, l, &dto.Metric{Gauge: &dto.Gauge{Value: new(value)}})
	}
}

// addHistogram takes, for each bound, the count of the values up to it.
func (s scrape) addHistogram(m *metric, l *labels, bounds []float64, within []uint64, count uint64, sum float64) {
	buckets := &dto.Histogram{SampleCount: &count, SampleSum: &sum}
	for i := range bounds {
		buckets.Bucket = append(buckets.Bucket, &dto.Bucket{UpperBound: &bounds[i], CumulativeCount: &within[i]})
	}
	s.put(m, l, &dto.Metric{Histogram: buckets})
}

func (s scrape) addFlag(m *metric, l *labels, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	s.add(m, l, value)
}

// addKnown records a value unless it is unknown.
func addKnown[N int | int64 | uint64 | ~float64](s scrape, m *metric, l *labels, value *N) {
	if value != nil {
		s.add(m, l, float64(*value))
	}
}

// families returns the series as client_golang takes them. Of two with the same labels, it keeps the first.
func (s scrape) families() []*dto.MetricFamily {
	families := make([]*dto.MetricFamily, 0, len(s))
	seen := map[uint64]bool{}
	for m, of := range s {
		m.lastSeries.Store(int64(len(of.all)))
		clear(seen)
		distinct := of.all[:0]
		for i, hash := range of.hashes {
			if !seen[hash] {
				seen[hash] = true
				distinct = append(distinct, of.all[i])
			}
		}
		families = append(families, &dto.MetricFamily{Name: &m.name, Help: &m.help, Type: &m.kind, Metric: distinct})
	}
	return families
}
