package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"dlqwatch/collectors"
)

const (
	// partitionsPerStep is the size of metadata that is cheap enough to ask for at every chance.
	partitionsPerStep = 2000
	longestStride     = 6
	noBroker          = -1
)

// topic is what metadata says of a topic. It is never changed.
type topic struct {
	name    string
	id      [16]byte // zero on brokers before 2.8
	err     error
	leaders []int32 // by partition; noBroker where there is none
}

// life differs between two topics that had the same name.
func (t *topic) life() uint64 {
	return binary.BigEndian.Uint64(t.id[:8]) ^ binary.BigEndian.Uint64(t.id[8:])
}

func (t *topic) partition(index int) partition {
	return partition{topic: t, id: int32(index)}
}

// growsInto reports whether a later description is of the same topic, in the same state.
func (t *topic) growsInto(later *topic) bool {
	return t.id == later.id && errors.Is(t.err, later.err) && len(t.leaders) <= len(later.leaders)
}

func (t *topic) equal(other *topic) bool {
	return t.name == other.name && t.id == other.id && errors.Is(t.err, other.err) && slices.Equal(t.leaders, other.leaders)
}

type partition struct {
	topic *topic
	id    int32
}

func (p partition) place() partition { return p }

func (p partition) leader() int32 { return p.topic.leaders[p.id] }

// topology is the brokers and the watched topics at one time. It is never changed.
type topology struct {
	brokers []int32
	// topics is sorted by name. A topic that is watched by name is here even if it does not exist.
	topics []*topic
	// overLimit means that patterns matched more topics than are listed.
	overLimit bool
}

// atlas keeps the topology of some targets. The larger the metadata, the more seldom it is asked for.
type atlas struct {
	names    map[string]bool
	patterns []collectors.Target
	limit    int

	// recalled is the topics that were watched before a restart.
	recalled []string
	// current stays the same pointer for as long as nothing changes.
	current *topology
	// skips is how many more calls of look may use current.
	skips atomic.Int32
}

func newAtlas(targets []collectors.Target, limit int) *atlas {
	a := &atlas{names: map[string]bool{}, limit: limit}
	for _, target := range targets {
		if target.Pattern == nil {
			a.names[target.Store] = true
		} else {
			a.patterns = append(a.patterns, target)
		}
	}
	return a
}

// doubt makes the next look ask the cluster. Any goroutine may call it.
func (a *atlas) doubt() { a.skips.Store(0) }

// look brings current up to date if that is due, and reports whether it did.
func (a *atlas) look(ctx context.Context, c *client) (fresh bool, _ error) {
	if a.skips.Add(-1) >= 0 {
		return false, nil
	}
	a.doubt()
	response, err := a.ask(ctx, c)
	if err != nil {
		return false, err
	}
	partitions := 0
	for i := range response.Topics {
		partitions += len(response.Topics[i].Partitions)
	}
	a.skips.Store(int32(stride(partitions) - 1))
	if found := a.read(response); a.current == nil || !found.equal(a.current) {
		a.current = found
	}
	return true, nil
}

// stride is how many chances to ask about so many partitions go to one request.
func stride(partitions int) int { return min(longestStride, 1+partitions/partitionsPerStep) }

func (a *atlas) ask(ctx context.Context, c *client) (*kmsg.MetadataResponse, error) {
	if len(a.patterns) == 0 {
		return c.metadata(ctx, metadataOf(slices.Collect(maps.Keys(a.names))...))
	}
	all, err := c.metadata(ctx, metadataOf())
	if err != nil {
		return nil, err
	}
	// A list of all topics is silent about one that is missing or denied. One that a pattern
	// has matched is asked for by name too, or a lost right would pass for its deletion.
	absent := maps.Clone(a.names)
	if a.current == nil {
		for _, name := range a.recalled {
			absent[name] = true
		}
	} else {
		for _, t := range a.current.topics {
			absent[t.name] = true
		}
	}
	for i := range all.Topics {
		delete(absent, nameOf(&all.Topics[i]))
	}
	if len(absent) > 0 {
		named, err := c.metadata(ctx, metadataOf(slices.Collect(maps.Keys(absent))...))
		if err != nil {
			return nil, err
		}
		all.Topics = append(all.Topics, named.Topics...)
	}
	return all, nil
}

