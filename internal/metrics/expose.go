package metrics

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/snapshot"
)

func expose(snap *snapshot.Snapshot) scrape {
	s, none := scrape{}, &labels{}
	s.addFlag(reloadSuccessful, none, snap.ReloadSuccessful)
	s.addFlag(stateWritable, none, snap.StateWritable)
	if snap.Journal != nil {
		s.addFlag(journalUp, none, snap.Journal.Up)
	}
	s.addTime(lastEvaluation, none, snap.Time)
	for _, source := range snap.Sources {
		l := none.source(source.Name)
		s.addFlag(sourceUp, l, source.Up)
		s.addTime(sourceLastSuccess, l, source.LastSuccess)
		s.add(sourcePollDuration, l, float64(source.PollDuration))
		s.add(sourcePolls, l, float64(source.Polls))
		s.add(sourceFailures, l, float64(source.Failures))
	}
	for _, dlq := range snap.Unwatched {
		s.add(unwatchedDLQ, none.source(dlq.Source).with("store", dlq.Store), 1)
	}
	for _, receiver := range snap.Receivers {
		l := none.with("receiver", receiver.Name)
		s.add(receiverInfo, l.with("kind", receiver.Kind).with("pages", strconv.FormatBool(receiver.Pages)), 1)
		s.add(notifications, l, float64(receiver.Sent))
		s.add(notificationFailures, l, float64(receiver.Failures))
		s.add(notificationsPending, l, float64(receiver.Pending))
	}
	for _, family := range snap.Families {
		l := none.with("family", string(family.Name))
		s.addFamily(l, family)
		s.addVerdicts(l, family)
		s.addAudit(l, family.Findings)
	}
	return s
}

func (l *labels) source(name collectors.SourceName) *labels { return l.with("source", string(name)) }

func (s scrape) addTime(m *metric, l *labels, t time.Time) {
	if !t.IsZero() {
		s.add(m, l, float64(t.UnixMilli())/1000)
	}
}

// addEach records a series for each entry of values, with its key as one more label.
func addEach[K ~string, N int64 | uint64 | ~float64](s scrape, m *metric, l *labels, label string, values map[K]N) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		s.add(m, l.with(label, string(key)), float64(values[key]))
	}
}

func (s scrape) addFamily(l *labels, f *snapshot.Family) {
	s.add(familyInfo, l.with("class", f.Class).with("criticality", f.Criticality).with("owner", f.Owner), 1)
	s.addFlag(familyComplete, l, f.Complete)
	addKnown(s, familyAffectedKeys, l, f.AffectedKeys)
	addKnown(s, familyLagMessages, l, f.Totals.LagMessages)
	addKnown(s, familyLagSeconds, l, f.Totals.Lag)
	addKnown(s, familyLetters, l, f.Totals.DeadLetters)
	addKnown(s, familyOldestAge, l, f.Totals.OldestAge)
	if e := f.Endings; e != nil {
		for i, state := range collectors.EndStates {
			s.add(dlqEnded, l.with("state", string(state)), float64(e.Letters[i]))
		}
		s.addHistogram(dlqTimeToEnd, l, collectors.TimeToEndBounds[:], e.Within[:], e.Timed, e.Seconds)
	}
	for _, c := range f.Causes {
		s.addCause(l.with("cause", string(c.ID)).with("class", c.Class), c)
	}
	for _, dlq := range f.DLQs {
		s.addDLQ(l.source(dlq.Source).with("dlq", dlq.Name), dlq)
	}
	var stream *labels
	for i, c := range f.Consumers {
		if i == 0 || c.Source != f.Consumers[i-1].Source || c.Stream != f.Consumers[i-1].Stream {
			stream = l.source(c.Source).with("stream", c.Stream)
		}
		s.addConsumer(stream.with("consumer", c.Name), c)
	}
	for _, stream := range f.Streams {
		s.addStream(l.source(stream.Source).with("stream", stream.Name), stream)
	}
	for _, r := range f.Replayed {
		s.add(replayed, l.source(r.Source).with("via", string(r.Via)), float64(r.Messages))
	}
	for _, signal := range f.Signals {
		named := l.with("signal", string(signal.Name))
		addKnown(s, signalLevel, named, signal.Level)
		addKnown(s, signalEvents, named, signal.Events)
	}
}

