package config_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/message"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/rules"
)

func TestDefaultsAndPresets(t *testing.T) {
	c := load(t, threeSources+`
defaults:
  receiver: oncall
  owner: platform
  preset: post-booking-case
  envelope: {id: "header:id", key: "header:key"}
  waive: {replicas: staging}
  rules:
    lag-age: {for: 10m}
    replay-surge: {above: 5000}
families:
  refunds:
    sla: 1h
    streams: {source: main, topic: a}
  offer-publication:
    owner: offers
    receiver: finance
    envelope: {key: "header:offer"}
    waive: {owner: later}
    streams: {source: main, topic: b}
    rules:
      lag-age: {above: 1m, receiver: oncall}
      dlq-growth: {until_zero: null}
      blind: null
  quiet:
    preset: null
    receiver: null
    envelope: null
    criticality: maximal
    streams: {source: main, topic: c}
`)
	for name, want := range map[collectors.Family]string{
		"refunds":           "post-booking-case high platform oncall map[replicas:staging]",
		"offer-publication": "offer-publication high offers finance map[owner:later replicas:staging]",
		"quiet":             " maximal platform  map[replicas:staging]",
		"unassigned":        " high   map[]",
	} {
		f := c.Family(name)
		equal(t, string(name), fmt.Sprintf("%s %s %s %s %v", f.Preset.Name, f.Criticality, f.Owner, strings.Join(f.Receivers, "+"), f.Waivers), want)
	}
	for _, want := range []struct {
		family collectors.Family
		rule   rules.Name
		text   string
	}{
		{"refunds", "lag-age", "lag_seconds above 10m, for 10m: oncall"},
		{"refunds", "sla-risk", "queue_age_seconds above 45m: oncall"},
		{"refunds", "dlq-growth", "dlq_arrivals above 0 within 15m, until dlq_messages is 0: oncall"},
		{"refunds", "replay-surge", ": nobody"},
		{"offer-publication", "lag-age", "lag_seconds above 1m, for 10m: oncall"},
		{"offer-publication", "dlq-growth", "dlq_arrivals above 0 within 15m: finance"},
		{"offer-publication", "replay-surge", "replayed above 5000 within 5m and over 3 times its baseline: finance"},
		{"quiet", "lag-age", "lag_seconds above 2m, for 10m: nobody"},
	} {
		rule := c.Family(want.family).Rules[want.rule]
		equal(t, fmt.Sprint(want.family, " ", want.rule), rule.Test()+": "+cmp.Or(strings.Join(rule.Receivers, "+"), "nobody"), want.text)
	}
	equal(t, "blind is enabled", c.Family("offer-publication").Rules["blind"].IsEnabled(), false)
	equal(t, "merged envelope", c.Family("offer-publication").Streams[0].Envelope, &message.Envelope{ID: message.Headers("id"), Key: message.Headers("offer")})
	equal(t, "default envelope", c.Family("refunds").Streams[0].Envelope, &message.Envelope{ID: message.Headers("id"), Key: message.Headers("key")})
	equal(t, "removed envelope", c.Family("quiet").Streams[0].Envelope, nil)
}

func TestAnOwnRuleNamedNewCauseTakesNothingFromTheCommonOne(t *testing.T) {
	for written, want := range map[string]string{
		"{signal: dlq_messages, above: 5}":             "error: dlq_messages above 5",
		"{signal: dlq_arrivals, above: 5, within: 1h}": "error: dlq_arrivals above 5 within 1h",
		"{signal: dlq_new_causes, above: 5}":           "warning: dlq_new_causes above 5 within 15m",
		"{severity: critical}":                         "critical: dlq_new_causes above 0 within 15m",
	} {
		c := load(t, threeSources+"families: {a: {dlqs: {source: events, stream: DLQ}, rules: {new-cause: "+written+"}}}")
		rule := c.Family("a").Rules[rules.NewCause]
		equal(t, written, fmt.Sprint(rule.SeverityOrDefault(), ": ", rule.Test()), want)
	}
}

