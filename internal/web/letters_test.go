package web_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"dlqwatch/collectors"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pagerdutytest"
)

const growthIncident = "dlqwatch/prod-eu/booking/dlq-growth"

func TestAKeysStoryFromTheKeyboard(t *testing.T) {
	d := newDeployment(t)
	d.fail("booking", timeout, "BK-7731", "BK-7732")
	d.fail("refunds", unparseable, "BK-7731")
	b := d.logIn("helpdesk")

	b.follow("Letters")
	says(t, b.text(), "Pending now", "booking 2", "refunds 1", "logged in as helpdesk, viewer")
	b.expect(`document.scripts.length === 0`)
	b.await(`document.activeElement.name === "key"`)
	b.leave(func() { b.press(" BK-7731" + enter) })
	says(t, b.text(), "2 letters",
		"BK-7731 Pending booking · booking.confirmed", "Failed in booking-projector", "com.example."+timeout, "Supplier.confirm", "offset 0", "Still pending",
		"BK-7731 Pending refunds", unparseable)
	if text := b.text(); strings.Contains(text, "BK-7732") || strings.Contains(text, "Settle") {
		t.Errorf("a viewer's search shows another key, or a way to settle:\n%s", text)
	}
	b.fitsEachScreen("story")

	b.follow("Open the trace")
	b.expect(`location.pathname === "/trace/` + traceID + `"`)
	d.mu.Lock()
	defer d.mu.Unlock()
	if all := strings.Join(d.referers, " "); strings.Contains(all, "BK-") || !strings.Contains(all, "dlqwatch.test") {
		t.Errorf("the referers were %s", all)
	}
}

func TestAStoryHasItsReplayAndItsCautions(t *testing.T) {
	d := newDeployment(t)
	d.fail("booking", timeout, "BK-1", "BK-2")
	replay := &kgo.Record{Topic: "booking.events", Value: []byte(`{"booking_id": "BK-1", "id": "event-0"}`), Headers: []kgo.RecordHeader{
		{Key: "replay", Value: []byte("true")}, {Key: "replay-by", Value: []byte("redrive-script")}, {Key: "replay-why", Value: []byte(markup)},
	}}
	later := &kgo.Record{Topic: "booking.events", Value: []byte(`{"booking_id": "BK-2", "id": "event-9"}`)}
	servers.Check(t, d.kafka.ProduceSync(t.Context(), replay, later).FirstErr())
	d.consumeTo(2)
	const page = "letters?key=BK-1&key=BK-2"
	servers.Until(t, "one letter has recovered, and the other is superseded", func() bool {
		answer := d.as("ana", http.MethodGet, "/"+page).Body.String()
		return strings.Contains(answer, "Replayed by") && strings.Contains(answer, "superseded")
	})

	b := d.logIn("ana")
	b.open(d.root + page)
	says(t, b.text(), "BK-1 Recovered", "Failed in", "Replayed by redrive-script", markup, "main/booking.events", "Passed by booking-projector", "Recovered",
		"BK-2 Pending superseded", "Caution: superseded", "a later event for its key", "Still pending", "Settle this letter")
	b.fitsEachScreen("replayed")
}

func TestASearchSaysThatAFamilyIsNotFullyRead(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	warns := func(user, target string) bool {
		return strings.Contains(d.as(user, http.MethodGet, target).Body.String(), "Letters may be missing")
	}
	servers.Until(t, "all is read", func() bool { return !warns("root", "/letters") })
	_, err := kadm.NewClient(d.kafka).DeleteTopic(t.Context(), "refunds-dlt")
	servers.Check(t, err)
	servers.Until(t, "the search warns", func() bool { return warns("root", "/letters?key=BK-1") })
	if warns("root", "/letters?family=booking") || warns("ana", "/letters?key=BK-1") {
		t.Error("a search of other families warns too")
	}
}

func TestAnUnusualKeyIsQuotedAsItIsAndLeadsToItsLetters(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	keys := []string{"BK-1", "BK-two\nlines", "BK-" + strings.Repeat("L", 600)}
	d.fail("booking", timeout, keys...)
	links := regexp.MustCompile(`letters\?key=[^"]+`).FindAllString(d.as("ana", http.MethodGet, "/letters?family=booking").Body.String(), -1)
	if len(links) != len(keys) || links[0] != "letters?key=BK-1" {
		t.Fatalf("the links are %q", links)
	}
	for _, link := range links {
		says(t, d.as("ana", http.MethodGet, "/"+html.UnescapeString(link)).Body.String(), "<h2>1 letter")
	}
	const absent = "`BK` 2027-01-31T06:00:00Z"
	page := d.as("ana", http.MethodGet, "/settle?family=booking&key="+url.QueryEscape(absent)).Body.String()
	says(t, html.UnescapeString(page), `of the keys: "`+absent+`"`)
}

