package audit

import (
	"fmt"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

// largeTable is the number of rows from which reading through a table at every poll is a burden.
const largeTable = 10_000

func dlqExists(store collectors.StoreSettings) verdict {
	v := want("dlq-present", "the DLQ exists")
	switch {
	case store.Missing:
		return v.fail(store.Unread.Error(), fmt.Sprintf("create the %s before the first letter needs it, or correct the entry", store.Kind))
	case store.Unread != nil:
		return v.unknown(store.Unread)
	}
	return v.pass(fmt.Sprintf("%s %s", store.Kind, store.Name))
}

func dlqResolvable(family *config.Family, dlq config.DLQ, store collectors.StoreSettings) verdict {
	v := want("dlq-resolvable", "something that tells handled letters from pending ones")
	switch {
	case dlq.ResolvedBy != "" && store.Resolver != nil && unread(store, store.Resolver) != nil:
		return v.unknown(unread(store, store.Resolver))
	case dlq.ResolvedBy != "" && store.Resolver != nil && !store.Resolver.Value:
		return v.fail("`resolved_by` names "+dlq.ResolvedBy+", which does not exist", store.Resolver.Mend)
	case dlq.ResolvedBy != "":
		return v.pass("resolved by " + dlq.ResolvedBy)
	case dlq.ClosedByHand:
		return v.pass("people settle its letters")
	case dlq.ClosedByReplay() && family.ReplayLacks(dlq) == "":
		return v.pass("a successful replay ends a letter")
	case family.DoneWhen != nil && len(dlq.Envelope.Key) > 0:
		return v.pass("`done_when` ends a letter")
	case dlq.Kind.Audit.Handled != "":
		return v.pass(dlq.Kind.Audit.Handled)
	case store.Removable != nil && unread(store, store.Removable) != nil:
		return v.unknown(unread(store, store.Removable))
	case store.Removable != nil && store.Removable.Value:
		return v.pass("a handled letter can be removed")
	}
	return v.fail("no `resolved_by` or usable `closed_by`, and a single letter cannot be removed",
		"set `closed_by: [hand]` and end letters with `dlqwatch settle`, or set `resolved_by` to the consumer that redrives them. A listener that only logs is no resolver: "+
			"each letter would count as handled as it arrives, and its incident would close")
}

func dlqRetention(family *config.Family, store collectors.StoreSettings) verdict {
	if store.Retention == nil {
		return inapplicable
	}
	least, most := time.Duration(family.Class.Guarantee().Retention), family.MaxRetention
	v := want("dlq-retention", fmt.Sprintf("at least %s (class %s)", span(least), family.Class))
	if most > 0 {
		v.wanted += ", at most " + span(most) + " (`max_retention`)"
	}
	if err := unread(store, store.Retention); err != nil {
		return v.unknown(err)
	}
	kept, found := store.Retention.Value, "for ever"
	if kept.Age > 0 {
		found = span(kept.Age)
	}
	switch {
	case most > 0 && most < least:
		return v.fail(found, "no setting meets both: raise `max_retention`, or choose another `class`")
	case kept.Age > 0 && kept.Age < least:
		return v.fail(found, kept.Change(least))
	case most == 0:
		return v.pass(found)
	case kept.Oldest == nil:
		return v.passIf(kept.Age > 0 && kept.Age <= most, found, kept.Change(most))
	case kept.Oldest.Unread != nil:
		return v.unknown(kept.Oldest.Unread)
	}
	return v.passIf(kept.Oldest.Value <= most, "until deleted; the oldest is "+span(kept.Oldest.Value.Truncate(time.Hour))+" old", kept.Change(most))
}

func dlqLossy(store collectors.StoreSettings) verdict {
	return flawless(want("dlq-lossy", "no pending letter is dropped"), store, store.Losses, "no setting drops letters early")
}

func tableRetries(dlq config.DLQ) verdict {
	if dlq.Kind.Audit.RetryBound == nil {
		return inapplicable
	}
	found, mend := dlq.Kind.Audit.RetryBound(dlq.DLQWatch)
	return want("retry-bounded", "a bound on a row's retries").passIf(mend == "", found, mend)
}

func tableIndex(store collectors.StoreSettings) verdict {
	if store.Scan == nil {
		return inapplicable
	}
	v := want("table-index", fmt.Sprintf("an index for the pending rows, from %d rows on", largeTable))
	switch scan := store.Scan.Value; {
	case unread(store, store.Scan) != nil:
		return v.unknown(unread(store, store.Scan))
	case scan.Rows == 0 && len(scan.Indexes) > 0:
		return v.pass("can use " + listed(scan.Indexes))
	case scan.Rows == 0:
		return v.pass("reads no row in vain")
	default:
		return v.passIf(scan.Rows < largeTable, fmt.Sprintf("scans about %d rows", scan.Rows), store.Scan.Mend)
	}
}
