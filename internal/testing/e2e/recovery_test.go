package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dlqwatch/internal/history"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
	"dlqwatch/internal/testing/servers/natstest"
	"dlqwatch/internal/testing/servers/pgtest"
)

const replayEnvelope = `{id: "json:id", key: "json:key", version: "json:version", replay: {marker: "json:replay", actor: "json:actor", reason: "json:why"}}`

var resolvedBy = regexp.MustCompile(`, resolved_by: \S+`)

// awaitStories waits until `history` or `inspect` says exactly this of each event's letters, the oldest first.
func awaitStories(t *testing.T, exporter *dlqwatchtest.Exporter, want map[string]string, command ...string) {
	t.Helper()
	servers.Eventually(t, func() error {
		got := map[string]string{}
		for _, l := range askBeside[[]history.Letter](t, exporter, command...) {
			story := fmt.Sprint(l.State, l.Cautions)
			if l.Evidence != nil {
				story = fmt.Sprintf("%s: %s", l.State, l.Evidence)
			}
			got[l.ID] = strings.TrimPrefix(got[l.ID]+"; "+story, "; ")
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return fmt.Errorf("%s (-want +got):\n%s", command[0], diff)
		}
		return nil
	})
}

func TestAConsumedReplayClosesItsLetter(t *testing.T) {
	t.Parallel()
	for name, open := range map[string][2]func(*testing.T) store{
		"kafka": {realKafka, realKafka}, "jetstream": {sharedJetStream, sharedJetStream}, "a table beside jetstream": {sharedJetStream, realPostgres},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testReplays(t, open[0](t), open[1](t))
		})
	}
}

func testReplays(t *testing.T, broker, letters store) {
	pd, dlq := newPager(t), letters.dlq()
	events, consumer := broker.stream()
	retries, _ := broker.stream()
	config := pd.config("main: "+broker.source+"\n  dead: "+letters.source, fmt.Sprintf(`
  %s:
    receiver: oncall
    envelope: %s
    streams:
      - {source: main, %s, consumers: [{name: %s, versions: [1]}]}
      - {source: main, %s, role: retry, delay: 1h}
    dlqs: [{source: dead, %s, closed_by: [hand, replay], replay_grace: 1s}]
    rules: {dlq-growth: {keep_firing_for: 0s}, version-mismatch: {enabled: false}, replay-failed: {enabled: false}}`,
		booking, replayEnvelope, events.entry, consumer, retries.entry, resolvedBy.ReplaceAllString(dlq.entry, "")))
	config = strings.Replace(config, "poll_interval: 1s", "poll_interval: 300ms", 1)
	exporter := serve(t, config)
	exporter.Await(t, metrics{"family_complete": 1})

	named := func(id string) event { return event{ID: id, Key: "BK-private-" + id, Version: 1} }
	replayed := func(id string) event {
		e := named(id)
		e.Replay, e.Actor, e.Why = "r-1", "ana", "mends "+e.Key
		return e
	}
	newer, later := named("newer"), named("overtaken")
	newer.Version, later.ID = 2, "overtaking"
	failed := []event{named("good"), named("bad"), named("retried"), named("overtaken"), named("unseen"), newer}
	events.put(failed...)
	dlq.put(failed...)
	events.put(later)
	events.drain()
	pd.awaitOpen(incident(booking, "dlq-growth"))
	exporter.Await(t, metrics{"dlq_messages": 6})

	events.put(replayed("retried"), replayed("bad"), replayed("good"))
	retries.put(replayed("retried"))
	dlq.put(replayed("bad"))
	events.drain()
	stream := strings.Fields(events.entry)[1]
	evidence, passed := "replayed on "+stream+" by ana (mends <key>)", ", passed by "+consumer
	pending := map[string]string{
		"bad": "pending[]", "retried": "pending[]", "unseen": "pending[]", "overtaken": "pending[superseded]", "newer": "pending[unsupported]",
	}
	stories := maps.Clone(pending)
	stories["good"], stories["bad"] = "recovered: "+evidence+passed, "failed_again: "+evidence+"; pending[]"
	awaitStories(t, exporter, stories, "history")
	exporter.Await(t, metrics{"dlq_messages": 5, "dlq_ended_total state=recovered": 1, "dlq_ended_total state=failed_again": 1})
	if replays, _ := exporter.Await(t, metrics{"replayed_messages_total via=marker": 3}).Sum("replayed_messages_total via=dlq"); replays != 0 {
		t.Errorf("%v letters that ended by evidence count as replayed from the DLQ", replays)
	}

	exporter.Stop()
	awaitStories(t, exporter, stories, "history")
	awaitStories(t, exporter, pending, "inspect", booking)
	table := runBeside(t, exporter, 0, "history")
	wantText(t, "the table", table.stdout+table.stderr, "pending (superseded)", "1 superseded: a later event")
	events.put(named("unseen"), replayed("bad"))
	events.drain()
	retries.drain()
	servers.Check(t, exporter.WriteConfig(strings.Replace(config, booking+":", "renamed:", 1)))
	servers.Check(t, exporter.Restart())
	stories["unseen"], stories["retried"] = "recovered: replayed on "+stream+passed, stories["good"]
	stories["bad"] = "failed_again: " + evidence + "; recovered: " + strings.Replace(evidence, "replayed", "replayed 2 times, last", 1) + passed
	awaitStories(t, exporter, stories, "history")

	// What a person takes back is not recovered by the same replay again.
	runBeside(t, exporter, 0, "settle", "renamed", "--key=BK-private-unseen", "--as=pending", "--why=not done")
	events.put(named("overtaken"))
	events.drain()
	stories["overtaken"], stories["unseen"] = stories["unseen"], "pending[unchecked]"
	awaitStories(t, exporter, stories, "history")
	runBeside(t, exporter, 0, "settle", "renamed", "--all", "--as=discarded", "--why=written off")
	pd.awaitOpen()
}

