package family

import (
	"slices"

	"dlqwatch/collectors"
)

// Part is what a reading says about one family.
type Part struct {
	collectors.Reading
	// MayOmit means that a resource may be absent from the reading although it exists.
	MayOmit bool
}

// Split sorts a reading by family.
func Split(reading collectors.Reading) func(collectors.Family) Part {
	parts := map[collectors.Family]*collectors.Reading{}
	part := func(name collectors.Family) *collectors.Reading {
		if parts[name] == nil {
			parts[name] = &collectors.Reading{}
		}
		return parts[name]
	}
	for _, d := range reading.DLQs {
		add(&part(d.Family).DLQs, d)
	}
	consumers := map[collectors.Family]int{} // the one list that is long enough to be worth sizing
	for i := range reading.Consumers {
		consumers[reading.Consumers[i].Family]++
	}
	for name, count := range consumers {
		part(name).Consumers = make([]collectors.Consumer, 0, count)
	}
	for _, c := range reading.Consumers {
		add(&part(c.Family).Consumers, c)
	}
	for _, t := range reading.Traffic {
		add(&part(t.Family).Traffic, t)
	}
	for _, b := range reading.Backlogs {
		add(&part(b.Family).Backlogs, b)
	}
	for _, l := range reading.Levels {
		add(&part(l.Family).Levels, l)
	}
	for _, p := range reading.Problems {
		add(&part(p.Family).Problems, p)
	}
	anyBlind := slices.ContainsFunc(reading.Problems, func(p collectors.Problem) bool { return p.Kind.Blinds() })
	return func(name collectors.Family) Part {
		// Unclaimed letters may lie in any store that could not be read.
		return Part{Reading: *part(name), MayOmit: reading.CatchingUp || (name == collectors.Unassigned && anyBlind)}
	}
}

func add[T any](list *[]T, item T) { *list = append(*list, item) }

func planFor(plan collectors.Plan, name collectors.Family) collectors.Plan {
	plan.Unassigned = plan.Unassigned && name == collectors.Unassigned && len(plan.DLQs) > 0
	if plan.Adopter != name {
		plan.Adopter = ""
	}
	plan.Streams = only(plan.Streams, func(w collectors.StreamWatch) bool { return w.Family == name })
	plan.DLQs = only(plan.DLQs, func(w collectors.DLQWatch) bool { return w.Family == name })
	plan.Queries = only(plan.Queries, func(q collectors.Query) bool { return q.Family == name })
	plan.KeyQueries = only(plan.KeyQueries, func(q collectors.KeyQuery) bool { return q.Family == name })
	return plan
}

func only[T any](list []T, wanted func(T) bool) []T {
	var kept []T
	for _, item := range list {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
