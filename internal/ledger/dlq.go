package ledger

import (
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/message"
)

// dlq is the letters of a store that one family reports under one label.
type dlq struct {
	family  collectors.Family
	label   string
	watches []*collectors.DLQWatch

	reasons, causes *message.Labels
	// keys and hiddenKeys are the business keys of the counted letters and of the hidden ones.
	keys, hiddenKeys keyCounter
	newest           newest
	// unread is how many letters were only counted at the last report.
	unread int64

	news
}

// news is what has happened in a DLQ since the last report.
type news struct {
	// events is what the metrics count, and pageable what rules see of it.
	events, pageable collectors.DLQEvents
	endings          collectors.Endings
	lost             []description
	inheritedFrom    []collectors.Family
	reopened         bool
	newCauses        []cause.ID
}

func newDLQ(first *collectors.DLQWatch, label string, caps limits.Limits) *dlq {
	return &dlq{
		family: first.Family, label: label,
		reasons: message.NewLabels(caps.LabelValues, caps.LabelBytes),
		causes:  message.NewLabels(caps.LabelValues, caps.LabelBytes),
		newest:  newest{listed: caps.PageLetters, letters: map[collectors.Position]description{}},
	}
}

func (n *news) eventful() bool {
	return n.events != collectors.DLQEvents{} || n.pageable != collectors.DLQEvents{} || n.endings != collectors.Endings{} ||
		len(n.inheritedFrom)+len(n.newCauses) > 0 || n.reopened
}

// count adds events for the metrics and, unless the letter is hidden, for the rules.
func (n *news) count(s standing, add func(*collectors.DLQEvents)) {
	add(&n.events)
	if s != hidden {
		add(&n.pageable)
	}
}

func (n *news) countArrivals(s standing, letters uint64) {
	n.count(s, func(e *collectors.DLQEvents) { e.Arrived += letters })
}

func (n *news) countEndings(s standing, ending collectors.Ending, letters uint64) {
	*n.endings.In(ending.State()) += letters
	n.count(s, func(e *collectors.DLQEvents) {
		switch {
		case ending == collectors.Compacted: // Nobody has replayed it.
		case ending.State() == collectors.Handled:
			e.DealtWith += letters
		case ending == collectors.Destroyed:
			e.Destroyed += letters
			e.Expired += letters
		case ending.State() == collectors.Lost:
			e.Expired += letters
		}
	})
}

func (d *dlq) inherit(from ...collectors.Family) {
	for _, family := range from {
		if family != d.family && !slices.Contains(d.inheritedFrom, family) {
			d.inheritedFrom = append(d.inheritedFrom, family)
		}
	}
}

func (d *dlq) keysOf(s standing) *keyCounter {
	if s == hidden {
		return &d.hiddenKeys
	}
	return &d.keys
}
