package metrics

// The process, its sources and its receivers.
var (
	reloadSuccessful = gauge("config_last_reload_successful", "1 when the last load of the configuration succeeded.")
	stateWritable    = gauge("state_writable", "1 when the last write of the state file succeeded.")
	journalUp        = gauge("journal_up", "1 when the last attempt to read the journal, and to write what it lacked, succeeded; absent without one.")
	lastEvaluation   = gauge("last_evaluation_timestamp_seconds", "When the rules were last evaluated and these metrics made.")

	sourceUp           = gauge("source_up", "1 when the last poll of the source succeeded.")
	sourceLastSuccess  = gauge("source_last_success_timestamp_seconds", "When the source was last read; absent until then.")
	sourcePollDuration = gauge("source_poll_duration_seconds", "How long the last poll of the source took.")
	sourcePolls        = counter("source_polls_total", "Polls of the source.")
	sourceFailures     = counter("source_poll_failures_total", "Polls of the source that failed.")

	unwatchedDLQ = gauge("unwatched_dlq", "1 for a store that looks like a DLQ and that nothing claims, as of the last audit.")

	receiverInfo         = gauge("receiver_info", "Always 1, with the kind of the receiver, and whether it pages or only gets posts.")
	notifications        = counter("notifications_total", "Triggers and resolves that the receiver accepted.")
	notificationFailures = counter("notification_failures_total", "Attempts at delivery that failed.")
	notificationsPending = gauge("notifications_pending", "Triggers and resolves that are still to be delivered.")
)

// A family as a whole.
var (
	familyInfo         = gauge("family_info", "Always 1, with the class, criticality and owner of the family.")
	familyComplete     = gauge("family_complete", "1 when all of the family was read.")
	familyAffectedKeys = gauge("family_affected_keys", "Distinct business keys among the pending letters of the family.")
	familyLagMessages  = gauge("family_lag_messages", "Lag of all consumers of the family; absent when any is unknown.")
	familyLagSeconds   = gauge("family_lag_seconds", "Worst lag of the consumers that are not dormant; absent when any is unknown.")
	familyLetters      = gauge("family_dlq_messages", "Pending letters in all DLQs of the family; absent when any is unknown.")
	familyOldestAge    = gauge("family_dlq_oldest_age_seconds", "Age of the oldest pending letter of the family; absent when any DLQ is unknown.")
	causeMessages      = gauge("dlq_cause_messages", "Pending dead letters by cause.")
	causeFirstSeen     = gauge("dlq_cause_first_seen_timestamp_seconds", "When a cause with pending letters was first seen, with the version and release of that letter.")
	dlqEnded           = counter("dlq_ended_total", "Letters that have ended, by the state that they ended in.")
	dlqTimeToEnd       = histogram("dlq_time_to_end_seconds", "Time from the failure of a letter to its ending, in buckets from 10 seconds to 30 days.")
	policyChecks       = gauge("policy_checks", "Audit checks of the family by result; absent until it was audited.")
	problem            = gauge("problem", "1 while something is wrong with a resource.")
	policyViolation    = gauge("policy_violation", "1 while a resource fails an audit check.")
	replayed           = counter("replayed_messages_total", "Replayed messages, by the way the replay was seen.")
	signalLevel        = gauge("signal", "The answer to the query of a signal, or the pending letters that match it.")
	signalEvents       = counter("signal_events_total", "Published messages that matched a signal.")

	ruleFiring     = gauge("rule_firing", "1 while the rule fires, whether or not it pages.")
	ruleUnknown    = gauge("rule_unknown", "1 while what the rule needs cannot be read.")
	ruleSuppressed = gauge("rule_suppressed", "1 while the rule is silenced or inhibited.")
)

// Consumers.
var (
	consumerLagMessages = gauge("consumer_lag_messages", "Retained messages that the consumer has yet to finish.")
	consumerLagSeconds  = gauge("consumer_lag_seconds", "Age of the oldest message that the consumer has not finished; 0 when there is none.")
	consumerCatchUp     = gauge("consumer_catch_up_seconds", "Time until the lag reaches 0 at the present pace; absent while the consumer does not gain.")
	consumerStalled     = gauge("consumer_stalled_seconds", "How long the consumer has had work and made no progress.")
	consumerMembers     = gauge("consumer_members", "Members of the Kafka group.")
	consumerDormant     = gauge("consumer_dormant", "1 while a discovered consumer was never seen with members or progress, or was made by a tool for a single run. It then feeds no rule.")
	consumerExpired     = gauge("consumer_expired_messages", "Messages that left the stream before the consumer read them.")
	versionMismatch     = counter("version_mismatch_total", "Messages published in a version that the consumer does not support.")
	backlogUnsupported  = gauge("backlog_unsupported_messages", "Waiting messages in a version that the consumer does not support.")
	backlogMessages     = gauge("backlog_messages", "Waiting messages of one event type from one producer.")
	backlogAge          = gauge("backlog_age_seconds", "Age of the oldest waiting message of one event type from one producer.")
)

// Dead-letter stores.
var (
	dlqMessages       = gauge("dlq_messages", "Pending dead letters: those that nobody has dealt with.")
	dlqOldestAge      = gauge("dlq_oldest_age_seconds", "Age of the oldest pending letter; 0 when there is none.")
	dlqArrivals       = counter("dlq_arrivals_total", "New dead letters, even when the depth stays level.")
	dlqExpired        = counter("dlq_expired_total", "Letters lost to retention, to a limit or with their store while still pending.")
	replayFailed      = counter("replay_failed_total", "Letters that had been replayed and failed again.")
	dlqExpiresIn      = gauge("dlq_expires_in_seconds", "Time until retention removes a pending letter; absent when none can expire.")
	dlqFillRatio      = gauge("dlq_fill_ratio", "Share of its size limit that the store uses; absent without a limit.")
	dlqRetryDue       = gauge("dlq_retry_due_messages", "Pending rows whose time to retry has come.")
	dlqRetryOverdue   = gauge("dlq_retry_overdue_seconds", "How long the most overdue retry has been due.")
	dlqRetryExhausted = gauge("dlq_retry_exhausted_messages", "Pending rows that have used all their retries.")
	dlqReasonMessages = gauge("dlq_reason_messages", "Pending dead letters by exception class, or by the identifier that starts the error text.")
)

// Streams and their traffic.
var (
	skipped             = counter("skipped_messages_total", "Published messages that dlqwatch did not read. While it grows, the other counts are a sample.")
	replayUntraced      = counter("replay_untraced_total", "Replays without an actor or a reason, and unannounced rewinds.")
	openGaps            = gauge("sequence_open_gaps", "Skipped sequence numbers that have not arrived; absent while the checks catch up.")
	checkWindow         = gauge("duplicate_window_seconds", "How far back a check for duplicates or order can see.")
	messages            = counter("messages_total", "Published messages by version.")
	duplicateEvents     = counter("duplicate_events_total", "Messages that repeat an id.")
	duplicateOperations = counter("duplicate_operations_total", "Messages with a new id for a known operation.")
	lateEvents          = counter("late_events_total", "Messages that came after a later one of the same key.")
	unchecked           = counter("unchecked_messages_total", "Messages that lacked the fields of a check for duplicates or order.")
)
