package alerts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/snapshot"
)

const (
	maxListed   = 5
	maxProblems = 10
	maxLetters  = 500
	maxRepeats  = 50
	maxFamilies = 500
)

func (w pageWriter) newestLetters() []Letter {
	letters := sorted(w.Letters, func(a, b Letter) int { return b.FailedAt.Compare(a.FailedAt) })
	return letters[:min(len(letters), maxLetters)]
}

func (w pageWriter) businessKeys(letters []Letter) []string {
	var keys []string
	for _, letter := range letters {
		if key := w.shown(letter.Key); key != "" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (w pageWriter) repeats(repeats []collectors.Repeat) (keys, described []string) {
	for _, repeat := range repeats[:min(len(repeats), maxRepeats)] {
		key := w.shown(repeat.Key)
		if key != "" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
		if text := phrase(key, labelled("operation", w.shown(repeat.Operation))); text != "" {
			described = append(described, text)
		}
	}
	return keys, described
}

func (w pageWriter) letterLines(letters []Letter) []string {
	return lines(letters, len(letters), func(l Letter) string {
		failed := ""
		if !l.FailedAt.IsZero() {
			failed = "failed " + stamp(l.FailedAt)
		}
		where := fmt.Sprintf("in %s on %s at %s", l.DLQ, l.Source, l.Position)
		rest := phrase(l.Type, l.Reason, where, labelled("from", l.Origin), labelled("consumer", l.Consumer))
		return phrase(w.shown(l.Key), w.withoutKey(rest, l.Key), failed)
	})
}

func (w pageWriter) reasonsByCount() []string {
	reasons := slices.SortedFunc(maps.Keys(w.Reasons), func(a, b string) int {
		return cmp.Or(cmp.Compare(w.Reasons[b], w.Reasons[a]), cmp.Compare(a, b))
	})
	return slices.DeleteFunc(reasons, func(reason string) bool { return w.Reasons[reason] == 0 })
}

func (w pageWriter) topReasons() []string {
	return lines(w.reasonsByCount(), maxListed, func(reason string) string { return fmt.Sprintf("%s: %d", reason, w.Reasons[reason]) })
}

func lagAge(c snapshot.Consumer) snapshot.Seconds { return orZero(c.Lag) }
func stall(c snapshot.Consumer) snapshot.Seconds  { return orZero(c.Stalled) }
func consumerName(c snapshot.Consumer) string     { return c.Name + " on " + c.Stream }

// laggingConsumers lists the consumers that feed rules and have lag, worst first.
func (w pageWriter) laggingConsumers(by func(snapshot.Consumer) snapshot.Seconds) []snapshot.Consumer {
	worst := sorted(w.Consumers, func(a, b snapshot.Consumer) int {
		return cmp.Or(cmp.Compare(by(b), by(a)), cmp.Compare(orZero(b.LagMessages), orZero(a.LagMessages)))
	})
	return slices.DeleteFunc(worst, func(c snapshot.Consumer) bool { return c.Dormant || orZero(c.LagMessages) == 0 })
}

func (w pageWriter) consumersBehind() []string {
	return lines(w.laggingConsumers(lagAge), maxListed, func(c snapshot.Consumer) string {
		parts := []string{fmt.Sprintf("%s (%s): %d waiting", consumerName(c), c.Source, *c.LagMessages)}
		if c.Lag != nil {
			parts = append(parts, "oldest "+span(seconds(*c.Lag)))
		}
		if stall(c) >= 1 {
			parts = append(parts, "no progress for "+span(seconds(*c.Stalled)))
		}
		if c.Members != nil && *c.Members == 0 {
			parts = append(parts, "no members")
		}
		return phrase(parts...)
	})
}

func (w pageWriter) mismatches() []string {
	most := sorted(w.Mismatches, func(a, b collectors.Mismatch) int { return cmp.Compare(b.Messages, a.Messages) })
	return lines(most, maxListed, func(m collectors.Mismatch) string {
		return fmt.Sprintf("%s does not support version %s: %d published", m.Consumer, m.Version, m.Messages)
	})
}

func (w pageWriter) replays() []string {
	newest := sorted(w.Replays, func(a, b snapshot.Replay) int { return b.Last.Compare(a.Last) })
	return lines(newest, maxListed, func(r snapshot.Replay) string {
		what := fmt.Sprintf("%d by %s on %s", r.Messages, r.Via, r.Resource)
		return phrase(what, "last at "+stamp(r.Last), labelled("actor", r.Actor), labelled("reason", r.Reason))
	})
}

func (w pageWriter) problems() []string {
	var problems []string
	for _, source := range slices.Sorted(maps.Keys(w.SourceErrors)) {
		problems = append(problems, fmt.Sprintf("source %s: %s", source, w.SourceErrors[source]))
	}
	for _, p := range w.Problems {
		problems = append(problems, fmt.Sprintf("%s on %s is %s: %s", p.Resource, p.Source, p.Kind, p.Detail))
	}
	return lines(problems, maxProblems, line)
}
