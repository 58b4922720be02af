package main

import "dlqwatch/dashboards"

func family() board {
	const s = oneFamily
	return board{
		uid: dashboards.FamilyUID, title: "dlqwatch / Family", about: "One family: what is stuck, since when, why, and whether it is getting worse.",
		family: familyVariable(),
		rows:   []row{familyHeadlines(s), letters(s), causes(s), endings(s), lag(s), traffic(s), signals(s)},
	}
}

func familyHeadlines(s scope) row {
	return row{panels: []panel{
		dataAgeHeadline(3),
		headline(frame{"Read", "Whether some replica can read all of the family.", 3}, readStates, s.level("family_complete", "")),
		headline(frame{"Lag", "Age of the oldest unfinished message, dormant consumers aside.", 3}, seconds, s.level("family_lag_seconds", "")),
		headline(frame{"Dead letters", "Pending letters in all its DLQs.", 3}, count.from(1, warning), s.level("family_dlq_messages", "")),
		headline(frame{"Business keys", "Distinct keys among the pending letters. dlqwatch inspect lists them.", 3}, count, s.level("family_affected_keys", "")),
		headline(frame{"Oldest letter", "Age of the oldest pending letter.", 3}, seconds, s.level("family_dlq_oldest_age_seconds", "")),
		headline(frame{"Replayed", "Messages replayed in the time range.", 3}, count, whole(sum(s.increase("replayed_messages_total", perReplay)))),
		headline(frame{"Version mismatch", "Messages of the time range in a version that a consumer does not support.", 3},
			count.from(1, warning), whole(sum(s.increase("version_mismatch_total", perConsumer)))),
		timeline(frame{"Rules", "The state of each rule that has something to read. A gap means that no process reported.", 16},
			ruleStates, line{"{{rule}}", s.ruleState("rule")}),
		list(frame{"Owner", "Whom to call, and what the family's stores must guarantee.", 8},
			"owner, criticality, class", highestFirst, column{expr: s.level("family_info", "owner, criticality, class")}),
	}}
}

func letters(s scope) row {
	const dlq = "{{source}}/{{dlq}}"
	return row{"Dead letters", []panel{
		chart(frame{"Letters by DLQ", "Pending letters in each store.", 8}, count, line{dlq, top(s.level("dlq_messages", perDLQ))}),
		chart(frame{"Letters by reason", "Pending letters by the class or first word of their error.", 8}, count,
			line{"{{reason}}", top(sumBy("reason", s.level("dlq_reason_messages", perDLQ+", reason")))}),
		chart(frame{"Oldest letter by DLQ", "How long the oldest pending letter has waited.", 8}, seconds, line{dlq, top(s.level("dlq_oldest_age_seconds", perDLQ))}),
		chart(frame{"Arrivals and losses", "New letters, those that failed again after a replay, and those lost to retention.", 12}, perSecond,
			line{"arrived", sum(s.rate("dlq_arrivals_total", perDLQ))},
			line{"failed after a replay", sum(s.rate("replay_failed_total", perDLQ))},
			line{"expired", sum(s.rate("dlq_expired_total", perDLQ))}),
		chart(frame{"Retries", "Rows of a table that is also a retry queue. Other stores have no data here.", 12}, count,
			line{"due", sum(s.level("dlq_retry_due_messages", perDLQ))},
			line{"out of retries", sum(s.level("dlq_retry_exhausted_messages", perDLQ))}),
	}}
}

func causes(s scope) row {
	const described = "class, frame, consumer, version, release, cause"
	firstSeen := minBy(described, s.series("dlq_cause_first_seen_timestamp_seconds"))
	pending := s.level("dlq_cause_messages", "cause")
	return row{"Causes", []panel{
		chart(frame{"Letters by cause", "Pending letters by the bug behind them. Those without a cause, or past the limit, are other.", 8}, count,
			line{"{{cause}} {{class}}", top(s.level("dlq_cause_messages", "cause, class"))}),
		list(frame{"Causes", "Each cause with pending letters: where it is thrown, who failed, and the version and release with which it began.", 16},
			described, highestFirst,
			column{"Letters", count, pending + " + on (cause) group_right () 0 * " + firstSeen},
			column{"Known for", seconds, "clamp_min(time() - " + firstSeen + ", 0)"}),
	}}
}

func endings(s scope) row {
	quantile := func(q string) string {
		return "histogram_quantile(" + q + ", " + s.rate("dlq_time_to_end_seconds_bucket", "le") + ")"
	}
	return row{"Endings", []panel{
		list(frame{"How letters ended", "In the time range. Handled and lost are what the store says, recovered and failed_again follow from evidence, " +
			"and fixed, compensated and discarded are a person's word.", 6},
			"state", highestFirst, column{"Letters", count, whole(s.increase("dlq_ended_total", "state"))}),
		chart(frame{"Endings", "Letters that have ended, by the state that they ended in.", 9}, perSecond,
			line{"{{state}}", s.rate("dlq_ended_total", "state")}),
		chart(frame{"Time to end", "From failure to ending, for the letters that ended then. A gap means that none did.", 9}, seconds,
			line{"median", quantile("0.5") + " >= 0"}, line{"90th percentile", quantile("0.9") + " >= 0"}),
	}}
}

