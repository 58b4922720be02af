package web_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/api"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pagerdutytest"
)

var namesAna = regexp.MustCompile(`\bana\b`)

func TestSilencingFromAPageOnAPhoneAndLiftingIt(t *testing.T) {
	d := newDeployment(t)
	d.fail("booking", timeout, "BK-1")
	var link string
	for _, l := range d.pagerduty.Await(t, pagerdutytest.Trigger, growthIncident).Links {
		if strings.HasPrefix(l.Href, d.root+"silences?") {
			link = l.Href
		}
	}
	b := d.logIn("ana")
	b.open(link)
	b.fitsEachScreen("silence")

	b.use(phone)
	b.click("4 hours")
	b.click("Why")
	b.leave(func() { b.press("supplier outage " + markup + enter) })
	says(t, b.text(), "Silenced", "booking", "dlq-growth", "ana", "supplier outage "+markup)
	set := decode[[]snapshot.Silence](t, d.as("ana", http.MethodGet, "/api/v1/silences").Body.Bytes())[0]
	if length := set.Until.Sub(set.From).Round(time.Minute); length != 4*time.Hour {
		t.Errorf("it lasts %s", length)
	}
	b.fitsEachScreen("silenced")

	b.open(d.root + "?family=booking")
	b.refresh("Held back dlq-growth")
	says(t, b.text(), "Its incident is still open. No further page: silenced until", "Silences", "dlq-growth")
	b.fitsEachScreen("family-silenced")
	for _, public := range []string{"/", "/?family=booking", "/api/v1/status", "/metrics"} {
		if page := d.as("", http.MethodGet, public).Body.String(); strings.Contains(page, "supplier outage") || namesAna.MatchString(page) {
			t.Errorf("%s needs no login, and shows who set the silence or why", public)
		}
	}
	b.follow("Log in to see")
	b.follow("Lift")
	says(t, b.text(), "Lifted", "Nothing is silenced")
	b.open(d.root + "?family=booking")
	b.await(`!document.body.innerText.includes("Held back")`)
}

func TestTheLinkOfASourcesPageSilencesTheSource(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	const link = "/silences?source=main&rule=blind"
	says(t, d.as("root", http.MethodGet, link).Body.String(), "Silence every family of source main", "<option selected>blind")
	// Someone with fewer rights is offered their own families.
	says(t, d.as("ana", http.MethodGet, link).Body.String(), "<option>booking</option></select>", `name="rule" value="blind"`)
	says(t, d.as("helpdesk", http.MethodGet, link).Body.String(), "Only an operator can set a silence")
	if got := d.as("root", http.MethodGet, "/silences?family=booking&rule=gone"); got.Code != http.StatusNotFound {
		t.Errorf("a rule that is gone gives %d", got.Code)
	}

	for range 2 { // as after a double tap
		if got := d.as("root", http.MethodPost, link+"&for=1h&why=upgrade&id=the-same-form"); got.Code != http.StatusSeeOther {
			t.Fatalf("it answered %d: %s", got.Code, got.Body)
		}
	}
	// The browser's Back button brings the same form, whose id is now taken.
	again := d.as("root", http.MethodPost, "/silences?source=main&for=1h&why=upgrade&id=the-same-form")
	if again.Code != http.StatusConflict || strings.Contains(again.Body.String(), `name="id" value="the-same-form"`) {
		t.Errorf("another silence from the same form gives %d, or a form that would be refused again", again.Code)
	}
	for _, page := range []string{"/", "/?family=refunds"} {
		if n := strings.Count(d.as("", http.MethodGet, page).Body.String(), "All of source main"); n != 1 {
			t.Errorf("%s lists the silence %d times", page, n)
		}
	}
}

func TestASharedSilenceNamesOnlyTheLoginsFamilies(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	both := api.SilenceRequest{Families: []collectors.Family{"booking", "refunds"}, For: model.Duration(time.Hour), Why: "upgrade"}
	_, err := d.service.Silence(t.Context(), access.Login{Name: "root", Rights: access.Rights{Role: access.Operator}}, both)
	servers.Check(t, err)
	page := d.as("ana", http.MethodGet, "/silences").Body.String()
	if !strings.Contains(page, "booking, (others)") || strings.Contains(page, "refunds") || strings.Contains(page, `name="lift"`) {
		t.Errorf("it shows %s", tags.ReplaceAllString(page, ""))
	}
	says(t, d.as("root", http.MethodGet, "/silences").Body.String(), "booking, refunds", `name="lift"`)
}