func TestCloudEvents(t *testing.T) {
	c := load(t, threeSources+`
defaults:
  streams: [{source: main, topic: a}, {source: events, stream: A}]
families:
  plain: {envelope: cloudevents}
  overridden:
    envelope: {format: cloudevents, key: "json:booking_id", version: "cloudevent:dataversion", producer: "header:ce_team", time: null}
`)
	const data = `{"booking_id":"bk-2"}`
	structured := event(`{"specversion":"1.0","id":"e1","type":"booked.v2","source":"/a b","subject":"bk-1","time":"2027-01-31T06:00:00Z",` +
		`"dataversion":"7","team":"rooms","data":` + data + `}`)
	binary := func(prefix, source string) *message.Message {
		return event(data, prefix+"specversion", "1.0", prefix+"id", "e1", prefix+"type", "booked.v2", prefix+"source", source,
			prefix+"subject", "bk-1", prefix+"time", "2027-01-31T06:00:00Z", prefix+"dataversion", "7", prefix+"team", "rooms")
	}
	read := func(family collectors.Family, stream int, m *message.Message) string {
		f := c.Family(family).Streams[stream].Envelope.Read(m)
		return fmt.Sprintf("%s|%s|%s|%s|%s|%d", f.ID, f.Type, f.Producer, f.Version, f.Key, f.Time.Year())
	}
	const kafka, nats = 0, 1
	for name, mode := range map[string]struct {
		stream  int
		message *message.Message
	}{
		"Kafka, binary": {kafka, binary("ce_", "/a b")}, "Kafka, structured": {kafka, structured},
		"NATS, binary": {nats, binary("ce-", "/a%20b")}, "NATS, structured": {nats, structured},
	} {
		equal(t, name, read("plain", mode.stream, mode.message), "e1|booked.v2|/a b|2|bk-1|2027")
		equal(t, name+", overridden", read("overridden", mode.stream, mode.message), "e1|booked.v2|rooms|7|bk-2|1")
	}

	bare := event("", "ce_specversion", "1.0", "ce_type", "booked", "ce_dataschema", "https://example.com/booked/v3.json")
	bare.Key = []byte("bk-3")
	equal(t, "version in the schema, key in the record", read("plain", kafka, bare), "|booked||3|bk-3|1")
	equal(t, "specversion is no version", read("plain", kafka, event("", "ce_specversion", "1.0", "ce_type", "booked")), "|booked||unknown||1")
	equal(t, "not an event", read("plain", kafka, event(`{"id":"bk-1","type":"hotel.v2"}`)), "|||unknown||1")
}

func TestEntries(t *testing.T) {
	f := load(t, threeSources+`
families:
  a:
    envelope: {id: "header:id", key: ["header:key", "json:$.items[0].id"]}
    streams: {source: main, topic: a, exclude_consumers: [audit.log, '^console-']}
    dlqs:
      - {source: main, topic: own, envelope: {id: "json:original.id"}}
      - {source: main, topic: coded, format: spring, reason: {from: "json:error", pattern: 'code (\d+)'}}
      - {source: orders, format: river}
`).Family("a")
	letter := event(`{"items":[{"id":"bk-1"}],"original":{"id":"inner"},"error":"failed with code 5031"}`, "id", "outer", "kafka_dlt-original-topic", "a")
	for i, want := range []string{"inner bk-1", "outer bk-1"} {
		fields := f.DLQs[i].Envelope.Read(letter)
		equal(t, f.DLQs[i].Store, fmt.Sprintf("%s %s", fields.ID, fields.Key), want)
	}
	failure := f.DLQs[1].Failure
	text, _ := failure.Text.Read(letter)
	origin, _ := failure.Origin.Read(letter)
	equal(t, "own reason", []string{failure.Reason(letter), string(text), string(origin)}, []string{"5031", "failed with code 5031", "a"})
	equal(t, "a format's table", f.DLQs[2].Store, "river_job")

	groups := []string{"audit.log", "audit-log", "audit.log-2", "console-1", "my-console-1"}
	equal(t, "watched", slices.DeleteFunc(groups, f.Streams[0].Exclude.MatchString), []string{"audit-log", "audit.log-2", "my-console-1"})
}

