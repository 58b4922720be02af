package e2e

import (
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
	"dlqwatch/internal/testing/servers/pgtest"
	"dlqwatch/internal/testing/servers/slacktest"
)

// beside runs a command in the folder of a serve, and returns all that it printed and its exit status.
func beside(t *testing.T, exporter *dlqwatchtest.Exporter, args ...string) string {
	t.Helper()
	binary, err := dlqwatchtest.Build()
	servers.Check(t, err)
	command := exec.CommandContext(t.Context(), binary, args...)
	command.Dir, command.Env = exporter.Dir, append(command.Environ(), "GORACE=atexit_sleep_ms=0")
	out, _ := command.CombinedOutput()
	return fmt.Sprint(string(out), command.ProcessState)
}

func TestReplicasShareDecisionsThroughAJournal(t *testing.T) {
	t.Parallel()
	server := pgtest.Shared(t)
	watched, journal, network := postgresIn(t, server.NewDatabase(t)), server.NewDatabase(t), servers.NewProxy(t, server.Addr)
	dlq, pd, chat := watched.dlq(), newPager(t), slacktest.New(t)
	config := strings.NewReplacer(
		"receivers:\n", fmt.Sprintf("receivers:\n  chat: {slack: {url: %q}}\n", chat.URL), "receiver: oncall", "receiver: [oncall, chat]",
	).Replace(pd.config("main: "+watched.source, lettersOnly(booking, dlq))) +
		fmt.Sprintf("journal: {postgres: {dsn: %q}}\n", pgtest.DSN(network.Addr, url.UserPassword(pgtest.Superuser, "s3cret"), journal.Name))
	one, two := serve(t, config), serve(t, config)
	awaitBoth := func(want metrics) {
		t.Helper()
		one.Await(t, want)
		two.Await(t, want)
	}
	awaitBoth(metrics{"journal_up": 1})

	dlq.put(event{Key: "BK-1"})
	pd.awaitOpen(bookingGrowth)
	awaitBoth(metrics{"dlq_messages": 1, "notifications_total receiver=chat": 1})
	if posts := chat.Messages(); len(posts) != 1 {
		t.Errorf("two replicas made %d posts", len(posts))
	}

	network.Cut()
	awaitBoth(metrics{"journal_up": 0})
	settle := []string{"settle", booking, "--all", "--as=discarded", "--why=load test"}
	wantText(t, "settle without the journal", beside(t, one, settle...), "the journal cannot be written", "connection failed", "exit status 2")
	network.Restore()
	wantText(t, "settle", beside(t, one, settle...), "exit status 0")
	wantText(t, "silence", beside(t, two, "silence", "*", "--rule=dlq-age", "--why=migration"), "exit status 0")
	awaitBoth(metrics{"dlq_messages": 0, "journal_up": 1, "rule_suppressed family=" + booking + " rule=dlq-age": 1})
	pd.awaitOpen()

	fresh := serve(t, config)
	fresh.Await(t, metrics{"dlq_messages": 0, "journal_up": 1})
	wantText(t, "the history of a new replica", beside(t, fresh, "history", "--output=json"), `"discarded"`, "load test")
	pd.wantHistory(bookingGrowth)

	wantText(t, "the verification", beside(t, two, "report", "--verify"), "are intact", "journal", "exit status 0")
	journal.Exec(t, `UPDATE dlqwatch.journal_entries SET body = replace(body, 'load test', 'refunded')`)
	wantText(t, "the verification", beside(t, two, "report", "--verify"), "was changed", "exit status 1")
	wantNoLeak(t, one, "s3cret", "BK-1")
}
