package kafka

import (
	"context"
	"maps"
)

const (
	// rechecksPerPoll is how many groups that touch no watched topic are looked at again in one poll,
	// unless they would then wait more than longestRecheck polls for their turn.
	rechecksPerPoll = 100
	longestRecheck  = 30
)

// roster chooses the groups that a poll asks about.
type roster struct {
	configured map[string]bool
	// discovers is set when some stream lists no consumers.
	discovers bool

	// related is the groups last seen on a watched topic. They are asked about by name when a listing lacks them,
	// so that a group is gone only once its coordinator says so.
	related   map[string]bool
	unrelated map[string]bystander
	polls     int
	turns     int
	// unlisted is why no listing has been complete yet.
	unlisted     error
	listedWholly bool
}

// bystander is a group that touched no watched topic.
type bystander struct {
	state    string
	turn     int
	listedAt int // poll
}

// call returns the groups that may touch a watched topic, with their commits and members.
func (ro *roster) call(ctx context.Context, r *round, brokers []int32) []*group {
	ro.polls++
	listing, err := r.listGroups(ctx, brokers)
	ro.unlisted = err
	if ro.listedWholly = ro.listedWholly || err == nil; ro.listedWholly {
		ro.unlisted = nil
	}

	period := min(longestRecheck, 1+len(ro.unrelated)/rechecksPerPoll)
	var groups []*group
	chosen := make(map[string]bool, len(ro.related))
	for _, g := range listing {
		if !chosen[g.name] && (ro.configured[g.name] || ro.discovers && !ro.passOver(g, period)) {
			groups, chosen[g.name] = append(groups, g), true
		}
	}
	maps.DeleteFunc(ro.unrelated, func(_ string, b bystander) bool { return b.listedAt != ro.polls })

	var absent []string
	for _, known := range []map[string]bool{ro.configured, ro.related} {
		for name := range known {
			if !chosen[name] {
				absent, chosen[name] = append(absent, name), true
			}
		}
	}
	for _, g := range r.locate(ctx, brokers, absent) {
		if groups = append(groups, g); err == nil {
			g.state = emptyState // or it would have been listed
		}
	}
	r.fetchCommits(ctx, groups)
	r.countMembers(ctx, groups)
	return groups
}

// passOver reports whether a group is a bystander that has not changed state and whose turn it is not.
func (ro *roster) passOver(g *group, period int) bool {
	b, known := ro.unrelated[g.name]
	if !known {
		return false
	}
	b.listedAt = ro.polls
	ro.unrelated[g.name] = b
	return b.state == g.state && (b.turn+ro.polls)%period != 0
}

// note records whether a group touches a watched topic.
func (ro *roster) note(g *group, related bool) {
	if related {
		ro.related[g.name] = true
		delete(ro.unrelated, g.name)
		return
	}
	delete(ro.related, g.name)
	if g.err != nil && !isDenied(g.err) {
		return
	}
	b, known := ro.unrelated[g.name]
	if !known {
		ro.turns++
		b.turn = ro.turns
	}
	b.state, b.listedAt = g.state, ro.polls
	ro.unrelated[g.name] = b
}
