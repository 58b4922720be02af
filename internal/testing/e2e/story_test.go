package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dlqwatch/internal/history"
	"dlqwatch/internal/report"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
	"dlqwatch/internal/testing/servers/pgtest"
	"dlqwatch/internal/testing/servers/slacktest"
)

const storyConfig = `poll_interval: 300ms
journal: {postgres: {dsn: %q}}
access: {users: {finance: {password: %s, role: viewer}}}
receivers:
  oncall: {pagerduty: {routing_key: %s, url: %q}}
  chat: {slack: {url: %q}}
sources:
  main: %s
families:
  booking-transitions:
    receiver: [oncall, chat]
    envelope: %s
    streams: [{source: main, %s, consumers: [%s]}]
    dlqs: [{source: main, %s, closed_by: [hand, replay], replay_grace: 1s}]
    rules: {dlq-growth: {keep_firing_for: 0s}, new-cause: {enabled: false}}
`

// 300 bookings fail, a script replays 250 of them out of order, and a person writes off the rest.
func TestReplicasCloseAnIncidentByReplayAndByHandAndAccountForIt(t *testing.T) {
	t.Parallel()
	kafka, postgres, pd, chat := realKafka(t), pgtest.Shared(t), newPager(t), slacktest.New(t)
	journal, toJournal := postgres.NewDatabase(t), servers.NewProxy(t, postgres.Addr)
	events, consumer := kafka.stream()
	dlq := kafka.dlq()
	config := fmt.Sprintf(storyConfig, pgtest.DSN(toJournal.Addr, url.UserPassword(pgtest.Superuser, "s3cret"), journal.Name), password,
		routingKey, pd.URL, chat.URL, kafka.source, replayEnvelope, events.entry, consumer, resolvedBy.ReplaceAllString(dlq.entry, ""))
	one, two := serve(t, config), serve(t, config)
	awaitBoth := func(want metrics) {
		t.Helper()
		one.Await(t, want)
		two.Await(t, want)
	}
	awaitBoth(metrics{"journal_up": 1, "family_complete": 1})

	bookings := make([]event, 300)
	for i := range bookings {
		bookings[i] = event{ID: fmt.Sprint("e-", i), Key: fmt.Sprint("BK-private-", i)}
	}
	events.put(bookings...)
	dlq.put(bookings...)
	events.drain()
	pd.awaitOpen(bookingGrowth)
	awaitBoth(metrics{"dlq_messages": 300, "notifications_total receiver=chat": 1})
	if posts := chat.Messages(); len(posts) != 1 {
		t.Errorf("two replicas made %d posts", len(posts))
	}

	rand.New(rand.NewPCG(1, 2)).Shuffle(len(bookings), func(i, j int) { bookings[i], bookings[j] = bookings[j], bookings[i] })
	replayed, left := bookings[:250], bookings[250:]
	for i := range replayed {
		replayed[i].Replay, replayed[i].Actor, replayed[i].Why = "r-1", "script", "INC-204"
	}
	events.put(replayed...)
	events.drain()
	awaitBoth(metrics{"dlq_messages": 50, "dlq_ended_total state=recovered": 250})
	pd.awaitOpen(bookingGrowth)
	remote := []string{"--server=" + one.URL, "--server=" + two.URL, "--user=finance"}
	noState := "--storage.path=" + t.TempDir()
	awaitKeys(t, one, left, "history", "--state=pending")
	awaitKeys(t, two, left, "history", "--state=pending")
	awaitKeys(t, one, left, append([]string{"history", "--state=pending"}, remote...)...)
	awaitKeys(t, one, left, "inspect", booking, noState)

	// A journal that no serve has set up holds no decisions, and is no fault.
	firstTry := filepath.Join(t.TempDir(), "dlqwatch.yml")
	servers.Check(t, os.WriteFile(firstTry, []byte(strings.Replace(config, "{postgres: {dsn:", "{postgres: {schema: unused, dsn:", 1)), 0o600))
	awaitKeys(t, one, bookings, "inspect", booking, noState, "--config.file="+firstTry)

	toJournal.Cut()
	awaitBoth(metrics{"journal_up": 0})
	settle := []string{"settle", booking, "--all", "--as=discarded", "--by=ana", "--why=written off"}
	wantText(t, "settle without the journal", runBeside(t, one, 2, settle...).stderr, "the journal cannot be written", "connection failed")
	wantText(t, "inspect without the journal", runBeside(t, one, 2, "inspect", booking, noState).stderr, "not read: the journal")
	toJournal.Restore()
	wantText(t, "settle", runBeside(t, one, 0, append(settle, "--output=json")...).stdout, `"letters": 50,`, `"shared": true`, `"notes": []`)
	runBeside(t, two, 0, "silence", "*", "--rule=dlq-age", "--why=migration")
	awaitBoth(metrics{"dlq_messages": 0, "journal_up": 1, "rule_firing rule=dlq-growth": 0, "rule_suppressed family=" + booking + " rule=dlq-age": 1})
	pd.awaitOpen()
	runBeside(t, one, 0, "status", noState)

	newVolume := serve(t, config)
	newVolume.Await(t, metrics{"dlq_messages": 0, "journal_up": 1, "family_complete": 1})
	awaitKeys(t, newVolume, left, "history", "--state=discarded")
	awaitKeys(t, newVolume, replayed, "history", "--state=recovered")

	for _, replica := range []*dlqwatchtest.Exporter{one, two} {
		replica.Stop()
		servers.Check(t, replica.Restart())
	}
	awaitBoth(metrics{"dlq_messages": 0, "journal_up": 1, "family_complete": 1})
	account := []string{
		"0 pending at the start, 300 arrived, 300 ended, 0 pending at the end",
		"cause: 300 TimeoutError",
		"ending: 250 recovered by script, INC-204",
		"ending: 50 discarded by ana, written off",
		"decision: 50 discarded by ana, written off",
		"incident: dlq-growth resolved, delivered: true",
		"replay: 250 by script, INC-204",
		"silence: dlq-age, migration",
	}
	for _, flags := range [][]string{nil, append(remote, "--server="+newVolume.URL)} {
		if diff := cmp.Diff(account, accountOf(askBeside[report.Report](t, two, append([]string{"report", booking}, flags...)...))); diff != "" {
			t.Errorf("report %q (-want +got):\n%s", flags, diff)
		}
	}
	wantText(t, "the report", runBeside(t, one, 0, "report", "--output=markdown").stdout, "| 50 | discarded | ana | written off |", "dlqwatch was stopped")
	pd.wantHistory(bookingGrowth)

	wantText(t, "the verification", runBeside(t, two, 0, "report", "--verify").stdout, "are intact", "journal")
	journal.Exec(t, `UPDATE dlqwatch.journal_entries SET body = replace(body, 'written off', 'refunded')`)
	wantText(t, "the verification", runBeside(t, two, 1, "report", "--verify").stdout, "was changed")
	wantNoLeak(t, one, "s3cret", "BK-private")
}

