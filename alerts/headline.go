package alerts

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"dlqwatch/internal/message"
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

// levelWords says what a level means, with a place for its value.
var levelWords = map[rules.Signal]string{
	rules.LagMessages:       "consumer lag is %s",
	rules.LagSeconds:        "a message has waited %s for its consumer",
	rules.StalledSeconds:    "a consumer has made no progress for %s",
	rules.DLQMessages:       "DLQ depth is %s",
	rules.DLQOldestAge:      "a dead letter has waited %s",
	rules.DLQExpiresIn:      "a pending dead letter will be lost to expiry in %s",
	rules.DLQFillRatio:      "a DLQ is %s full",
	rules.DLQRetryExhausted: "no retries are left for %s of its dead letters",
	rules.VersionsActive:    "%s schema versions are in use at once",
	rules.SequenceOpenGaps:  "open gaps in event order: %s",
	rules.BlindSeconds:      "dlqwatch has been unable to read part of it for %s",
	rules.QueueAge:          "its oldest queued work has waited %s",
}

// headline says in one line what happened, without a business key.
func (w pageWriter) headline(v rules.Verdict) string {
	rule := v.Rule
	var text string
	noneInWindow := rule.Signal == rules.DLQArrivals && (v.Value == nil || *v.Value == 0)
	switch {
	case noneInWindow && orZero(w.Pending) > 0:
		text = count(float64(*w.Pending), [2]string{"dead letter is pending", "dead letters are pending"})
	case noneInWindow:
		text = "dead letters are pending"
	case v.Value == nil:
		text = condition(rule)
	case rule.Signal == rules.DLQExpired && w.Destroyed:
		words := [2]string{"dead letter", "dead letters"}
		text = fmt.Sprintf("%s lost in the last %s: a DLQ was deleted or recreated", count(*v.Value, words), rule.Within)
	case rule.Signal == rules.DLQArrivals && w.Pending != nil && *w.Pending == 0 && !w.Partial:
		text = count(*v.Value, [2]string{"dead letter came and was", "dead letters came and were"}) + " handled meanwhile"
		if w.LostRecently {
			text = count(*v.Value, [2]string{"dead letter came, and is", "dead letters came, and are"}) + " gone: some were lost"
		}
	case rule.CountsEvents():
		text = fmt.Sprintf("%s in the last %s", count(*v.Value, eventNames(rule.Signal)), rule.Within)
		if rule.Signal == rules.DLQArrivals && w.Pending != nil && float64(*w.Pending) != *v.Value && !w.Partial {
			text += fmt.Sprintf(", %d pending", *w.Pending)
		}
	case rule.RisesBy != nil && *v.Value == 0:
		text = fmt.Sprintf("%s rose by %s or more, and has not cleared", levelName(rule.Signal), rule.RisesBy)
	case rule.RisesBy != nil:
		text = fmt.Sprintf("%s rose by %s in the last %s", levelName(rule.Signal), amount(rule, *v.Value), rule.Within)
	default:
		words := cmp.Or(levelWords[rule.Signal], string(rule.Signal)+" is %s")
		text = fmt.Sprintf(words+", limit %s", amount(rule, *v.Value), amount(rule, cmp.Or(rule.Above, rule.Below).Value))
	}
	if cause := w.likelyCause(v); cause != "" {
		text += " (" + cause + ")"
	}
	return line(text)
}

// likelyCause returns the one fact that the person on call should start from, or "".
func (w pageWriter) likelyCause(v rules.Verdict) string {
	var causes []string
	switch signal := v.Rule.Signal; {
	case signal == rules.DLQArrivals && len(w.Letters) > 0:
		letters := within(w.newestLetters(), v)
		return phrase(reasonsInBrief(w.arrivedReasons(letters, v)), failedIn(w.Causes, letters))
	case signal == rules.DLQNewCauses:
		return some(lines(within(w.NewCauses, v), maxCauses, Cause.title), 2)
	case aboutLetters(signal):
		causes = w.reasonsByCount()
	case signal == rules.StalledSeconds:
		causes = lines(w.laggingConsumers(stall), 1, consumerName)
	case signal == rules.LagSeconds || signal == rules.LagMessages:
		causes = lines(w.laggingConsumers(lagAge), 1, consumerName)
	case signal == rules.VersionMismatch:
		causes = w.mismatches()
	case signal == rules.BlindSeconds:
		for _, problem := range w.Problems {
			if problem.Kind.Blinds() {
				return fmt.Sprintf("%s is %s", problem.Resource, problem.Kind)
			}
		}
	}
	if len(causes) == 0 || causes[0] == message.Other {
		return ""
	}
	return causes[0]
}

