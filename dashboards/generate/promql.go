package main

import (
	"fmt"
	"strings"
)

// The labels that tell one resource from another, whichever replica or shard reports it.
const (
	perFamily   = "family"
	perRule     = "family, rule, severity"
	perDLQ      = "family, source, dlq"
	perStream   = "family, source, stream"
	perConsumer = "family, source, stream, consumer"
	perReplay   = "family, source, via"
	perResource = "family, source, resource"
)

// scope is the label matchers that a dashboard's variables set.
type scope string

const (
	jobs      scope = `job=~"$job"`
	families  scope = jobs + `, family=~"$family"`
	oneFamily scope = jobs + `, family="$family"`
)

func (s scope) where(matcher string) scope { return s + ", " + scope(matcher) }

func (s scope) series(metric string) string { return fmt.Sprintf("dlqwatch_%s{%s}", metric, s) }

// level, rate and increase take the greatest over replicas, so their results are safe to add up.
func (s scope) level(metric, per string) string { return maxBy(per, s.series(metric)) }

func (s scope) rate(metric, per string) string {
	return maxBy(per, "rate("+s.series(metric)+"[$__rate_interval])")
}

func (s scope) increase(metric, per string) string {
	return maxBy(per, "increase("+s.series(metric)+"[$__range])")
}

func maxBy(labels, expr string) string { return aggregate("max", labels, expr) }
func minBy(labels, expr string) string { return aggregate("min", labels, expr) }
func sumBy(labels, expr string) string { return aggregate("sum", labels, expr) }
func sum(expr string) string           { return sumBy("", expr) }

func aggregate(op, labels, expr string) string {
	if labels == "" {
		return fmt.Sprintf("%s(%s)", op, expr)
	}
	return fmt.Sprintf("%s by (%s) (%s)", op, labels, expr)
}

// whole rounds up the fractions that increase extrapolates to, short of floating-point dust.
func whole(expr string) string { return "ceil(round(" + expr + ", 0.01))" }

// top keeps a chart readable on a large estate.
func top(expr string) string { return "topk(20, " + expr + ")" }

func either(exprs ...string) string { return strings.Join(exprs, " or ") }

// ruleState gives the codes of ruleStates.
func (s scope) ruleState(per string) string {
	firing := s.series("rule_firing")
	return maxBy(per, fmt.Sprintf("%[1]s * (3 - %[2]s) + (1 - %[1]s) * %[3]s", firing, s.series("rule_suppressed"), s.series("rule_unknown")))
}

// dataAge is how long ago the most overdue process evaluated its rules.
func dataAge() string {
	return "clamp_min(time() - " + minBy("", jobs.series("last_evaluation_timestamp_seconds")) + ", 0)"
}
