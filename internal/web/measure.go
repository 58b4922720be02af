package web

import (
	"cmp"
	"html/template"
	"slices"
	"strings"

	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

// measure is one of a family's five measurements.
type measure struct {
	Label string
	// Value is empty when it is unknown, or when the family has nothing of its kind.
	Value   template.HTML
	Note    string
	Zero    bool
	Course  snapshot.Course
	Unknown bool
	Stale   bool
	// Tone is that of the worst firing rule on this measurement.
	Tone  tone
	Trend sparkline
}

func measures(f *snapshot.Family) []measure {
	lag := level("Lag", f, func(t snapshot.Totals) *snapshot.Seconds { return t.Lag }, duration, float64(snapshot.LagNoise))
	lag.Tone = firingOn(f, rules.LagSeconds, rules.LagMessages, rules.StalledSeconds)
	lag.Stale = slices.ContainsFunc(f.Consumers, func(c snapshot.Consumer) bool { return c.Stale })
	lag.Unknown = lag.Value == "" && (len(f.Consumers) > 0 || mayBeUnread(f, rules.LagSeconds))
	if n := f.Totals.LagMessages; n != nil && *n > 0 {
		lag.Note = plural(int(*n), "message", "messages")
		// The age leaves dormant consumers out, so it can be 0 beside waiting messages.
		if dormant := dormantLag(f); dormant > 0 {
			lag.Note += ", " + grouped(float64(dormant)) + " dormant"
		}
	}
	if behind, _ := split(f.Consumers, snapshot.Consumer.IsBehind); len(behind) > 0 {
		// The value is that of the consumer furthest behind, and so is its course.
		lag.Course = cmp.Or(slices.MinFunc(behind, furthestBehind).Course, lag.Course)
	}

	letters := level("Dead letters", f, func(t snapshot.Totals) *int64 { return t.DeadLetters }, number, 0.5)
	letters.Tone = firingOn(f, rules.DLQArrivals, rules.DLQMessages)
	if n := f.AffectedKeys; n != nil && *n > 0 {
		letters.Note = plural(*n, "business key", "business keys")
	}
	oldest := level("Oldest letter", f, func(t snapshot.Totals) *snapshot.Seconds { return t.OldestAge }, duration, 1)
	oldest.Course = "" // it rises for as long as the letter waits
	if oldest.Zero && letters.Zero {
		oldest.Value = "none"
	}
	oldest.Tone = firingOn(f, rules.DLQOldestAge)
	for _, m := range []*measure{&letters, &oldest} {
		m.Stale = slices.ContainsFunc(f.DLQs, func(d snapshot.DLQ) bool { return d.Stale })
		m.Unknown = m.Value == "" && (len(f.DLQs) > 0 || mayBeUnread(f, rules.DLQArrivals))
	}

	replayed := count("Replayed", f, func(t snapshot.Totals) *uint64 { return t.Replayed })
	replayed.Tone = firingOn(f, rules.Replayed, rules.ReplayUntraced, rules.ReplayFailed)
	mismatched := count("Version mismatch", f, func(t snapshot.Totals) *uint64 { return t.Mismatched })
	mismatched.Tone = firingOn(f, rules.VersionMismatch)
	mismatched.Unknown = mismatched.Value == "" && mayBeUnread(f, rules.VersionMismatch)
	return []measure{lag, letters, oldest, replayed, mismatched}
}

func dormantLag(f *snapshot.Family) (messages int64) {
	for _, c := range f.Consumers {
		if c.Dormant && c.LagMessages != nil {
			messages += *c.LagMessages
		}
	}
	return messages
}

// mayBeUnread reports whether a signal may lack a value because of a failed read. It does not
// when a rule on it is inactive, which means that nothing of its kind is configured.
func mayBeUnread(f *snapshot.Family, signal rules.Signal) bool {
	return !f.Complete && !slices.ContainsFunc(f.Rules, func(r snapshot.Rule) bool { return r.Inactive && signalOf(r) == signal })
}

func signalOf(rule snapshot.Rule) rules.Signal {
	signal, _, _ := strings.Cut(rule.Test, " ")
	return rules.Signal(signal)
}

func firingOn(f *snapshot.Family, signals ...rules.Signal) tone {
	worst := state{Tone: toneIdle}
	for _, rule := range f.Rules {
		if s := ruleState(rule); rule.Firing && slices.Contains(signals, signalOf(rule)) && s.compare(worst) < 0 {
			worst = s
		}
	}
	return worst.Tone
}

func level[N quantity](label string, f *snapshot.Family, pick func(snapshot.Totals) *N, show func(any) template.HTML, noise float64) measure {
	values := valuesOf(f, pick)
	m := measure{Label: label, Trend: draw(values, noise)}
	if value := pick(f.Totals); value != nil {
		m.Value, m.Zero = show(value), *value == 0
		if float64(*value) > noise {
			m.Course = course(f, values, noise)
		}
	}
	return m
}

// count shows a counter's total, over a trend of what each step added.
func count(label string, f *snapshot.Family, pick func(snapshot.Totals) *uint64) measure {
	value := pick(f.Totals)
	if value == nil {
		return measure{Label: label}
	}
	m := measure{Label: label, Value: number(value), Zero: *value == 0, Trend: draw(increments(valuesOf(f, pick)), 1)}
	if !m.Zero {
		m.Note = "since start"
	}
	return m
}