func (s scrape) addVerdicts(l *labels, f *snapshot.Family) {
	for _, p := range f.Problems {
		s.add(problem, l.source(p.Source).with("resource", string(p.Resource)).with("problem", string(p.Kind)), 1)
	}
	for _, rule := range f.Rules {
		if !rule.Inactive {
			named := l.with("rule", rule.Name).with("severity", rule.Severity)
			s.addFlag(ruleFiring, named, rule.Firing)
			s.addFlag(ruleUnknown, named, rule.Unknown)
			s.addFlag(ruleSuppressed, named, rule.Suppressed)
		}
	}
}

func (s scrape) addAudit(l *labels, findings []snapshot.Finding) {
	if len(findings) == 0 {
		return
	}
	results := map[snapshot.Result]int64{snapshot.Pass: 0, snapshot.Fail: 0, snapshot.Unknown: 0, snapshot.Waived: 0, snapshot.Gap: 0}
	var last snapshot.Finding
	var resource *labels
	for _, found := range findings {
		if results[found.Result]++; found.Result != snapshot.Fail {
			continue
		}
		if resource == nil || found.Source != last.Source || found.Resource != last.Resource {
			last, resource = found, l.source(found.Source).with("resource", string(found.Resource))
		}
		s.add(policyViolation, resource.with("check", found.Check), 1)
	}
	addEach(s, policyChecks, l, "result", results)
}

func (s scrape) addCause(l *labels, c snapshot.Cause) {
	s.add(causeMessages, l, float64(c.Messages))
	where := l.with("frame", c.Frame).with("consumer", strings.Join(slices.Sorted(slices.Values(c.Consumers)), ", "))
	s.addTime(causeFirstSeen, where.with("version", c.FirstVersion).with("release", c.FirstRelease), c.FirstSeen)
}

func (s scrape) addDLQ(l *labels, dlq snapshot.DLQ) {
	addKnown(s, dlqMessages, l, dlq.Messages)
	addKnown(s, dlqOldestAge, l, dlq.OldestAge)
	addKnown(s, dlqExpiresIn, l, dlq.ExpiresIn)
	addKnown(s, dlqFillRatio, l, dlq.FillRatio)
	addKnown(s, dlqRetryDue, l, dlq.RetryDue)
	addKnown(s, dlqRetryOverdue, l, dlq.RetryOverdue)
	addKnown(s, dlqRetryExhausted, l, dlq.RetryExhausted)
	addEach(s, dlqReasonMessages, l, "reason", dlq.Reasons)
	s.add(dlqArrivals, l, float64(dlq.Arrivals))
	s.add(dlqExpired, l, float64(dlq.Expired))
	s.add(replayFailed, l, float64(dlq.FailedReplays))
}

func (s scrape) addConsumer(l *labels, c snapshot.Consumer) {
	addKnown(s, consumerLagMessages, l, c.LagMessages)
	addKnown(s, consumerLagSeconds, l, c.Lag)
	addKnown(s, consumerCatchUp, l, c.CatchUp)
	addKnown(s, consumerStalled, l, c.Stalled)
	addKnown(s, consumerMembers, l, c.Members)
	addKnown(s, consumerExpired, l, c.Expired)
	addKnown(s, versionMismatch, l, c.Mismatched)
	addKnown(s, backlogUnsupported, l, c.Unsupported)
	if c.Dormant {
		s.add(consumerDormant, l, 1)
	}
	for _, group := range c.Backlog {
		typed := l.with("event_type", group.EventType).with("producer", group.Producer)
		s.add(backlogMessages, typed, float64(group.Messages))
		s.add(backlogAge, typed, float64(group.Age))
	}
}

func (s scrape) addStream(l *labels, stream snapshot.Stream) {
	s.add(replayUntraced, l, float64(stream.Untraced))
	if traffic := stream.Traffic; traffic != nil {
		s.add(skipped, l, float64(traffic.Skipped))
		addKnown(s, openGaps, l, traffic.OpenGaps)
		addEach(s, checkWindow, l, "check", traffic.Windows)
		s.addTraffic(l.with("traffic", string(collectors.Live)), traffic.Live)
		s.addTraffic(l.with("traffic", string(collectors.Replayed)), traffic.Replayed)
	}
}

func (s scrape) addTraffic(l *labels, counts snapshot.TrafficCounts) {
	addEach(s, messages, l, "version", counts.Messages)
	addEach(s, unchecked, l, "check", counts.Unchecked)
	s.add(duplicateEvents, l, float64(counts.DuplicateEvents))
	s.add(duplicateOperations, l, float64(counts.DuplicateOperations))
	s.add(lateEvents, l, float64(counts.Late))
}
