package kafka

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// countMembers fills in the members of groups. One that cannot be described still has its lag.
func (r *round) countMembers(ctx context.Context, groups []*group) {
	byKind := map[groupKind][]*group{}
	for _, g := range groups {
		switch {
		case g.err != nil:
		case g.mayHaveMembers():
			byKind[g.kind] = append(byKind[g.kind], g)
		default:
			g.members = map[string]int{}
		}
	}
	describeEach(ctx, r, byKind[classicGroup], r.admin.DescribeGroups, func(g *group, described kadm.DescribedGroup, err error) {
		setMembers(g, cmp.Or(err, described.Err), described.Members, classicTopics)
	})
	describeEach(ctx, r, byKind[consumerGroup], r.admin.DescribeConsumerGroups, func(g *group, described kadm.DescribedConsumerGroup, err error) {
		setMembers(g, cmp.Or(err, described.Err), described.Members, func(m kadm.ConsumerGroupMember) []string {
			return append(m.Assignment.Topics(), m.SubscribedTopics...)
		})
	})
	describeEach(ctx, r, byKind[shareGroup], r.admin.DescribeShareGroups, func(g *group, described kadm.DescribedShareGroup, err error) {
		setMembers(g, cmp.Or(err, described.Err), described.Members, func(m kadm.ShareGroupMember) []string { return m.SubscribedTopicNames })
	})
	r.countStreamsMembers(ctx, byKind[streamsGroup])
}

func classicTopics(m kadm.DescribedGroupMember) []string {
	if joined, consumes := m.Join.AsConsumer(); consumes {
		return joined.Topics
	}
	return nil
}

func setMembers[Member any](g *group, err error, members []Member, topicsOf func(Member) []string) {
	if err != nil {
		return
	}
	g.members = map[string]int{}
	for _, member := range members {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(topicsOf(member)))) {
			g.members[name]++
		}
	}
}

// countStreamsMembers counts every member of a Kafka Streams group for each topic that the group commits to.
func (r *round) countStreamsMembers(ctx context.Context, groups []*group) {
	byCoordinator := map[int32][]*group{}
	for _, g := range groups {
		byCoordinator[g.coordinator] = append(byCoordinator[g.coordinator], g)
	}
	eachBroker(byCoordinator, func(broker int32, groups []*group) {
		request := kmsg.NewPtrStreamsGroupDescribeRequest()
		request.Groups = namesOf(groups)
		// A round of its own: a broker that lacks this request has not failed.
		response, err := ask[*kmsg.StreamsGroupDescribeResponse](ctx, r.newRound(), broker, request)
		if err != nil {
			return
		}
		for _, described := range response.Groups {
			if i := slices.Index(request.Groups, described.Group); i >= 0 && described.ErrorCode == 0 {
				groups[i].members = map[string]int{}
				for name := range groups[i].commits {
					groups[i].members[name] = len(described.Members)
				}
			}
		}
	})
}

// describeEach gives every group its answer from one of kadm's calls, or an error.
// Those calls fail as a whole for one denied group, which is then found by halving.
func describeEach[Answer any, Answers ~map[string]Answer](
	ctx context.Context, r *round, groups []*group,
	call func(context.Context, ...string) (Answers, error), take func(*group, Answer, error),
) {
	if len(groups) == 0 {
		return
	}
	attempt, cancel := halfOf(ctx)
	answers, err := call(attempt, namesOf(groups)...)
	cancel()
	if len(groups) > 1 && len(answers) == 0 && wraps[*kadm.AuthError](err) {
		describeEach(ctx, r, groups[:len(groups)/2], call, take)
		describeEach(ctx, r, groups[len(groups)/2:], call, take)
		return
	}
	for _, g := range groups {
		if answer, answered := answers[g.name]; answered {
			take(g, answer, nil)
		} else {
			take(g, answer, r.explain(cmp.Or(err, errUnanswered)))
		}
	}
}

func namesOf(groups []*group) []string {
	names := make([]string, len(groups))
	for i, g := range groups {
		names[i] = g.name
	}
	return names
}
