package metrics

import (
	"hash/maphash"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

// metric is the definition of one metric.
type metric struct {
	name, help string
	kind       dto.MetricType
}

func define(kind dto.MetricType, name, help string) *metric {
	return &metric{name: namespace + "_" + name, help: help, kind: kind}
}

func gauge(name, help string) *metric     { return define(dto.MetricType_GAUGE, name, help) }
func counter(name, help string) *metric   { return define(dto.MetricType_COUNTER, name, help) }
func histogram(name, help string) *metric { return define(dto.MetricType_HISTOGRAM, name, help) }

// labels is a label set, built once and shared by all the series of one resource.
type labels struct {
	pairs []*dto.LabelPair // sorted by name
	hash  uint64
}

var labelSeed = maphash.MakeSeed()

// with returns the set with one more label.
func (l *labels) with(name, value string) *labels {
	text := &[2]string{name, strings.ToValidUTF8(value, "\uFFFD")}
	at, _ := slices.BinarySearchFunc(l.pairs, name, func(p *dto.LabelPair, name string) int { return strings.Compare(p.GetName(), name) })
	return &labels{
		pairs: slices.Concat(l.pairs[:at], []*dto.LabelPair{{Name: &text[0], Value: &text[1]}}, l.pairs[at:]),
		hash:  l.hash ^ maphash.Comparable(labelSeed, *text),
	}
}

// sample is one series. It has a value or, in a histogram, buckets.
type sample struct {
	*labels
	value   float64
	buckets *dto.Histogram
}

// scrape holds the samples of one scrape.
type scrape map[*metric][]sample

func (s scrape) add(m *metric, l *labels, value float64) {
	s[m] = append(s[m], sample{labels: l, value: value})
}

// addHistogram takes, for each bound, the count of the values up to it.
func (s scrape) addHistogram(m *metric, l *labels, bounds []float64, within []uint64, count uint64, sum float64) {
	buckets := &dto.Histogram{SampleCount: &count, SampleSum: &sum}
	for i := range bounds {
		buckets.Bucket = append(buckets.Bucket, &dto.Bucket{UpperBound: &bounds[i], CumulativeCount: &within[i]})
	}
	s[m] = append(s[m], sample{labels: l, buckets: buckets})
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

// families returns the samples as client_golang takes them. Of two with the same labels, it keeps the first.
func (s scrape) families() []*dto.MetricFamily {
	families := make([]*dto.MetricFamily, 0, len(s))
	seen := map[uint64]bool{}
	for m, samples := range s {
		clear(seen)
		series := make([]*dto.Metric, 0, len(samples))
		for i := range samples {
			if one := &samples[i]; !seen[one.hash] {
				seen[one.hash] = true
				series = append(series, one.series(m.kind))
			}
		}
		families = append(families, &dto.MetricFamily{Name: &m.name, Help: &m.help, Type: &m.kind, Metric: series})
	}
	return families
}

func (s *sample) series(kind dto.MetricType) *dto.Metric {
	series := &dto.Metric{Label: s.pairs, Histogram: s.buckets}
	switch kind {
	case dto.MetricType_GAUGE:
		series.Gauge = &dto.Gauge{Value: &s.value}
	case dto.MetricType_COUNTER:
		series.Counter = &dto.Counter{Value: &s.value}
	}
	return series
}
