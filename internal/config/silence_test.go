package config_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/sources"
	"dlqwatch/rules"
)

const threeFamilies = threeSources + `
defaults: {receiver: oncall}
families:
  booking: {dlqs: [{source: main, topic: booking-dlt, resolved_by: redrive}]}
  offers: {streams: [{source: main, topic: offers}]}
  payouts: {dlqs: [{source: orders, table: dlq_events}]}
`

func inDays(days int) string {
	return `"` + time.Now().AddDate(0, 0, days).UTC().Format(time.RFC3339) + `"`
}

func TestWhatASilenceCovers(t *testing.T) {
	for scope, want := range map[string][]collectors.Family{
		"family: booking":             {"booking"},
		"family: [booking, payouts]":  {"booking", "payouts"},
		"family: 'booking, payouts'":  {"booking", "payouts"},
		"families: [offers, payouts]": {"offers", "payouts"},
		"family: '*'":                 {"booking", "offers", "payouts", "unassigned"},
		"source: main":                {"booking", "offers", "unassigned"},
		"source: events":              nil,
	} {
		c := load(t, threeFamilies+"silences: [{"+scope+", until: "+inDays(1)+"}]")
		equal(t, scope, familyNames(c.Covered(c.Silences[0])), want)
	}
}

func TestASilenceOfOver30DaysGetsAWarning(t *testing.T) {
	for times, warns := range map[string]bool{
		"until: " + inDays(29):                             false,
		"until: " + inDays(31):                             true,
		"from: " + inDays(60) + ", until: " + inDays(61):   false,
		"from: " + inDays(-20) + ", until: " + inDays(20):  true,
		"from: " + inDays(-100) + ", until: " + inDays(-1): false,
	} {
		c := load(t, threeFamilies+"silences: [{family: booking, "+times+"}]")
		equal(t, times, strings.Contains(fmt.Sprint(c.Warnings), "over 30 days"), warns)
	}
}

func TestATeamsSilenceOfEveryFamilyGetsAWarning(t *testing.T) {
	path, silence := workplace(t), "silences: [{family: '*', until: "+inDays(1)+"}]"
	writeFile(t, filepath.Join(filepath.Dir(path), "team.yml"), silence)
	for rest, warns := range map[string]bool{silence: false, "include: team.yml": true} {
		equal(t, rest, strings.Contains(fmt.Sprint(loadAt(t, path, threeFamilies+rest).Warnings), "families of other files"), warns)
	}
}

func TestAStarWithoutQuotesIsExplained(t *testing.T) {
	_, err := config.Parse(workplace(t), []byte(threeFamilies+"silences:\n  - family: *\n"), sources.Kinds())
	if !strings.Contains(fmt.Sprint(err), `as in "*"`) {
		t.Errorf("got %v", err)
	}
}

func TestASilenceFromACommandIsCheckedAgainstEveryShard(t *testing.T) {
	shard, err := load(t, threeFamilies).Select([]string{"offers"})
	equal(t, "the error", err, nil)
	payouts := []collectors.Family{"payouts"}
	for want, silence := range map[string]config.Silence{
		"<nil>":                      {Families: payouts, Rules: []rules.Name{"dlq-growth"}},
		"say what to silence":        {},
		"give one of the two":        {Families: payouts, Source: "main"},
		"did you mean `payouts`?":    {Families: []collectors.Family{"payout"}},
		"did you mean `orders`?":     {Source: "order"},
		"did you mean `dlq-growth`?": {Source: "orders", Rules: []rules.Name{"dlq-grow"}},
	} {
		if got := fmt.Sprint(shard.CheckSilence(silence)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
