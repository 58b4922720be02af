package metrics

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	dto "github.com/prometheus/client_model/go"
)

// metric is the definition of one metric.
type metric struct {
	name, help string
	kind       dto.MetricType
}

func gauge(name, help string) *metric {
	return &metric{namespace + "_" + name, help, dto.MetricType_GAUGE}
}

func counter(name, help string) *metric {
	return &metric{namespace + "_" + name, help, dto.MetricType_COUNTER}
}

// labels is a label set, sorted by name. All the series of one resource share it.
type labels struct {
	pairs []*dto.LabelPair
	hash  uint64
}

// with returns the set with one more label.
func (l labels) with(name, value string) labels {
	label := &struct {
		pair        dto.LabelPair
		name, value string
	}{name: name, value: strings.ToValidUTF8(value, "\uFFFD")}
	label.pair.Name, label.pair.Value = &label.name, &label.value

	at, _ := slices.BinarySearchFunc(l.pairs, name, func(p *dto.LabelPair, name string) int {
		return strings.Compare(p.GetName(), name)
	})
	var digest xxhash.Digest
	digest.ResetWithSeed(l.hash)
	_, _ = digest.WriteString(label.value) // it cannot fail
	return labels{slices.Concat(l.pairs[:at], []*dto.LabelPair{&label.pair}, l.pairs[at:]), digest.Sum64()}
}

// scrape gathers the series of one scrape.
type scrape map[*metric]*series

// series is all the series of one metric.
type series struct {
	list []*dto.Metric
	seen map[uint64]struct{}
}

// add records one series. Of two with the same labels, the first is kept.
func (s scrape) add(m *metric, l labels, value float64) {
	all := s[m]
	if all == nil {
		all = &series{seen: map[uint64]struct{}{}}
		s[m] = all
	}
	if _, repeated := all.seen[l.hash]; repeated {
		return
	}
	all.seen[l.hash] = struct{}{}

	sample := &dto.Metric{Label: l.pairs}
	if m.kind == dto.MetricType_COUNTER {
		sample.Counter = &dto.Counter{Value: &value}
	} else {
		sample.Gauge = &dto.Gauge{Value: &value}
	}
	all.list = append(all.list, sample)
}

func (s scrape) addFlag(m *metric, l labels, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	s.add(m, l, value)
}

// addKnown records a value unless it is unknown.
func addKnown[N int | int64 | uint64 | ~float64](s scrape, m *metric, l labels, value *N) {
	if value != nil {
		s.add(m, l, float64(*value))
	}
}

func (s scrape) families() []*dto.MetricFamily {
	families := make([]*dto.MetricFamily, 0, len(s))
	for m, all := range s {
		families = append(families, &dto.MetricFamily{Name: &m.name, Help: &m.help, Type: &m.kind, Metric: all.list})
	}
	return families
}
