package alerts

import (
	"cmp"
	"fmt"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// eventWords says what a count counts, for one event and for more.
var eventWords = map[rules.Signal][2]string{
	rules.DLQArrivals:         {"new dead letter", "new dead letters"},
	rules.DLQExpired:          {"dead letter lost to expiry", "dead letters lost to expiry"},
	rules.DLQNewCauses:        {"new cause of failure", "new causes of failure"},
	rules.Replayed:            {"message replayed", "messages replayed"},
	rules.ReplayUntraced:      {"replay without an actor or a reason", "replays without an actor or a reason"},
	rules.ReplayFailed:        {"replayed message failed again", "replayed messages failed again"},
	rules.VersionMismatch:     {"message of an unsupported version", "messages of an unsupported version"},
	rules.DuplicateEvents:     {"duplicate event", "duplicate events"},
	rules.DuplicateOperations: {"operation repeated under a new event id", "operations repeated under a new event id"},
	rules.LateEvents:          {"event out of order", "events out of order"},
}

// levelWords has, for each built-in level, what it measures and a sentence with a place for its value.
var levelWords = map[rules.Signal]struct{ name, sentence string }{
	rules.LagMessages:       {"the number of messages that wait for a consumer", "consumer lag is %s"},
	rules.LagSeconds:        {"the longest wait for a consumer", "a message has waited %s for its consumer"},
	rules.StalledSeconds:    {"the time that a consumer has made no progress", "a consumer has made no progress for %s"},
	rules.DLQMessages:       {"the number of pending dead letters", "DLQ depth is %s"},
	rules.DLQOldestAge:      {"the age of the oldest dead letter", "a dead letter has waited %s"},
	rules.DLQExpiresIn:      {"the time until a dead letter is lost to expiry", "a pending dead letter will be lost to expiry in %s"},
	rules.DLQFillRatio:      {"the used share of a DLQ's size limit", "a DLQ is %s full"},
	rules.DLQRetryExhausted: {"the number of dead letters without a retry left", "no retries are left for %s of its dead letters"},
	rules.VersionsActive:    {"the number of schema versions in use", "%s schema versions are in use at once"},
	rules.SequenceOpenGaps:  {"the number of open gaps in event order", "open gaps in event order: %s"},
	rules.BlindSeconds:      {"the time that dlqwatch has been unable to read", "dlqwatch has been unable to read part of it for %s"},
	rules.QueueAge:          {"the age of the oldest queued work", "its oldest queued work has waited %s"},
}

// levelName is a level in words. A family's own signal keeps the name that the family gave it.
func levelName(signal rules.Signal) string { return cmp.Or(levelWords[signal].name, string(signal)) }

// eventNames is a count's event in words, in the singular and the plural.
func eventNames(signal rules.Signal) [2]string {
	return cmp.Or(eventWords[signal], [2]string{string(signal) + " event", string(signal) + " events"})
}

// condition says in plain words when a rule fires: "any new dead letter within 15m".
func condition(rule *rules.Rule) string {
	var text string
	switch {
	case rule.CountsEvents() && rule.Above.Value == 0:
		text = fmt.Sprintf("any %s within %s", eventNames(rule.Signal)[0], rule.Within)
	case rule.CountsEvents():
		text = fmt.Sprintf("more than %s within %s", count(rule.Above.Value, eventNames(rule.Signal)), rule.Within)
	case rule.RisesBy != nil:
		text = fmt.Sprintf("%s rises by %s within %s", levelName(rule.Signal), amount(rule, rule.RisesBy.Value), rule.Within)
	case rule.Above != nil:
		text = fmt.Sprintf("%s is over %s", levelName(rule.Signal), amount(rule, rule.Above.Value))
	default:
		text = fmt.Sprintf("%s is under %s", levelName(rule.Signal), amount(rule, rule.Below.Value))
	}
	if rule.TimesBaseline != nil {
		text += fmt.Sprintf(", and over %g times as many as usual", *rule.TimesBaseline)
	}
	if rule.For != nil && *rule.For > 0 {
		text += ", for " + span(time.Duration(*rule.For)) + " on end"
	}
	return text
}

// ruleLine names a rule and says when it pages.
func ruleLine(v rules.Verdict) string {
	link := "when"
	if v.Rule.CountsEvents() {
		link = "for"
	}
	return fmt.Sprintf("%s: pages %s %s", v.Name, link, condition(v.Rule))
}

// howItResolves tells the reader of a trigger what will close its incident.
func (w pageWriter) howItResolves(family collectors.Family, rule *rules.Rule) string {
	until := "all has been well"
	switch {
	case rule.UntilZero == nil:
	case *rule.UntilZero == rules.DLQMessages && w.LacksResolver:
		return fmt.Sprintf("Once no dead letter has been pending for %s. Its DLQ has no `resolved_by`, so end the letters that nothing else ends "+
			"with `dlqwatch settle %s --key=KEY --as=fixed --why=TEXT`, or with --all for every one.", span(rule.KeepFiring()), family)
	case *rule.UntilZero == rules.DLQMessages:
		until = "no dead letter has been pending"
	default:
		until = fmt.Sprintf("%s has been 0", levelName(*rule.UntilZero))
	}
	return fmt.Sprintf("By itself, once %s for %s.", until, span(rule.KeepFiring()))
}
