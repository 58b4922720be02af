package main

import (
	"encoding/xml"
	"strings"
	"testing"
	"time"

	"dlqwatch/internal/testing/norace"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
)

var tiny = sizes{
	kafka: kafkaShape{topics: 10, partitions: 2, groups: 3}, jetStream: jetStreamShape{streams: 2, consumers: 2}, families: 1,
	cycles: 1, settle: 10 * time.Millisecond, messages: 600, ids: 600, letters: 100, rows: 1000, pages: 1, traces: 10,
	poll: 10 * time.Millisecond, idle: 100 * time.Millisecond, churn: 4 * time.Second,
}

func tinyScene(t *testing.T) *scene {
	t.Helper()
	if procField("self/status", "VmHWM") == "" {
		t.Skip("the benchmark needs Linux")
	}
	o := options{Rounds: 1, Interval: time.Second, Stores: []string{onKafka.flag, onJetStream.flag, onPostgres.flag}}
	o.Consumers = strings.Split(consumerStates, ",")
	var err error
	o.Binary, err = dlqwatchtest.Build()
	servers.Check(t, err)
	floor, err := build(t.Context(), &o)
	servers.Check(t, err)
	return &scene{options: o, ctx: t.Context(), size: tiny, floor: floor, table: &table{}}
}

// Each scenario checks the values that it measures. Those that start a JVM are left out, or given kfake alone.
func TestScenariosRun(t *testing.T) {
	norace.Defer(t)
	t.Parallel()
	shared := tinyScene(t)
	for _, chosen := range scenarios {
		if chosen.name == "real-kafka" {
			continue
		}
		t.Run(chosen.name, func(t *testing.T) {
			t.Parallel()
			s := *shared
			s.table = &table{}
			servers.Check(t, chosen.run(&s))
			if len(s.table.rows) == 0 || strings.Contains(s.table.String(), "NaN") {
				t.Errorf("measured nothing:\n%v", s.table)
			}
		})
	}
}

// misstated tells a lie about one consumer.
type misstated struct {
	estate
	lie func(*trueLag)
}

func (m misstated) lags() map[subscription]trueLag {
	lags, of := m.estate.lags(), subscription{"EVENTS-0", "worker-1"}
	lag := lags[of]
	m.lie(&lag)
	lags[of] = lag
	return lags
}

func TestAWrongLagOrAgeEndsTheRace(t *testing.T) {
	t.Parallel()
	s := tinyScene(t)
	e := servers.ForTest(t, func() (*jetStreamEstate, error) { return newJetStreamEstate(s.ctx, s.size.jetStream) })
	r, err := s.newRace(e, 1, s.Interval)
	servers.Check(t, err)
	defer r.Close()
	r.estate = misstated{e, func(lag *trueLag) { lag.messages++ }}
	if _, err := r.run(1, false); err == nil || !strings.Contains(err.Error(), "{EVENTS-0 worker-1} at 6, want 7") {
		t.Errorf("got %v", err)
	}
	for _, shift := range []time.Duration{-time.Minute, time.Minute} {
		r.estate = misstated{e, func(lag *trueLag) { lag.came = period{lag.came.from.Add(shift), lag.came.to.Add(shift)} }}
		if err := r.check(r.ours, r.last); err == nil || !strings.Contains(err.Error(), "the age of {EVENTS-0 worker-1}") {
			t.Errorf("an age that is off by %v: got %v", shift, err)
		}
	}
}

func TestReport(t *testing.T) {
	t.Parallel()
	tables := []*table{{rows: []row{
		{what: "CPU", ours: sample{1, 3, 8}, other: "a & b", theirs: sample{10, 10, 20}, target: timesAtMost(0.4, 0.2), charted: "CPU"},
		{what: "rate", ours: sample{600}, other: "bare", theirs: sample{1000}, target: &target{must: 0.7, ratio: true, higher: true}},
		{what: "page", ours: sample{10, 30}, target: atMost(100, 20)},
	}}}
	text := tables[0].String() + summary(tables)
	for _, want := range []string{
		"| CPU | 3 (1–8) | a & b: 10 (10–20) | 0.3 (0.1–0.4) | 0.4×: met | 0.2×: **missed** |",
		"| rate | 600 | bare: 1000 | 0.6 | 0.7×: **missed** |  |",
		"| page | 20 (10–30) |  |  | 100: met | 20: met |",
		"2 met, 1 missed.\n- rate",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	var svg struct {
		Texts []string `xml:"text"`
	}
	servers.Check(t, xml.Unmarshal([]byte(chart(tables)), &svg))
	if got := strings.Join(svg.Texts, "|"); got != "CPU: 0.30×|dlqwatch|3|a & b|10" {
		t.Errorf("the chart says %q", got)
	}
}
