package alerts_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/testing/servers/slacktest"
	"dlqwatch/internal/testing/servers/webhooktest"
)

// postReceivers are configured in every world, and named only by the tests of posts.
var postReceivers = fmt.Sprintf(`
  chat: {slack: {url: "http://127.0.0.1%[1]s"}}
  same-chat: {slack: {url: "http://127.0.0.1%[1]s"}}
  other-chat: {slack: {url: "http://127.0.0.1%[1]s-other"}}
  tickets: {webhook: {url: "http://127.0.0.1%[2]s", secret: %[3]q}}`, slacktest.Path, webhooktest.Path, webhooktest.Secret)

// to is the family booking alone, with the given receivers. Of its rules only dlq-growth is about letters, unless more names others.
func to(receivers string, more ...string) setup {
	rules := strings.Join(more, ", ")
	if !strings.Contains(rules, "dlq-age") {
		rules = "dlq-age: {enabled: false}, " + rules
	}
	return setup{families: fmt.Sprintf(
		"{booking: {criticality: maximal, owner: booking-team, receiver: [%s], dlqs: [{source: main, topic: booking-dlt}], rules: {%s}}}", receivers, rules)}
}

// RoundTrip hands a request to the stand-in whose path it has.
func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	switch {
	case strings.HasPrefix(r.URL.Path, slacktest.Path):
		return w.slack.RoundTrip(r)
	case r.URL.Path == webhooktest.Path:
		return w.webhook.RoundTrip(r)
	default:
		return w.pagerduty.RoundTrip(r)
	}
}

// end ends some pending letters of the family booking.
func (w *world) end(letters int, state collectors.State) {
	w.store("booking").handled += letters
	for _, p := range w.processes {
		*p.endings.In(state) += uint64(letters)
	}
	w.step()
}

const (
	criticalPost = "🔴 Critical: booking (prod)"
	warningPost  = "🟡 Warning: booking (prod)"
	resolvedPost = "✅ Resolved: booking (prod)"
	movedPost    = "➡️ Moved: booking (prod)"
)

// expectChat holds the titles of the messages since it was last called against want.
func (w *world) expectChat(want ...string) {
	w.t.Helper()
	var titles []string
	messages := w.slack.Messages()
	for _, m := range messages[w.chatRead:] {
		titles = append(titles, m.Title())
	}
	w.chatRead = len(messages)
	equal(w.t, titles, want)
}

func (w *world) lastMessage() string {
	messages := w.slack.Messages()
	return messages[len(messages)-1].Shown()
}

// expectHooks does the same with lines such as "trigger booking/dlq-growth".
func (w *world) expectHooks(want ...string) {
	w.t.Helper()
	var got []string
	events := w.webhook.Messages()
	for _, e := range events[w.hooksRead:] {
		got = append(got, e.Action+" "+strings.TrimPrefix(e.DedupKey, "dlqwatch/prod/"))
	}
	w.hooksRead = len(events)
	equal(w.t, got, want)
}

// journal holds the claims of all replicas. Its clock is not theirs.
type journal struct {
	mu     sync.Mutex
	values map[string][]byte
}

const journalAhead = 3 * second

type linkState int

const (
	linkUp linkState = iota
	linkDown
	linkHangs
)

// journalLink is one process's connection to the journal.
type journalLink struct {
	*journal
	state linkState
}

func (l *journalLink) set(state linkState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = state
}

func (l *journalLink) Update(ctx context.Context, keys []string, change func(time.Time, map[string][]byte)) error {
	l.mu.Lock()
	if l.state == linkHangs {
		l.mu.Unlock()
		<-ctx.Done()
		return ctx.Err()
	}
	defer l.mu.Unlock()
	if l.state == linkDown {
		return errors.New("connection refused")
	}
	values := maps.Clone(l.values)
	maps.DeleteFunc(values, func(key string, _ []byte) bool { return !slices.Contains(keys, key) })
	change(time.Now().Add(journalAhead), values)
	maps.Copy(l.values, values)
	return nil
}