func lag(s scope) row {
	const (
		consumer = "{{consumer}} on {{stream}}"
		perType  = perConsumer + ", event_type, producer"
		typed    = "{{event_type}} from {{producer}}"
	)
	return row{"Lag", []panel{
		chart(frame{"Lag by consumer", "Age of the oldest unfinished message, for the 20 worst consumers.", 8}, seconds,
			line{consumer, top(s.level("consumer_lag_seconds", perConsumer))}),
		chart(frame{"Messages by consumer", "Unfinished messages, for the 20 worst consumers.", 8}, count,
			line{consumer, top(s.level("consumer_lag_messages", perConsumer))}),
		chart(frame{"Time to catch up", "Until the lag reaches 0 at the present pace. A gap means that the consumer does not gain.", 8}, seconds,
			line{consumer, top(s.level("consumer_catch_up_seconds", perConsumer))}),
		chart(frame{"Lag by event type", "Age of the oldest waiting message of each type and producer. Needs an envelope.", 12}, seconds,
			line{typed, top(s.level("backlog_age_seconds", "event_type, producer"))}),
		chart(frame{"Messages by event type", "Waiting messages of each type and producer, once for each consumer. Needs an envelope.", 12}, count,
			line{typed, top(sumBy("event_type, producer", s.level("backlog_messages", perType)))}),
		list(frame{"Consumers", "Furthest behind first. One that does not gain has no time to catch up. Only Kafka groups have members.", 24}, "consumer, stream, source", highestFirst,
			column{"Lag", seconds, s.level("consumer_lag_seconds", "consumer, stream, source")},
			column{"Messages", count, s.level("consumer_lag_messages", "consumer, stream, source")},
			column{"Catches up in", seconds, s.level("consumer_catch_up_seconds", "consumer, stream, source")},
			column{"Stalled", seconds, s.level("consumer_stalled_seconds", "consumer, stream, source")},
			column{"Members", count.under(1, warning), s.level("consumer_members", "consumer, stream, source")},
			column{"Lost unread", count.from(1, bad), s.level("consumer_expired_messages", "consumer, stream, source")}),
	}}
}

func traffic(s scope) row {
	const perMessage = perStream + ", traffic, version"
	live := s.where(`traffic="live"`)
	return row{"Versions, replays and duplicates", []panel{
		chart(frame{"Versions", "Published messages by version. Needs an envelope.", 8}, perSecond,
			line{"version {{version}}", sumBy("version", s.rate("messages_total", perMessage))}),
		chart(frame{"Mismatches by consumer", "Published messages in a version that the consumer does not support.", 8}, perSecond,
			line{"{{consumer}}", top(sumBy("consumer", s.rate("version_mismatch_total", perConsumer)))}),
		chart(frame{"Unsupported backlog", "Waiting messages in a version that the consumer does not support: likely dead letters to come.", 8}, count,
			line{"{{consumer}}", top(sumBy("consumer", s.level("backlog_unsupported_messages", perConsumer)))}),
		chart(frame{"Live against replay", "Published messages, by whether they carry the replay marker.", 8}, perSecond,
			line{"{{traffic}}", sumBy("traffic", s.rate("messages_total", perMessage))}),
		chart(frame{"Replays", "By the way each was seen: a marker, a rewind, or a letter dealt with. Untraced ones have no actor, reason or silence.", 8}, perSecond,
			line{"{{via}}", sumBy("via", s.rate("replayed_messages_total", perReplay))},
			line{"untraced", sum(s.rate("replay_untraced_total", perStream))}),
		chart(frame{"Duplicates and late events", "In live traffic. These are deliveries, not business effects.", 8}, perSecond,
			line{"repeated id", sum(live.rate("duplicate_events_total", perStream))},
			line{"repeated operation", sum(live.rate("duplicate_operations_total", perStream))},
			line{"late", sum(live.rate("late_events_total", perStream))}),
	}}
}

func signals(s scope) row {
	return row{"Signals", []panel{
		chart(frame{"Signal levels", "The family's queries and matches on dead letters.", 8}, count, line{"{{signal}}", s.level("signal", "signal")}),
		chart(frame{"Signal events", "The family's matches on events.", 8}, perSecond, line{"{{signal}}", s.rate("signal_events_total", "signal")}),
		chart(frame{"Sequence gaps", "Skipped sequence numbers that have not arrived.", 8}, count, line{"{{stream}}", top(s.level("sequence_open_gaps", perStream))}),
	}}
}