// within keeps as many of the newest events as the rule's window counts, since older ones may have another cause.
func within[T any](newest []T, v rules.Verdict) []T {
	if v.Value != nil && *v.Value >= 1 && *v.Value < float64(len(newest)) {
		return newest[:int(*v.Value)]
	}
	return newest
}

// arrivedReasons goes by the newest letters. A burst that is larger than their list, and is most of what is pending,
// goes by all pending letters instead, since its last few may have a rare reason.
func (w pageWriter) arrivedReasons(letters []Letter, v rules.Verdict) (reasons []string) {
	if v.Value != nil && *v.Value > float64(len(letters)) && *v.Value*2 > float64(orZero(w.Pending)) && len(w.Reasons) > 0 {
		return w.reasonsByCount()
	}
	for _, letter := range letters {
		if reason := cmp.Or(letter.Reason, message.Other); !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

func reasonsInBrief(reasons []string) string {
	if slices.Equal(reasons, []string{message.Other}) {
		return ""
	}
	return some(reasons, 2)
}

func aboutLetters(signal rules.Signal) bool {
	return signal.IsBuiltIn() && signal != rules.DLQExpired && strings.HasPrefix(string(signal), "dlq_")
}

// keysInBrief puts the first keys in the summary, which is all that a phone shows.
func keysInBrief(signal rules.Signal, keys []string) string {
	if len(keys) == 0 || !slices.Contains([]rules.Signal{rules.DLQArrivals, rules.DLQExpired, rules.DuplicateOperations}, signal) {
		return ""
	}
	const shown = 3
	if len(keys) > shown {
		return ": " + strings.Join(keys[:shown], ", ") + " and more"
	}
	return ": " + strings.Join(keys, ", ")
}

func some[T ~string](names []T, shown int) string {
	text := strings.Join(lines(names, shown, func(name T) string { return string(name) }), ", ")
	if len(names) > shown {
		text += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return text
}

func count(n float64, words [2]string) string {
	if n == 1 {
		return "1 " + words[0]
	}
	return number(n) + " " + words[1]
}

func amount(rule *rules.Rule, value float64) string {
	switch {
	case rule.InSeconds():
		return span(seconds(value))
	case rule.Signal == rules.DLQFillRatio:
		return number(math.Round(value*100)) + "%"
	default:
		return number(value)
	}
}

func number(n float64) string {
	if n == math.Trunc(n) || math.Abs(n) >= 1000 {
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 4, 64), 64) // what Go has just written, it can read
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func seconds[T ~float64](n T) time.Duration {
	const longest = 200 * 365 * 24 * 60 * 60 // fits a Duration
	return time.Duration(min(float64(n), longest) * float64(time.Second))
}

// span writes a length of time in its two largest units.
func span(d time.Duration) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	s := max(0, int64(d/time.Second))
	pair := func(large int64, largeUnit string, small int64, smallUnit string) string {
		if small == 0 {
			return fmt.Sprint(large, largeUnit)
		}
		return fmt.Sprint(large, largeUnit, small, smallUnit)
	}
	switch {
	case s >= day:
		return pair(s/day, "d", s%day/hour, "h")
	case s >= hour:
		return pair(s/hour, "h", s%hour/minute, "m")
	case s >= minute:
		return pair(s/minute, "m", s%minute, "s")
	default:
		return fmt.Sprint(s, "s")
	}
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