// awaitKeys waits until a command lists one letter for each of the events, and no other.
func awaitKeys(t *testing.T, exporter *dlqwatchtest.Exporter, events []event, command ...string) {
	t.Helper()
	var want []string
	for _, e := range events {
		want = append(want, e.Key)
	}
	slices.Sort(want)
	servers.Eventually(t, func() error {
		var got []string
		for _, letter := range askBeside[[]history.Letter](t, exporter, command...) {
			got = append(got, letter.Key)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("%s (-want +got):\n%s", strings.Join(command, " "), cmp.Diff(want, got))
		}
		return nil
	})
}

// accountOf gives a line for each fact about the report's one family, without the times.
func accountOf(r report.Report) (lines []string) {
	f := r.Families[0]
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	add("%d pending at the start, %d arrived, %d ended, %d pending at the end", f.Totals.PendingAtStart, f.Totals.Arrived, f.Totals.Ended, f.Totals.PendingAtEnd)
	for _, c := range f.Causes {
		add("cause: %d %s", c.Arrived, c.Reason)
	}
	for _, e := range f.Endings {
		add("ending: %d %s by %s, %s", e.Letters, e.State, e.By, e.Why)
	}
	for _, d := range f.Decisions {
		add("decision: %d %s by %s, %s", d.Letters, d.As, d.By, d.Why)
	}
	for _, i := range f.Incidents {
		add("incident: %s %s, delivered: %t", i.Rule, i.Outcome, !i.Delivered.IsZero())
	}
	for _, replay := range f.Replays {
		add("replay: %d by %s, %s", replay.Messages, replay.By, replay.Why)
	}
	for _, s := range f.Silences {
		add("silence: %s, %s", s.Rules, s.Why)
	}
	return lines
}
