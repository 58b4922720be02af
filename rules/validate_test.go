package rules_test

import (
	"strings"
	"testing"

	"dlqwatch/rules"
)

func TestAMistakeNamesItsKeyAndItsMend(t *testing.T) {
	for rule, want := range map[string]string{
		"above: 1":                                                  ": the rule has no `signal`",
		"signal: lag, above: 1":                                     `signal: there is no signal "lag"`,
		"signal: lag_seconds":                                       ": the rule has no test",
		"signal: lag_seconds, above: 1, below: 2":                   "below: the rule has both `above` and `below`",
		"signal: lag_messages, above: 5m":                           "above: lag_messages is not a length of time",
		"signal: replayed, above: 1":                                "above: replayed counts events, so `above` needs a window",
		"signal: replayed, below: 1, within: 5m":                    "below: `below` needs a level",
		"signal: replayed, above: -1, within: 5m":                   "above: a count is always above -1",
		"signal: replayed, above: 1, within: 0s":                    "within: `within` is under a second",
		"signal: replayed, above: 1, within: 5m, times_baseline: 0": "times_baseline: `times_baseline` must be a number above 0",
		"signal: queue, rises_by: 1":                                "rises_by: `rises_by` needs a window",
		"signal: queue, rises_by: 0, within: 5m":                    "rises_by: `rises_by` must be above 0",
		"signal: queue, above: 1, within: 5m":                       "within: queue is a level",
		"signal: queue, above: 1, times_baseline: 3":                "times_baseline: `times_baseline` needs a count",
		"signal: dlq_fill_ratio, above: 80":                         "above: dlq_fill_ratio runs from 0 to 1",
		"signal: queue, above: 1, until_zero: replayed":             "until_zero: `until_zero` needs a level",
		"signal: queue, above: 1, until_zero: nothing":              `until_zero: there is no signal "nothing"`,
		"signal: queue, above: 1, inhibited_by: [nothing]":          `inhibited_by: the family has no rule "nothing"`,
		"signal: queue, above: 1, inhibited_by: [r]":                "inhibited_by: the rule is inhibited by itself",
		"signal: queue, above: 1, inhibited_by: [off]":              "inhibited_by: the rule is inhibited by itself",
	} {
		mistakes := rules.Validate(parse(t, "r: {"+rule+"}\noff: {enabled: false, inhibited_by: [r]}"), rules.Kinds{"queue": rules.Level})
		if len(mistakes) != 1 || !strings.HasPrefix(mistakes[0].Key+": "+mistakes[0].Message, want) {
			t.Errorf("{%s} gives %v, want %s", rule, mistakes, want)
		}
	}
}

func TestAThresholdIsANumberOrADuration(t *testing.T) {
	for text, want := range map[string]rules.Threshold{"500": {Value: 500}, "0.8": {Value: 0.8}, "1h30m": {Value: 5400, IsDuration: true}} {
		var got rules.Threshold
		equal(t, got.UnmarshalText([]byte(text)), nil)
		equal(t, got, want)
		equal(t, got.String(), text)
	}
	for _, text := range []string{"", "NaN", "Inf", "80%", "1,000", "5 minutes"} {
		if new(rules.Threshold).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestASeverityIsOneOfPagerDutys(t *testing.T) {
	var severity rules.Severity
	equal(t, severity.UnmarshalText([]byte("Critical")), nil)
	equal(t, severity, rules.Critical)
	equal(t, severity.UnmarshalText([]byte("high")).Error(), `"high" is not a severity: use one of critical, error, warning, info`)
}