func TestAReplayThatWasDeletedUnconsumedIsNoEvidence(t *testing.T) {
	t.Parallel()
	pd, s := newPager(t), sharedJetStream(t)
	dlq := s.dlq()
	events, consumer := s.stream()
	config := pd.config("main: "+s.source, fmt.Sprintf(`
  %s:
    receiver: oncall
    envelope: %s
    streams: [{source: main, %s, consumers: [%s]}]
    dlqs: [{source: main, %s, closed_by: [hand, replay], replay_grace: 1s}]`, booking, replayEnvelope, events.entry, consumer, dlq.entry))
	exporter := serve(t, strings.Replace(config, "poll_interval: 1s", "poll_interval: 300ms", 1))
	exporter.Await(t, metrics{"family_complete": 1})

	deleted, kept := event{ID: "deleted", Key: "1"}, event{ID: "kept", Key: "2"}
	events.put(deleted, kept)
	dlq.put(deleted, kept)
	exporter.Await(t, metrics{"dlq_messages": 2})
	awaitPolls(t, exporter, 2)
	deleted.Replay, kept.Replay = "r-1", "r-1"
	events.put(deleted, kept)
	exporter.Await(t, metrics{"replayed_messages_total via=marker": 2})

	name := strings.Fields(events.entry)[1]
	stream, err := natstest.Connect(t, natstest.Shared(t).URL).Stream(t.Context(), name)
	servers.Check(t, err)
	servers.Check(t, stream.DeleteMsg(t.Context(), 3))
	events.drain()
	awaitStories(t, exporter, map[string]string{"deleted": "pending[]", "kept": "recovered: replayed on " + name + ", passed by " + consumer}, "history")
}

func TestDoneWhenEndsTheLettersOfKeysThatAreInOrder(t *testing.T) {
	t.Parallel()
	pd, s, db := newPager(t), sharedJetStream(t), pgtest.Shared(t).NewDatabase(t)
	dlq := s.dlq()
	config := pd.config("main: "+s.source+"\n  orders: "+postgresIn(t, db).source, fmt.Sprintf(`
  %s:
    receiver: oncall
    envelope: %s
    dlqs: [{source: main, %s}]
    done_when:
      source: orders
      query: SELECT id FROM bookings JOIN unnest($1::text[], $2::timestamptz[]) AS failed(id, at) USING (id) WHERE updated_at > failed.at
    rules: {dlq-growth: {keep_firing_for: 0s}}`, booking, replayEnvelope, dlq.entry))
	exporter := serve(t, strings.Replace(config, "poll_interval: 1s", "poll_interval: 300ms", 1))
	exporter.Await(t, metrics{"problem problem=query_failed": 1})

	dlq.put(event{ID: "early", Key: "BK-private-1"}, event{ID: "late", Key: "BK-private-2"})
	pd.awaitOpen(incident(booking, "dlq-growth"))
	exporter.Await(t, metrics{"dlq_messages": 2})
	db.Exec(t, `CREATE TABLE bookings AS VALUES ('BK-private-1', now() - interval '1 hour'), ('BK-private-2', now());
		ALTER TABLE bookings RENAME column1 TO id; ALTER TABLE bookings RENAME column2 TO updated_at`)
	awaitStories(t, exporter, map[string]string{"early": "pending[]", "late": "recovered: done_when on orders"}, "history")

	db.Exec(t, `UPDATE bookings SET updated_at = now()`)
	pd.awaitOpen()
	pd.wantHistory(incident(booking, "dlq-growth"))
	wantNoLeak(t, exporter, "BK-private")
}