func TestSettlingACauseAndUndoingIt(t *testing.T) {
	d := newDeployment(t)
	d.fail("booking", timeout, "BK-1", "BK-2", "BK-3")
	d.fail("booking", unparseable, "BK-4")
	d.pagerduty.Await(t, pagerdutytest.Trigger, growthIncident)
	b := d.logIn("ana")

	b.follow("booking")
	b.fitsEachScreen("family-with-access")
	b.follow("List or settle the letters")
	says(t, b.text(), "By cause", timeout, "3 booking-projector", unparseable, "1 booking-projector", "4 letters", "BK-1", "BK-4")
	b.fitsEachScreen("letters")
	b.follow("Settle this cause")
	says(t, b.text(), "Settle 3 letters?", "By cause", timeout)
	b.fitsEachScreen("settle")

	d.fail("booking", timeout, "BK-5") // while she reads
	b.click("Compensated")
	b.leave(func() { b.press(tab + "refunded " + markup + enter) })
	says(t, b.text(), "Settled 3 letters as compensated", "this process only", "by ana", "refunded "+markup)
	d.expectKeys("booking", collectors.Compensated, "BK-1 BK-2 BK-3")
	d.expectKeys("booking", collectors.Pending, "BK-4 BK-5")
	b.fitsEachScreen("settled")

	b.follow("Undo")
	says(t, b.text(), "Make 3 letters pending again?", "By cause", timeout)
	b.click("Why")
	b.leave(func() { b.press("too soon" + enter) })
	says(t, b.text(), "Made 3 letters pending again")
	d.expectKeys("booking", collectors.Pending, "BK-1 BK-2 BK-3 BK-4 BK-5")

	b.follow("See what is pending")
	b.follow("Settle all that match")
	b.click("Discarded")
	b.leave(func() { b.press(tab + "test data" + enter) })
	d.pagerduty.Await(t, pagerdutytest.Resolve, growthIncident)
	b.open(d.root + "letters?key=BK-4")
	says(t, b.text(), "BK-4 Discarded", "Failed in", "Discarded by ana", "test data", "Undo")
	b.fitsEachScreen("ended")

	servers.Until(t, "the incident is on record as resolved", func() bool {
		b.open(d.root + "incidents")
		return strings.Contains(b.text(), growthIncident+" Resolved")
	})
	b.fitsEachScreen("incidents")
	b.follow("Its letters")
	says(t, b.text(), "5 letters")
	if complaints := b.complaints(); len(complaints) > 0 {
		t.Errorf("Chromium complained: %v", complaints)
	}
}

func TestTickingLettersOnALaterPage(t *testing.T) {
	d := newDeployment(t)
	var keys []string
	for i := range 52 {
		keys = append(keys, fmt.Sprintf("BK-%02d", i))
	}
	hostile := markup + strings.Repeat("W", 80)
	d.fail("booking", timeout, append(keys, hostile)...)
	b := d.logIn("ana")
	b.use(phone)

	b.open(d.root + "letters?family=booking")
	says(t, b.text(), "53 letters", "BK-00", "BK-49")
	b.follow("Next page")
	says(t, b.text(), "53 letters oldest first BK-50", "BK-51", markup, "First page")
	b.run(unfoldAll)
	b.hasNoFlaws("a long key")
	b.run(`document.querySelector("[type=checkbox]").focus()`)
	b.press(" ")
	b.follow("Settle the ticked")
	says(t, b.text(), "Settle 1 letter?")
	b.click("Fixed")
	b.leave(func() { b.press(tab + "  " + enter) })
	says(t, b.text(), "Say why", "Settle 1 letter?")
	b.click("Why") // the ending is still chosen
	b.leave(func() { b.press("by hand" + enter) })
	d.expectKeys("booking", collectors.Fixed, "BK-50")

	b.open(d.root + "letters?family=booking&state=fixed")
	b.follow("Undo the ticked")
	says(t, b.text(), "No letter was ticked")
}