func TestEverySignalSaysWhatItNeeds(t *testing.T) {
	c := load(t, threeSources+`
families:
  empty: {}
  full:
    envelope: {format: cloudevents, operation: "header:op", sequence: "json:seq"}
    streams: {source: main, topic: a, consumers: {name: a, versions: 1}}
    dlqs: {source: orders, table: a, max_retries: 5}
`)
	for _, signal := range rules.BuiltInSignals() {
		if full, empty := c.Family("full"), c.Family("empty"); !full.Reads(signal) || empty.Reads(signal) {
			t.Errorf("for %s the full family lacks %q, and the empty one %q", signal, full.Lacks(signal), empty.Lacks(signal))
		}
	}
}

func TestShards(t *testing.T) {
	const families = threeSources + `
families:
  a: {dlqs: {source: main, topic: a-dlt}}
  b: {dlqs: {source: main, topic: shared, match: "header:b"}}
  c: {dlqs: {source: main, topic_pattern: ^shared, match: "header:c"}}
  d: {dlqs: {source: events, stream: D}}
`
	const named = "  unassigned: {receiver: oncall}\n"
	for _, c := range []struct {
		more  string
		names []string
		want  string // the families that run, then each entry that is read; a star marks another process's
	}{
		{"", nil, "[a b c d unassigned] [d a b c]"},
		{"", []string{"a"}, "[a unassigned] [a b* c*]"},
		{"", []string{"b"}, "[b] [b c*]"},
		{"", []string{"c", "d", "d"}, "[c d] [d b* c]"},
		{"", []string{"except:a"}, "[b c d] [d b c]"},
		{"", []string{"except:c", "except:d", "except:gone"}, "[a b unassigned] [a b c*]"},
		{named, []string{"a"}, "[a] [a]"},
		{named, []string{"unassigned"}, "[unassigned] [b* c*]"},
	} {
		shard, err := load(t, families+c.more).Select(c.names)
		servers.Check(t, err)
		equal(t, fmt.Sprint(c.names, c.more), fmt.Sprint(familyNames(shard.Families), entriesRead(shard)), c.want)
		equal(t, "families in all", len(shard.Families)+len(shard.Elsewhere), 5)
	}
	_, err := load(t, families).Select([]string{"unasigned"})
	equal(t, "a wrong name", fmt.Sprint(err), "the configuration has no family \"unasigned\": did you mean `unassigned`?")
	_, err = load(t, families).Select([]string{"a", "except:b"})
	equal(t, "both kinds of name", fmt.Sprint(err), "--family names the families to run, or with except: those to leave out: use one of the two")
}

func TestUnassignedTakesTheDefaultsOnceItIsNamed(t *testing.T) {
	f := load(t, threeSources+`
defaults:
  receiver: oncall
  dlqs: [{source: main, topic: shared}]
  signals: {paid: {dead_letters: "header:paid"}}
  rules: {paid: {signal: paid, above: 0}, dlq-growth: {keep_firing_for: 5m}}
families:
  a: {}
  unassigned: {}
`).Family(collectors.Unassigned)
	equal(t, "receiver", f.Receivers, []string{"oncall"})
	equal(t, "keep_firing_for", f.Rules["dlq-growth"].KeepFiring().String(), "5m0s")
	equal(t, "things to read", len(f.DLQs)+len(f.Signals), 0)
}

func TestAShardKnowsThatAStreamHoldsAnothersLiveEvents(t *testing.T) {
	shard, err := load(t, threeSources+`
families:
  a: {dlqs: [{source: events, stream: MIXED, subject: "dead.>"}, {source: events, stream: DLQ}]}
  b: {streams: {source: events, stream: MIXED}}
`).Select([]string{"a"})
	servers.Check(t, err)
	dlqs := shard.Plans()[0].DLQs
	equal(t, "MIXED", dlqs[0].AmongLive, true)
	equal(t, "DLQ", dlqs[1].AmongLive, false)
}

func entriesRead(c *config.Config) (entries []string) {
	for _, plan := range c.Plans() {
		for _, dlq := range plan.DLQs {
			entries = append(entries, string(dlq.Family)+map[bool]string{true: "*"}[dlq.Elsewhere])
		}
	}
	return entries
}
