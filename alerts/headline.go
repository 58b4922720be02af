package alerts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dlqwatch/internal/message"
	"dlqwatch/rules"
)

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
		words := cmp.Or(levelWords[rule.Signal].sentence, string(rule.Signal)+" is %s")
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
