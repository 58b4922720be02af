package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

const (
	leastCopies = 3
	// fullPercent of a limit is the most that a store may use.
	fullPercent = 80
)

func streamOwner(stream config.Stream, store collectors.StoreSettings) verdict {
	mend := "give the family or this entry an `owner`"
	switch {
	case store.Owner != nil && store.Owner.Value != "":
		return wantOwner.pass(store.Owner.Value)
	case stream.Owner != "":
		return wantOwner.pass(stream.Owner)
	case store.Owner == nil:
		return wantOwner.fail(noOwner, mend)
	case unread(store, store.Owner) != nil:
		return wantOwner.unknown(unread(store, store.Owner))
	}
	return wantOwner.fail(noOwner, mend+", or "+store.Owner.Mend)
}

func immutable(family *config.Family, store collectors.StoreSettings) verdict {
	if !family.Class.Guarantee().Immutable {
		return inapplicable
	}
	v := want("immutable", fmt.Sprintf("no deletes or purges (class %s)", family.Class))
	return flawless(v, store, store.Erasures, "nothing may be deleted or purged")
}

// flawless fails on a flaw that was seen, even when others could not be looked for.
func flawless(v verdict, store collectors.StoreSettings, flaws *collectors.Setting[[]collectors.Flaw], sound string) verdict {
	switch {
	case flaws == nil:
		return inapplicable
	case store.Unread == nil && len(flaws.Value) > 0:
		return v.failFor(flaws.Value)
	case unread(store, flaws) != nil:
		return v.unknown(unread(store, flaws))
	}
	return v.pass(sound)
}

func (v verdict) failFor(flaws []collectors.Flaw) verdict {
	var found, mends []string
	for _, flaw := range flaws {
		found, mends = append(found, flaw.Found), append(mends, flaw.Mend)
	}
	return v.fail(strings.Join(found, "; "), strings.Join(mends, "; "))
}

func limits(store collectors.StoreSettings) verdict {
	v := want("limits", fmt.Sprintf("a maximum size, at most %d%% used", fullPercent))
	switch {
	case store.Limits == nil:
		return inapplicable
	case unread(store, store.Limits) != nil:
		return v.unknown(unread(store, store.Limits))
	case len(store.Limits.Value) == 0:
		return v.fail("no maximum size", store.Limits.Mend)
	}
	percent := func(l collectors.Limit) float64 { return 100 * float64(l.Used) / float64(l.Max) }
	tightest := slices.MaxFunc(store.Limits.Value, func(a, b collectors.Limit) int { return cmp.Compare(percent(a), percent(b)) })
	return v.passIf(percent(tightest) <= fullPercent,
		fmt.Sprintf("%d of %d %s (%.0f%%)", tightest.Used, tightest.Max, tightest.Unit, percent(tightest)),
		"raise its limit on "+tightest.Unit+", or remove what has been dealt with")
}

func replicas(store collectors.StoreSettings) verdict {
	if store.Replication == nil {
		return inapplicable
	}
	v := want("replicas", fmt.Sprintf("at least %d replicas, and one more in sync than writes need", leastCopies))
	r := store.Replication.Value
	switch {
	case store.Unread == nil && r.Copies < leastCopies:
		return v.fail(counted(r.Copies, "replica", "replicas"), store.Replication.Mend)
	case unread(store, store.Replication) != nil:
		return v.unknown(unread(store, store.Replication))
	}
	mend := "bring the replicas that are behind or down back in sync"
	if r.Needed >= r.Copies {
		mend = store.Replication.Mend
	}
	return v.passIf(r.InSync > r.Needed, fmt.Sprintf("%d replicas, %d in sync, writes need %d", r.Copies, r.InSync, r.Needed), mend)
}

func failureDomains(store collectors.StoreSettings) verdict {
	v := want("failure-domains", "each replica in a rack of its own")
	if store.Racks == nil {
		return inapplicable
	}
	racks := slices.Sorted(slices.Values(store.Racks.Value))
	shared := len(slices.Compact(slices.Clone(racks))) < len(racks)
	if err := unread(store, store.Racks); err != nil && !shared {
		return v.unknown(err)
	}
	return v.passIf(!shared, "replicas in "+listed(racks), store.Racks.Mend)
}
