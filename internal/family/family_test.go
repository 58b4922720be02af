package family_test

import (
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dlqwatch/alerts"
	"dlqwatch/collectors"
	"dlqwatch/internal/family"
	"dlqwatch/internal/limits"
	"dlqwatch/internal/message"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

const booking = "booking"

var header = message.Field{{Place: message.InHeader, Name: "h"}}

func plan() collectors.Plan {
	return collectors.Plan{
		Source: "main", PollInterval: 10 * time.Second, Limits: limits.Default(), Unassigned: true,
		DLQs: []collectors.DLQWatch{
			{Family: booking, Target: collectors.Target{Store: "a"}},
			{Family: booking, Target: collectors.Target{Store: "b"}},
		},
		Streams: []collectors.StreamWatch{
			{
				Family: booking, Target: collectors.Target{Store: "events"},
				Consumers: []collectors.ConsumerWatch{{Name: "projector", Versions: []message.Version{"1"}}},
				Envelope:  &message.Envelope{Version: header},
			},
			{Family: booking, Target: collectors.Target{Pattern: regexp.MustCompile("^retry")}, Retry: true},
		},
	}
}

var readable = rules.Kinds{
	rules.BlindSeconds: rules.Level, rules.DLQMessages: rules.Level, rules.DLQOldestAge: rules.Level, rules.DLQExpiresIn: rules.Level,
	rules.LagMessages: rules.Level, rules.LagSeconds: rules.Level, rules.VersionsActive: rules.Level,
	rules.DLQArrivals: rules.Count, rules.DLQExpired: rules.Count, rules.Replayed: rules.Count, rules.ReplayUntraced: rules.Count,
}

// subject is a family on a clock of its own.
type subject struct {
	*family.Family
	name collectors.Family
	now  time.Time
}

func start(name collectors.Family, stored []byte) *subject {
	s := &subject{family.New(name, stored, slog.New(slog.DiscardHandler)), name, time.Date(2027, 1, 31, 3, 0, 0, 0, time.UTC)}
	s.Configure([]collectors.Plan{plan()}, readable, func(collectors.SourceName) bool { return true })
	return s
}

func (s *subject) after(d time.Duration) *subject {
	s.now = s.now.Add(d)
	return s
}

func (s *subject) read(lane collectors.Lane, reading collectors.Reading) {
	s.Apply(family.Update{Source: "main", Lane: lane, Part: family.Split(reading)(s.name)}, s.now)
}

func (s *subject) fail(lane collectors.Lane) {
	s.Apply(family.Update{Source: "main", Lane: lane, Failed: true}, s.now)
}

func (s *subject) letters(dlqs ...collectors.DLQ) {
	s.read(collectors.LetterLane, collectors.Reading{DLQs: dlqs})
}

func (s *subject) lag(consumers ...collectors.Consumer) {
	s.read(collectors.LagLane, collectors.Reading{Consumers: consumers})
}

func (s *subject) traffic(t collectors.Traffic) {
	t.Family, t.Stream = booking, "events"
	s.read(collectors.TrafficLane, collectors.Reading{Traffic: []collectors.Traffic{t}})
}

func (s *subject) readAll() *subject {
	s.letters(dlq("a", 0), dlq("b", 0))
	s.lag(consumer("events", "projector", 0))
	s.traffic(collectors.Traffic{})
	return s
}

func (s *subject) input(signal rules.Signal) rules.Input {
	in := s.Inputs(s.now)[signal]
	in.WarnOnly = nil
	return in
}

func dlq(name string, pending int64) collectors.DLQ {
	return collectors.DLQ{Family: booking, Name: name, Pending: pending, OldestAge: new(time.Duration(pending) * time.Minute)}
}

func consumer(stream, name string, lag int64) collectors.Consumer {
	id := collectors.ConsumerID{Family: booking, Stream: stream, Consumer: name}
	return collectors.Consumer{ConsumerID: id, Lag: lag, Age: new(time.Duration(lag) * time.Minute)}
}

func complete(value float64) rules.Input { return rules.Input{Value: value, Quality: rules.Complete} }
func partial(value float64) rules.Input  { return rules.Input{Value: value, Quality: rules.Partial} }

var unknown = rules.Input{Quality: rules.Unknown}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestBeforeTheFirstReadingCountersAreZeroAndLevelsUnknown(t *testing.T) {
	s := start(booking, nil)
	view := s.View(s.now)
	equal(t, "DLQs", view.DLQs, []snapshot.DLQ{{Source: "main", Name: "a", Stale: true}, {Source: "main", Name: "b", Stale: true}})
	equal(t, "totals", view.Totals, snapshot.Totals{Replayed: new(uint64(0)), Mismatched: new(uint64(0))})
	equal(t, "complete", view.Complete, false)
	for signal, in := range s.Inputs(s.now) {
		equal(t, string(signal), in.Quality, rules.Unknown)
	}
	equal(t, "a signal with nothing to read", s.input(rules.DuplicateEvents).Quality, rules.Inactive)
}

func TestAFailedReadKeepsGaugesForThreePollsAndFeedsNoRule(t *testing.T) {
	s := start(booking, nil).readAll()
	s.letters(dlq("a", 2), dlq("b", 3))
	equal(t, "depth", s.input(rules.DLQMessages), complete(5))
	equal(t, "complete", s.View(s.now).Complete, true)

	s.after(10 * time.Second).fail(collectors.LetterLane)
	equal(t, "depth", s.input(rules.DLQMessages), unknown)
	equal(t, "lag, on its own lane", s.input(rules.LagMessages), complete(0))
	equal(t, "total after 29 s", s.View(s.after(19*time.Second).now).Totals.DeadLetters, new(int64(5)))
	equal(t, "total after 30 s", s.View(s.after(time.Second).now).Totals.DeadLetters, nil)
	equal(t, "blind", s.input(rules.BlindSeconds), complete(20))
	equal(t, "sight", s.Reachability(), family.Reachability{Down: map[collectors.SourceName]time.Duration{"main": 20 * time.Second}})
}

func TestAPartialReadMayOpenAndShowsNoSmallerNumber(t *testing.T) {
	s := start(booking, nil).readAll()
	s.letters(dlq("a", 7), dlq("b", 3))
	half := dlq("a", 4)
	half.Partial, half.Events.Arrived = true, 1
	s.after(time.Second).letters(half, dlq("b", 3))
	inputs := s.Inputs(s.now)
	equal(t, "depth", inputs[rules.DLQMessages], partial(7))
	equal(t, "arrivals", inputs[rules.DLQArrivals], partial(1))
	equal(t, "arrivals, taken once", s.input(rules.DLQArrivals), unknown)
	view := s.View(s.now)
	equal(t, "total", view.Totals.DeadLetters, new(int64(10)))
	equal(t, "counter", view.DLQs[0].Arrivals, 1)
	equal(t, "complete", view.Complete, false)
}

func TestAConfiguredDLQThatAReadingLacksIsNotEmpty(t *testing.T) {
	s := start(booking, nil).readAll()
	s.letters(dlq("a", 0))
	equal(t, "depth", s.input(rules.DLQMessages), partial(0))
}

func TestADiscoveredConsumerGoesUnlessAProblemHidesIt(t *testing.T) {
	s := start(booking, nil).readAll()
	listed := consumer("events", "projector", 0)
	s.lag(listed, consumer("retry-0", "found", 4))
	s.read(collectors.LagLane, collectors.Reading{
		Consumers: []collectors.Consumer{listed},
		Problems:  []collectors.Problem{{Family: booking, Resource: "stream/retry-0", Kind: collectors.Unreadable}},
	})
	equal(t, "lag while hidden", s.input(rules.LagMessages), partial(0))
	equal(t, "total while hidden", s.View(s.now).Totals.LagMessages, new(int64(4)))
	equal(t, "sight", s.Reachability(), family.Reachability{Up: []collectors.SourceName{"main"}, ResourceUnreadable: true})

	s.lag(listed)
	equal(t, "lag once gone", s.input(rules.LagMessages), complete(0))
	equal(t, "consumers", len(s.View(s.now).Consumers), 1)
	equal(t, "streams", len(s.View(s.now).Streams), 1)
}

func TestAStreamThatWasNeverReadableWithholdsTheTotal(t *testing.T) {
	s := start(booking, nil).readAll()
	s.read(collectors.LagLane, collectors.Reading{
		Consumers: []collectors.Consumer{consumer("events", "projector", 1)},
		Problems:  []collectors.Problem{{Family: booking, Resource: "stream/retry-0", Kind: collectors.Unreadable}},
	})
	equal(t, "total", s.View(s.now).Totals.LagMessages, nil)
}

func TestADormantConsumerIsShownAndFeedsNoRule(t *testing.T) {
	s := start(booking, nil).readAll()
	abandoned := consumer("retry-0", "abandoned", 900)
	abandoned.Dormant = true
	s.lag(consumer("events", "projector", 1), abandoned)
	equal(t, "age", s.input(rules.LagSeconds), complete(60))
	equal(t, "its lag", s.View(s.now).Consumers[1].LagMessages, new(int64(900)))
}

func TestLettersThatNothingCanResolveOnlyWarnOfAgeAndExpiry(t *testing.T) {
	s := start(booking, nil).readAll()
	old := dlq("a", 600)
	old.Unresolvable, old.Events = true, collectors.DLQEvents{Arrived: 1, Expired: 2}
	s.letters(old, dlq("b", 1))
	inputs := s.Inputs(s.now)
	equal(t, "age", inputs[rules.DLQOldestAge], rules.Input{Value: 60, Quality: rules.Complete, WarnOnly: new(complete(36000))})
	equal(t, "expired", inputs[rules.DLQExpired], rules.Input{Quality: rules.Complete, WarnOnly: new(complete(2))})
	equal(t, "expires in", inputs[rules.DLQExpiresIn].Quality, rules.Absent)
	equal(t, "arrivals", inputs[rules.DLQArrivals], complete(1))
}

func TestRulesSeeOnlyThePageableRows(t *testing.T) {
	s := start(booking, nil).readAll()
	table := dlq("a", 9)
	table.Events.Arrived, table.Pageable = 9, new(dlq("a", 0))
	s.letters(table, dlq("b", 0))
	equal(t, "arrivals", s.input(rules.DLQArrivals), complete(0))
	equal(t, "depth", s.input(rules.DLQMessages), complete(0))
	equal(t, "shown", s.View(s.now).Totals.DeadLetters, new(int64(9)))
}

func TestEntriesWithOneNameAddUpAndKeysCountOnce(t *testing.T) {
	s := start(booking, nil).readAll()
	withKeys := func(d collectors.DLQ, keys ...collectors.KeyHash) collectors.DLQ {
		d.Keys, d.Events.Arrived = d.Keys.With(keys, nil), 1
		return d
	}
	s.letters(withKeys(dlq("a", 2), 1, 2), withKeys(dlq("a", 1), 3), withKeys(dlq("b", 1), 2))
	view := s.View(s.now)
	equal(t, "a", view.DLQs[0], snapshot.DLQ{Source: "main", Name: "a", Messages: new(int64(3)), OldestAge: new(snapshot.Seconds(120)), Arrivals: 2})
	equal(t, "keys", view.AffectedKeys, new(3))
}

func TestUnassignedLettersAreUnknownWhileAnyStoreIsUnreadable(t *testing.T) {
	s := start(collectors.Unassigned, nil)
	s.read(collectors.LetterLane, collectors.Reading{Problems: []collectors.Problem{{Family: booking, Resource: "dlq/a", Kind: collectors.Unreadable}}})
	equal(t, "while unreadable", s.input(rules.DLQMessages), unknown)
	s.letters(dlq("a", 5))
	equal(t, "once read", s.input(rules.DLQMessages), complete(0))
}

func TestARewindIsUntracedUnlessAnnounced(t *testing.T) {
	rewound := consumer("events", "projector", 600)
	rewound.Progress = collectors.Progress{Rewound: true, Rewinding: new(time.Second)}
	rereading := consumer("events", "projector", 100)
	rereading.Reread = 500

	s := start(booking, nil).readAll()
	s.lag(rewound)
	inputs := s.Inputs(s.now)
	equal(t, "untraced", inputs[rules.ReplayUntraced], complete(1))
	equal(t, "age from the rewind", inputs[rules.LagSeconds], complete(1))
	first := s.now
	s.after(time.Minute).lag(rereading)
	equal(t, "replayed", s.input(rules.Replayed), complete(500))
	equal(t, "trail", s.View(s.now).Trail, []snapshot.Replay{
		{Via: snapshot.ViaRewind, Source: "main", Resource: "consumer/events/projector", First: first, Last: s.now, Messages: 500},
	})

	s.Apply(family.Update{
		Source: "main", Lane: collectors.LagLane, Announcement: &family.Announcement{By: "booking-team", Reason: "rebuild"},
		Part: family.Part{Reading: collectors.Reading{Consumers: []collectors.Consumer{rewound}}},
	}, s.now)
	equal(t, "untraced when announced", s.input(rules.ReplayUntraced), complete(0))
	equal(t, "actor", s.View(s.now).Trail[0].Actor, "booking-team")
}

func TestARedriveCountsAsReplayButFeedsNoRule(t *testing.T) {
	s := start(booking, nil).readAll()
	redriven := dlq("a", 0)
	redriven.Events.DealtWith = 3
	s.letters(redriven, dlq("b", 0))
	s.traffic(collectors.Traffic{Replays: []collectors.MarkedReplay{{Actor: "ops", Messages: 2}, {Actor: "ops", Reason: "fix", Messages: 5}}})
	inputs := s.Inputs(s.now)
	equal(t, "replayed", inputs[rules.Replayed], complete(7))
	equal(t, "untraced", inputs[rules.ReplayUntraced], complete(2))
	equal(t, "total", s.View(s.now).Totals.Replayed, new(uint64(10)))
}

func TestTheTrailAndTheVersionsAreBounded(t *testing.T) {
	s := start(booking, nil).readAll()
	for i := range 500 {
		s.traffic(collectors.Traffic{
			Replays: []collectors.MarkedReplay{{Actor: fmt.Sprint(i), Messages: 1}},
			Live:    collectors.TrafficCounts{Messages: map[message.Version]uint64{message.Version(fmt.Sprint(i)): 1}},
		})
	}
	view := s.View(s.now)
	equal(t, "trail", len(view.Trail), limits.Default().ReplayTrail)
	equal(t, "newest", view.Trail[0].Actor, "499")
	equal(t, "versions under other", view.Streams[0].Traffic.Live.Messages[message.Other], 449)
}

func TestBlindnessVersionsAndTheTrailSurviveARestart(t *testing.T) {
	s := start(booking, nil).readAll()
	s.traffic(collectors.Traffic{
		Replays: []collectors.MarkedReplay{{Messages: 1}},
		Live:    collectors.TrafficCounts{Messages: map[message.Version]uint64{"1": 4, "2": 1, message.UnknownVersion: 1, "3": 0}},
	})
	s.fail(collectors.LetterLane)
	equal(t, "blind before the restart", s.after(90*time.Second).input(rules.BlindSeconds), complete(90))

	s = start(booking, s.Changed()).after(5 * time.Minute)
	s.traffic(collectors.Traffic{})
	s.lag(consumer("events", "projector", 0))
	equal(t, "blind before the failed lane is tried", s.input(rules.BlindSeconds), unknown)
	s.fail(collectors.LetterLane)
	equal(t, "blind, without the time in which nobody looked", s.input(rules.BlindSeconds), complete(90))
	equal(t, "versions", s.input(rules.VersionsActive), complete(2))
	equal(t, "trail", len(s.View(s.now).Trail), 1)
	equal(t, "versions after 15m", s.after(10*time.Minute).input(rules.VersionsActive), complete(0))
}

func TestLagRulesGetGraceAfterAnOutageButNotForEver(t *testing.T) {
	s := start(booking, nil).readAll()
	outage := func(d time.Duration) {
		s.fail(collectors.LagLane)
		s.after(d).lag(consumer("events", "projector", 9))
	}
	outage(10 * time.Second)
	equal(t, "after one failed poll", s.InGrace(rules.LagSeconds, s.now), false)
	outage(time.Minute)
	equal(t, "after an outage", s.InGrace(rules.LagSeconds, s.now), true)
	equal(t, "for letters", s.InGrace(rules.DLQArrivals, s.now), false)
	s.after(3 * time.Minute)
	outage(time.Minute)
	equal(t, "five minutes on, despite a brief outage", s.InGrace(rules.LagSeconds, s.after(time.Minute).now), false)
}

func TestAnOutageAndItsGraceSurviveARestart(t *testing.T) {
	s := start(booking, nil).readAll()
	s.fail(collectors.LagLane)
	s = start(booking, s.Changed()).after(10 * time.Minute).readAll()
	equal(t, "when the source is back at the start", s.InGrace(rules.LagSeconds, s.now), true)
	s = start(booking, s.Changed()).after(14 * time.Minute).readAll()
	equal(t, "after another start", s.InGrace(rules.LagSeconds, s.now), true)
	equal(t, "five minutes after the return", s.InGrace(rules.LagSeconds, s.after(time.Minute).now), false)
}

func TestLettersThatAreOnlyCountedLeaveTheirContentsUnknown(t *testing.T) {
	p := plan()
	for i := range p.DLQs {
		p.DLQs[i].Signals = []collectors.Match{{Signal: "confirmed", Field: header}}
	}
	signals := rules.Kinds{"confirmed": rules.Level}
	maps.Copy(signals, readable)
	s := start(booking, nil)
	s.Configure([]collectors.Plan{p}, signals, func(collectors.SourceName) bool { return true })
	read := dlq("b", 1)
	read.Signals = map[collectors.SignalName]int64{"confirmed": 1}
	s.letters(collectors.DLQ{Family: booking, Name: "a", Pending: 5, Unread: true}, read)

	equal(t, "depth", s.input(rules.DLQMessages), complete(6))
	equal(t, "signal", s.input("confirmed"), partial(1))
	equal(t, "expires in", s.input(rules.DLQExpiresIn), unknown)
	view := s.View(s.now)
	equal(t, "depth shown", view.Totals.DeadLetters, new(int64(6)))
	equal(t, "signal shown", view.Signals, []snapshot.Signal{{Name: "confirmed"}})
	equal(t, "keys shown", view.AffectedKeys, nil)
}

func TestAReloadKeepsCountersAndWaitsForANewReading(t *testing.T) {
	s := start(booking, nil).readAll()
	arrived := dlq("a", 1)
	arrived.Events.Arrived = 1
	s.letters(arrived, dlq("b", 0))
	s.Configure([]collectors.Plan{plan()}, readable, func(collectors.SourceName) bool { return true })
	equal(t, "depth", s.input(rules.DLQMessages), unknown)
	equal(t, "counter", s.View(s.now).DLQs[0].Arrivals, 1)
	equal(t, "shown", s.View(s.now).Totals.DeadLetters, new(int64(1)))
}

func TestAPageSaysWhatWasReadAndThatThereMayBeMore(t *testing.T) {
	s := start(booking, nil).readAll()
	table := dlq("a", 5)
	table.Pageable = new(dlq("a", 2))
	table.Pageable.Newest = []collectors.Letter{{Key: "BK-1"}}
	s.read(collectors.LetterLane, collectors.Reading{
		DLQs:     []collectors.DLQ{table},
		Problems: []collectors.Problem{{Family: booking, Resource: collectors.DLQResource("b"), Kind: collectors.Unreadable}},
	})
	var facts alerts.Facts
	s.Describe(&facts, s.now)
	equal(t, "pending, of the rows that rules see", facts.Pending, new(int64(2)))
	equal(t, "partial", facts.Partial, true)
	equal(t, "letters", facts.Letters, []alerts.Letter{{Letter: collectors.Letter{Key: "BK-1"}, Source: "main", DLQ: "a"}})
}

func TestAPageKnowsOfPendingLettersThatNothingCanResolve(t *testing.T) {
	for pending, want := range map[int64]bool{0: false, 1: true} {
		s, topic := start(booking, nil).readAll(), dlq("a", pending)
		topic.LacksResolver = true
		s.read(collectors.LetterLane, collectors.Reading{DLQs: []collectors.DLQ{topic, dlq("b", 1)}})
		var facts alerts.Facts
		s.Describe(&facts, s.now)
		equal(t, "lacks a resolver", facts.LacksResolver, want)
	}
}

func TestANamedPatternThatMatchesNothingLeavesTheRestKnown(t *testing.T) {
	s, named := start(booking, nil), plan()
	nothing := collectors.Target{Pattern: regexp.MustCompile("^later"), Alias: "later"}
	named.DLQs = append(named.DLQs, collectors.DLQWatch{Family: booking, Target: nothing})
	named.Streams = append(named.Streams, collectors.StreamWatch{Family: booking, Target: nothing, Envelope: &message.Envelope{Version: header}})
	s.Configure([]collectors.Plan{named}, readable, func(collectors.SourceName) bool { return true })
	s.readAll()
	equal(t, "quality", s.input(rules.DLQMessages).Quality, rules.Complete)
	equal(t, "complete", s.View(s.now).Complete, true)
}

func TestAConsumerUnderTwoEntriesCountsOnceInTheFamily(t *testing.T) {
	p, s := plan(), start(booking, nil)
	p.Streams = append(p.Streams, collectors.StreamWatch{Family: booking, Target: collectors.Target{Store: "events", Alias: "paid"}})
	s.Configure([]collectors.Plan{p}, readable, func(collectors.SourceName) bool { return true })
	whole, part := consumer("events", "projector", 7), consumer("paid", "projector", 7)
	whole.Rewound, whole.Reread = true, 5
	part.Progress = whole.Progress
	s.readAll().lag(whole, part, consumer("retry-0", "projector", 1))
	inputs, view := s.Inputs(s.now), s.View(s.now)
	equal(t, "lag", inputs[rules.LagMessages].Value, 8)
	equal(t, "replayed", inputs[rules.Replayed].Value, 5)
	equal(t, "untraced", inputs[rules.ReplayUntraced].Value, 1)
	equal(t, "lag shown", view.Totals.LagMessages, new(int64(8)))
	equal(t, "rows", len(view.Consumers), 3)
}
