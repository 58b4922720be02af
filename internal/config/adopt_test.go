package config_test

import (
	"fmt"
	"strings"
	"testing"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/message"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/rules"
)

// stores maps each source of threeSources to the names of its adopted stores.
type stores = map[collectors.SourceName][]string

func withAdopted(t *testing.T, c *config.Config, all stores) *config.Config {
	t.Helper()
	adoptions := map[collectors.SourceName][]config.Adoption{}
	for source, names := range all {
		for _, name := range names {
			adoptions[source] = append(adoptions[source], config.Adoption{
				Candidate: config.Candidate{Store: name, LooksLikeDLQ: true},
				Proposal: fmt.Sprintf("dlqs: [{source: any, %s: %q}]\nenvelope: {key: 'json:rental_id', id: 'json:event_id'}",
					c.Sources[source].Kind.Entries.StoreKeys[0], name),
			})
		}
	}
	next, err := c.WithAdoptions(adoptions)
	servers.Check(t, err)
	return next
}

func TestAdoptedNames(t *testing.T) {
	long := strings.Repeat("a", 70)
	c := load(t, threeSources+"adopt: [{source: main}, {source: orders}]\nfamilies: {taken.dlq: {dlqs: {source: events, stream: A}}}")
	first, second := stores{"main": {"cars.DLT", "shared_dlq", "taken.dlq", "unassigned", long}}, stores{"orders": {"shared_dlq", `billing."Dead Letters"`}}
	want := []collectors.Family{
		collectors.Family(long[:55] + "-f6857abe"), "adopt:main", "adopt:orders", "billing._Dead_Letters_-82560f06", "cars.DLT",
		"shared_dlq", "shared_dlq-91505477", "taken.dlq", "taken.dlq-54559dd7", "unassigned", "unassigned-2805bc5f",
	}
	equal(t, "names", familyNames(withAdopted(t, withAdopted(t, c, first), second).Families), want)
	equal(t, "names on a replica that lists in another order", familyNames(withAdopted(t, withAdopted(t, c, second), first).Families), want)
}

func TestEachAdoptedFamilyIsInOneShard(t *testing.T) {
	c := load(t, threeSources+"adopt: [{source: main}, {source: orders}]")
	for name, want := range map[string]string{
		"adopt:main":   "[adopt:main cars.DLT unassigned] lists [main]",
		"adopt:orders": "[adopt:orders dlq_events] lists [main orders]",
	} {
		shard, err := c.Select([]string{name})
		servers.Check(t, err)
		shard = withAdopted(t, shard, stores{"main": {"cars.DLT"}, "orders": {"dlq_events"}})
		var listed []collectors.SourceName
		for _, plan := range shard.Plans() {
			listed = append(listed, plan.Source)
		}
		equal(t, name, fmt.Sprint(familyNames(shard.Families), " lists ", listed), want)
	}
	if _, err := c.Select([]string{"cars.DLT"}); !strings.Contains(fmt.Sprint(err), "as in --family=adopt:main") {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsWrittenWinsOverTheProposal(t *testing.T) {
	c := withAdopted(t, load(t, threeSources+`
defaults: {owner: platform, receiver: oncall, dlqs: {source: events, stream: SHARED}}
adopt:
  - {source: main, pattern: '^pay', exclude: ['\.test$'], resolved_by: redrive, family: {receiver: finance, criticality: maximal, envelope: {key: key}}}
  - {source: main, exclude: sandbox}
`), stores{"main": {"cars.DLT", "pay.DLT", "pay.test", "sandbox.DLT"}})
	describe := func(name collectors.Family) string {
		f := c.Family(name)
		dlq := f.DLQs[0]
		return fmt.Sprintf("%s %s %v %d %s %q %s %s", f.Owner, f.Criticality, f.Receivers, len(f.DLQs), dlq.Source, dlq.ResolvedBy, dlq.Envelope.Key[0].Place, dlq.Envelope.ID[0].Name)
	}
	equal(t, "families", familyNames(c.Families), []collectors.Family{"adopt:main", "cars.DLT", "pay.DLT", "pay.test", "unassigned"})
	equal(t, "the first entry", describe("pay.DLT"), fmt.Sprintf(`platform maximal [finance] 1 main "redrive" %s event_id`, message.InKey))
	equal(t, "the second entry", describe("pay.test"), fmt.Sprintf(`platform high [oncall] 1 main "" %s event_id`, message.InJSON))
}

func TestReceiversThatNeedNoNaming(t *testing.T) {
	const (
		start  = "sources: {main: {kafka: {brokers: a}}}\nadopt: {source: main}\ninclude: team.yml\nreceivers:\n"
		oncall = "  oncall: {pagerduty: {routing_key: \"${PAGERDUTY_KEY}\"}}\n"
		chat   = "  chat: {slack: {url: \"https://hooks.slack.com/services/T0/B0/x\"}}\n"
	)
	for text, want := range map[string]string{
		oncall:        "[oncall]",
		oncall + chat: "[oncall chat]",
		oncall + strings.Replace(oncall, "oncall", "finance", 1): "[]",
		oncall + "defaults: {receiver: null}":                    "[]",
	} {
		inFolderWith(t, files{"team.yml": "receivers:\n" + strings.Replace(oncall, "oncall", "cars", 1)})
		c := withAdopted(t, loadAt(t, "dlqwatch.yml", start+text), stores{"main": {"cars.DLT"}})
		equal(t, text, fmt.Sprint(c.Family("cars.DLT").Rules["dlq-growth"].Receivers, c.Family("adopt:main").Rules[rules.Blind].Receivers), want+" "+want)
		equal(t, "whether it warns", len(c.Warnings) > 0, want == "[]")
	}
}

func TestATableIsClaimedHoweverItIsSpelt(t *testing.T) {
	table := config.Candidate{Store: "app.dlq_events", OtherNames: []string{"app.dlq_events", "dlq_events"}, LooksLikeDLQ: true}
	for written, claims := range map[string]bool{`dlq_events`: true, `APP.DLQ_Events`: true, `"app"."dlq_events"`: true, `"DLQ_Events"`: false, `old.dlq_events`: false} {
		c := load(t, threeSources+"adopt: {source: orders}\nfamilies: {a: {dlqs: {source: orders, where: x, table: '"+written+"'}}}")
		equal(t, written, c.Adopter("orders").Takes(table), !claims)
	}
}

func TestUnwatchedStores(t *testing.T) {
	var found []collectors.FoundStore
	for _, name := range []string{"cars.DLT", "cars", "orders-dlq", "sandbox.DLT", "vans.DLT"} {
		found = append(found, collectors.FoundStore{Name: name})
	}
	const claims = threeSources + "families: {a: {dlqs: {source: main, topic_pattern: ^orders}}}\n"
	const adopts = claims + "adopt: {source: main, exclude: ^sandbox}\n"
	equal(t, "without adopt", load(t, claims).Unwatched("main", found), []string{"cars.DLT", "sandbox.DLT", "vans.DLT"})
	equal(t, "with it", load(t, adopts).Unwatched("main", found), []string{"sandbox.DLT"})
	full := withAdopted(t, load(t, adopts+"limits: {adopted_families: 1}"), stores{"main": {"cars.DLT"}})
	equal(t, "at its limit", full.Unwatched("main", found), []string{"sandbox.DLT", "vans.DLT"})
}
