package audit

import (
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

// replayProvable checks that the configuration has what `closed_by: replay` needs.
func replayProvable(family *config.Family, dlq config.DLQ) verdict {
	if !dlq.ClosedByReplay() {
		return inapplicable
	}
	v := want("replay-provable", "a live stream, an event id and listed consumers")
	if lacks := family.ReplayLacks(dlq); lacks != "" {
		return v.fail("a replay cannot be proved", "add "+lacks)
	}
	return v.pass("configured")
}

// showsReplays checks that a live stream still holds a replay when its consumer has passed it.
func showsReplays(family *config.Family, store collectors.StoreSettings) verdict {
	if store.DropsConsumed == nil || !slices.ContainsFunc(family.DLQs, config.DLQ.ClosedByReplay) {
		return inapplicable
	}
	v := want("replay-provable", "messages stay after they are consumed")
	if err := unread(store, store.DropsConsumed); err != nil {
		return v.unknown(err)
	}
	if store.DropsConsumed.Value {
		return v.fail("an acknowledgement deletes the message, so a replay leaves no evidence", store.DropsConsumed.Mend)
	}
	return v.pass("they stay")
}
