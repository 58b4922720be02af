package web

import (
	"fmt"
	"html/template"
	"math"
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
	Unknown bool
	Stale   bool
	// Tone is that of the worst firing rule on this measurement.
	Tone  tone
	Trend sparkline
}

func measures(f *snapshot.Family) []measure {
	lag := level("Lag", f, func(t snapshot.Totals) *snapshot.Seconds { return t.Lag }, duration)
	lag.Tone = firingOn(f, rules.LagSeconds, rules.LagMessages, rules.StalledSeconds)
	lag.Stale = slices.ContainsFunc(f.Consumers, func(c snapshot.Consumer) bool { return c.Stale })
	lag.Unknown = lag.Value == "" && (len(f.Consumers) > 0 || mayBeUnread(f, "stream/", "consumer/"))
	if n := f.Totals.LagMessages; n != nil {
		lag.Note = plural(int(*n), "message", "messages")
	}

	letters := level("Dead letters", f, func(t snapshot.Totals) *int64 { return t.DeadLetters }, number)
	letters.Tone = firingOn(f, rules.DLQArrivals, rules.DLQMessages)
	if n := f.AffectedKeys; n != nil && *n > 0 {
		letters.Note = plural(*n, "business key", "business keys")
	}
	oldest := level("Oldest letter", f, func(t snapshot.Totals) *snapshot.Seconds { return t.OldestAge }, duration)
	oldest.Tone = firingOn(f, rules.DLQOldestAge)
	for _, m := range []*measure{&letters, &oldest} {
		m.Stale = slices.ContainsFunc(f.DLQs, func(d snapshot.DLQ) bool { return d.Stale })
		m.Unknown = m.Value == "" && (len(f.DLQs) > 0 || mayBeUnread(f, "dlq/"))
	}

	replayed := count("Replayed", f, func(t snapshot.Totals) *uint64 { return t.Replayed })
	replayed.Tone = firingOn(f, rules.Replayed, rules.ReplayUntraced, rules.ReplayFailed)
	mismatched := count("Version mismatch", f, func(t snapshot.Totals) *uint64 { return t.Mismatched })
	mismatched.Tone = firingOn(f, rules.VersionMismatch)
	return []measure{lag, letters, oldest, replayed, mismatched}
}

// mayBeUnread reports whether the family may have resources of these kinds that were never read.
func mayBeUnread(f *snapshot.Family, kinds ...string) bool {
	return !f.Complete && (len(f.Problems) == 0 || slices.ContainsFunc(f.Problems, func(p snapshot.Problem) bool {
		return slices.ContainsFunc(kinds, func(kind string) bool { return strings.HasPrefix(string(p.Resource), kind) })
	}))
}

func firingOn(f *snapshot.Family, signals ...rules.Signal) tone {
	worst := state{Tone: toneIdle}
	for _, rule := range f.Rules {
		signal, _, _ := strings.Cut(rule.Test, " ")
		if s := ruleState(rule); rule.Firing && slices.Contains(signals, rules.Signal(signal)) && s.compare(worst) < 0 {
			worst = s
		}
	}
	return worst.Tone
}

// history returns the trend and then the present value, with NaN for what was unknown.
func history[N int64 | uint64 | snapshot.Seconds](f *snapshot.Family, pick func(snapshot.Totals) *N) []float64 {
	values := make([]float64, 0, len(f.Trend)+1)
	for _, point := range f.Trend {
		values = append(values, asFloat(pick(point.Totals)))
	}
	return append(values, asFloat(pick(f.Totals)))
}

func level[N int64 | snapshot.Seconds](label string, f *snapshot.Family, pick func(snapshot.Totals) *N, show func(any) template.HTML) measure {
	m := measure{Label: label, Trend: draw(history(f, pick))}
	if value := pick(f.Totals); value != nil {
		m.Value = show(value)
	}
	return m
}

// count shows a counter's total, over a trend of what each step added.
func count(label string, f *snapshot.Family, pick func(snapshot.Totals) *uint64) measure {
	value := pick(f.Totals)
	if value == nil {
		return measure{Label: label}
	}
	totals := history(f, pick)
	steps := make([]float64, len(totals)-1)
	for i := range steps {
		steps[i] = max(0, totals[i+1]-totals[i])
	}
	m := measure{Label: label, Value: number(value), Trend: draw(steps)}
	if *value > 0 {
		m.Note = "since start"
	}
	return m
}

// sparkline is two SVG paths in a box 100 wide and 24 high, whose floor is 0.
type sparkline struct{ Line, Area string }

// draw leaves a gap where a value is NaN.
func draw(values []float64) sparkline {
	const width, floor, height = 100.0, 23.0, 21.0
	if len(values) < 2 {
		return sparkline{}
	}
	top := 1.0
	for _, v := range values {
		if v > top {
			top = v
		}
	}
	var line, area strings.Builder
	for i, v := range values {
		if math.IsNaN(v) {
			continue
		}
		x, y := width*float64(i)/float64(len(values)-1), floor-height*v/top
		if i == 0 || math.IsNaN(values[i-1]) {
			fmt.Fprintf(&line, "M%.1f %.1f", x, y)
			fmt.Fprintf(&area, "M%.1f %.0f", x, floor)
		}
		fmt.Fprintf(&line, "L%.1f %.1f", x, y)
		fmt.Fprintf(&area, "L%.1f %.1f", x, y)
		if i == len(values)-1 || math.IsNaN(values[i+1]) {
			fmt.Fprintf(&area, "V%.0fZ", floor)
		}
	}
	return sparkline{line.String(), area.String()}
}
