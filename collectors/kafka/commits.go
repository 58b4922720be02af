package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	noCommit = -1
	// firstBatchedOffsetFetch is the oldest OffsetFetch that takes several groups.
	firstBatchedOffsetFetch = 8
)

// commits is a group's offsets in one topic, by partition.
type commits []int64

func (c commits) at(id int32) int64 {
	if int(id) >= len(c) {
		return noCommit
	}
	return c[id]
}

func (c commits) with(id int32, offset int64) commits {
	if id < 0 || offset < 0 {
		return c
	}
	for int(id) >= len(c) {
		c = append(c, noCommit)
	}
	c[id] = offset
	return c
}

func (c commits) unset(id int32) {
	if int(id) < len(c) {
		c[id] = noCommit
	}
}

// fetchCommits gives each group its commits or an error, with one request to each coordinator.
// A group that does not exist has no commits.
func (r *round) fetchCommits(ctx context.Context, groups []*group) {
	byCoordinator := map[int32][]*group{}
	var shared []*group
	for _, g := range groups {
		switch {
		case g.coordinator == noBroker:
		case g.kind == shareGroup:
			shared = append(shared, g)
		default:
			byCoordinator[g.coordinator] = append(byCoordinator[g.coordinator], g)
		}
	}
	eachBroker(byCoordinator, func(broker int32, groups []*group) {
		for len(groups) > 0 {
			groups = r.fetchCommitsFrom(ctx, broker, groups)
		}
	})
	r.fetchShareStarts(ctx, shared)
}

// fetchCommitsFrom returns the groups that are left, because a broker before 3.0 answers for only one.
func (r *round) fetchCommitsFrom(ctx context.Context, broker int32, groups []*group) []*group {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = groups[0].name
	byName := make(map[string]*group, len(groups))
	for _, g := range groups {
		wanted := kmsg.NewOffsetFetchRequestGroup()
		wanted.Group = g.name
		request.Groups = append(request.Groups, wanted)
		byName[g.name], g.err = g, errUnanswered
	}
	response, err := ask[*kmsg.OffsetFetchResponse](ctx, r, broker, request)
	if err != nil {
		for _, g := range groups {
			g.err = err
		}
		return nil
	}
	if response.Version < firstBatchedOffsetFetch {
		groups[0].takeCommits(asBatched(response))
		return groups[1:]
	}
	for _, answer := range response.Groups {
		if g := byName[answer.Group]; g != nil {
			g.takeCommits(answer)
		}
	}
	return nil
}

func asBatched(response *kmsg.OffsetFetchResponse) kmsg.OffsetFetchResponseGroup {
	answer := kmsg.OffsetFetchResponseGroup{ErrorCode: response.ErrorCode}
	for _, t := range response.Topics {
		converted := kmsg.OffsetFetchResponseGroupTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			converted.Partitions = append(converted.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition(p))
		}
		answer.Topics = append(answer.Topics, converted)
	}
	return answer
}

func (g *group) takeCommits(answer kmsg.OffsetFetchResponseGroup) {
	g.err = nil
	g.fail(kerr.ErrorForCode(answer.ErrorCode))
	g.commits = make(map[string]commits, len(answer.Topics))
	for _, t := range answer.Topics {
		offsets := slices.Grow(g.commits[t.Topic], len(t.Partitions))
		for i := range t.Partitions {
			p := &t.Partitions[i]
			g.fail(kerr.ErrorForCode(p.ErrorCode))
			offsets = offsets.with(p.Partition, p.Offset)
		}
		if len(offsets) > 0 {
			g.commits[t.Topic] = offsets
		}
	}
}

// fail records an error that leaves the group's commits unknown. A topic that is denied or gone shows that itself.
func (g *group) fail(err error) {
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) &&
		!errors.Is(err, kerr.TopicAuthorizationFailed) && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		g.err = err
	}
}

// fetchShareStarts takes a share group's start offsets for its commits.
func (r *round) fetchShareStarts(ctx context.Context, groups []*group) {
	describeEach(ctx, r, groups, r.admin.DescribeShareGroupOffsets, func(g *group, described kadm.DescribedShareGroupOffsets, err error) {
		g.fail(cmp.Or(err, described.Err))
		g.commits, g.shareLags = map[string]commits{}, map[string]commits{}
		for name, partitions := range described.Offsets {
			for id, p := range partitions {
				if g.fail(p.Err); p.Err == nil && p.StartOffset >= 0 {
					g.commits[name] = g.commits[name].with(id, p.StartOffset)
					g.shareLags[name] = g.shareLags[name].with(id, p.Lag)
				}
			}
		}
	})
}
