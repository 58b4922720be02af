package kafka

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"dlqwatch/collectors/internal/traffic"
)

// positionCache passes the groups' positions from the lag lane to the traffic lane, which then need not ask for them.
type positionCache struct {
	published atomic.Pointer[groupPositions] // nil until the lag lane has tried once
	// moved is signalled at the first publish, and when a position differs from the one published before.
	moved chan struct{}
}

// groupPositions has, by topic, the groups that the last poll could read in full. It is never changed once published.
type groupPositions map[topicIdentity][]traffic.Consumer

// topicIdentity tells a topic from an earlier one of the same name.
type topicIdentity struct {
	name   string
	idHash uint64
}

func identityOf(t *topic) topicIdentity { return topicIdentity{t.name, t.idHash()} }

func newPositionCache() *positionCache {
	return &positionCache{moved: make(chan struct{}, 1)}
}

func (c *positionCache) publish(p groupPositions) {
	last := c.published.Swap(&p)
	same := last != nil && maps.EqualFunc(*last, p, func(before, now []traffic.Consumer) bool {
		return slices.EqualFunc(before, now, func(a, b traffic.Consumer) bool {
			return a.Name == b.Name && slices.Equal(a.Waiting, b.Waiting)
		})
	})
	if !same {
		signal(c.moved)
	}
}

func (c *positionCache) read() (p groupPositions, published bool) {
	drain(c.moved)
	if last := c.published.Load(); last != nil {
		return *last, true
	}
	return nil, false
}

// add keeps a topic's groups in the order of their names.
func (p groupPositions) add(s subscription, at groupLag, t pollTime) {
	consumer := traffic.Consumer{Name: s.group.name, Lag: at.lag}
	if age := at.age(t, 0); age != nil {
		consumer.Age = *age
	}
	for i := range s.stream.logs {
		log := &s.stream.logs[i]
		consumer.Waiting = append(consumer.Waiting, offsetRange(log.partition, s.waitingFrom(log), log.end))
	}
	key := identityOf(s.stream.topic)
	place, _ := slices.BinarySearchFunc(p[key], consumer.Name, func(c traffic.Consumer, name string) int { return strings.Compare(c.Name, name) })
	p[key] = slices.Insert(p[key], place, consumer)
}

func offsetRange(p partition, from, to int64) traffic.Range {
	return traffic.Range{Partition: p.id, From: unsigned(from), To: unsigned(to)}
}