// metadataOf asks for all topics when given none. It never lets the broker create one.
func metadataOf(names ...string) *kmsg.MetadataRequest {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return request
}

func (a *atlas) read(response *kmsg.MetadataResponse) *topology {
	found := &topology{}
	for _, broker := range response.Brokers {
		found.brokers = append(found.brokers, broker.NodeID)
	}
	slices.Sort(found.brokers)
	slices.SortFunc(response.Topics, func(a, b kmsg.MetadataResponseTopic) int { return strings.Compare(nameOf(&a), nameOf(&b)) })
	matched := 0
	for i := range response.Topics {
		described := &response.Topics[i]
		if name := nameOf(described); !a.names[name] {
			gone := described.ErrorCode == kerr.UnknownTopicOrPartition.Code
			if gone || described.IsInternal || !slices.ContainsFunc(a.patterns, func(t collectors.Target) bool { return t.Covers(name) }) {
				continue
			}
			if matched++; matched > a.limit {
				found.overLimit = true
				continue
			}
		}
		found.topics = append(found.topics, newTopic(described))
	}
	return found
}

func (t *topology) equal(other *topology) bool {
	return t.overLimit == other.overLimit && slices.Equal(t.brokers, other.brokers) &&
		slices.EqualFunc(t.topics, other.topics, (*topic).equal)
}

func nameOf(described *kmsg.MetadataResponseTopic) string {
	if described.Topic == nil {
		return ""
	}
	return *described.Topic
}

func newTopic(described *kmsg.MetadataResponseTopic) *topic {
	t := &topic{name: nameOf(described), id: described.TopicID, err: kerr.ErrorForCode(described.ErrorCode)}
	if t.err != nil {
		return t
	}
	t.leaders = slices.Repeat([]int32{noBroker}, len(described.Partitions))
	for i := range described.Partitions {
		if p := &described.Partitions[i]; p.Partition >= 0 && int(p.Partition) < len(t.leaders) {
			t.leaders[p.Partition] = p.Leader
		}
	}
	return t
}

// metadata asks any broker, and another if the first is frozen.
func (c *client) metadata(ctx context.Context, request *kmsg.MetadataRequest) (*kmsg.MetadataResponse, error) {
	var err error
	for range 3 {
		attempt, cancel := halfOf(ctx)
		var response *kmsg.MetadataResponse
		response, err = c.metadataOnce(attempt, request)
		cancel()
		if err == nil {
			return response, nil
		}
		if err = c.explain(err); !errors.Is(err, errTimeout) {
			break
		}
	}
	return nil, err
}

// uncached hides a request from franz-go, which would keep two more copies of every partition in the answer.
type uncached struct{ *kmsg.MetadataRequest }

// metadataOnce lets franz-go see the brokers alone, and only when they have changed.
func (c *client) metadataOnce(ctx context.Context, request *kmsg.MetadataRequest) (*kmsg.MetadataResponse, error) {
	answer, err := c.conn.Request(ctx, uncached{request})
	if err != nil {
		return nil, err
	}
	response, _ := answer.(*kmsg.MetadataResponse)
	if known := c.addresses.Load(); known != nil && slices.Equal(*known, addressesIn(response)) {
		return response, nil
	}
	brokersOnly := kmsg.NewPtrMetadataRequest()
	brokersOnly.Topics = []kmsg.MetadataRequestTopic{}
	told, err := brokersOnly.RequestWith(ctx, c.conn)
	if err != nil {
		return nil, err
	}
	c.addresses.Store(new(addressesIn(told)))
	return response, nil
}

func addressesIn(response *kmsg.MetadataResponse) (addresses []string) {
	for _, broker := range response.Brokers {
		addresses = append(addresses, fmt.Sprint(broker.NodeID, " ", broker.Host, " ", broker.Port))
	}
	slices.Sort(addresses)
	return addresses
}
