package web_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
)

var shownField = regexp.MustCompile(`name="shown" value="([^"]+)"`)

// confirmation is the form that settles all of a family, as its operator was shown it.
func (d *deployment) confirmation(family string) string {
	d.t.Helper()
	selection := "family=" + family + "&all=true"
	shown := shownField.FindStringSubmatch(d.as("root", http.MethodGet, "/settle?"+selection).Body.String())
	if shown == nil {
		d.t.Fatal("the selection has no form")
	}
	return selection + "&step=confirm&as=discarded&why=because&shown=" + shown[1]
}

func TestNobodyGoesBeyondTheirRights(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	d.fail("booking", timeout, "BK-1")
	d.fail("refunds", unparseable, "BK-1", "REFUND-2")
	theirLetter := d.letters("refunds", collectors.Pending)[1].LetterID
	theirSilence := strings.TrimPrefix(d.as("root", http.MethodPost, "/silences?family=refunds&for=1h&why=REFUND-migration").Header().Get("Location"), "./silences?set=")
	for _, c := range []struct {
		user, request string
		status        int
	}{
		{"", "GET /letters?key=BK-1", 401},
		{"", "GET /incidents", 401},
		{"", "GET /silences", 401},
		{"", "POST /settle?" + d.confirmation("booking"), 401},
		{"helpdesk", "GET /settle?family=booking&all=true", 403},
		{"helpdesk", "POST /settle?" + d.confirmation("booking"), 403},
		{"helpdesk", "POST /silences?family=booking&for=1h&why=x", 403},
		{"helpdesk", "POST /silences?lift=" + theirSilence, 403},
		{"ana", "GET /letters", 200},
		{"ana", "GET /letters?key=BK-1", 200},
		{"ana", "GET /letters?state=pending", 200},
		{"ana", "GET /incidents", 200},
		{"ana", "GET /silences", 200},
		{"ana", "GET /letters?family=refunds", 403},
		{"ana", "GET /letters?family=booking&family=refunds", 403},
		{"ana", "GET /incidents?family=refunds", 403},
		{"ana", "GET /silences?family=refunds", 403},
		{"ana", "GET /settle?family=refunds&all=true", 403},
		{"ana", "GET /settle?family=booking&letter=" + theirLetter, 200},
		{"ana", "POST /settle?" + d.confirmation("refunds"), 403},
		{"ana", "POST /settle?" + strings.Replace(d.confirmation("refunds"), "refunds", "booking", 1), 200},
		{"ana", "POST /silences?family=refunds&for=1h&why=x", 403},
		{"ana", "POST /silences?for=1h&why=x", 400},

		// A mistake selects nothing, and says so.
		{"ana", "GET /letters?since=soon", 400},
		{"root", "GET /letters?family=gone", 404},
		{"ana", "GET /settle?family=booking&cause=", 400},
		{"ana", "GET /settle?family=booking&all=true&kye=BK-9", 400},
		{"ana", "POST /settle?family=booking&all=true&step=confirm&as=fixed&why=unseen", 400},
		{"ana", "POST /settle?" + strings.Replace(d.confirmation("booking"), "as=discarded", "as=", 1), 400},
		{"ana", "POST /settle?why=" + strings.Repeat("x", access.MaxBodyBytes), 413},
	} {
		method, target, _ := strings.Cut(c.request, " ")
		got := d.as(c.user, method, target)
		page := got.Body.String()
		if got.Code != c.status {
			t.Errorf("%s, %.100s: %d, want %d: %s", c.user, c.request, got.Code, c.status, tags.ReplaceAllString(page, ""))
		}
		if strings.Contains(page, "REFUND-") || strings.Contains(page, unparseable) || (c.status == 200 && strings.Contains(page, "refunds")) || (c.user == "" && strings.Contains(page, "BK-1")) {
			t.Errorf("%s, %.100s shows too much: %s", c.user, c.request, tags.ReplaceAllString(page, ""))
		}
		if h := got.Header(); h.Get("Cache-Control") != "no-store" || h.Get("X-Frame-Options") != "DENY" || (c.status == 401) != (h.Get("WWW-Authenticate") != "") {
			t.Errorf("%s, %.100s has the headers %v", c.user, c.request, h)
		}
	}
	if got := d.as("ana", http.MethodPost, "/silences?lift="+theirSilence); got.Code < 400 {
		t.Errorf("lifting another family's silence answered %d", got.Code)
	}
	says(t, d.as("helpdesk", http.MethodGet, "/silences").Body.String(), "REFUND-migration")
	d.expectKeys("booking", collectors.Pending, "BK-1")
	d.expectKeys("refunds", collectors.Pending, "BK-1 REFUND-2")

	// A reload of the answer decides nothing more.
	confirmation := "/settle?" + d.confirmation("booking")
	first := d.as("ana", http.MethodPost, confirmation).Body.String()
	d.fail("booking", timeout, "BK-3")
	if again := d.as("ana", http.MethodPost, confirmation).Body.String(); again != first || !strings.Contains(first, "Settled 1 letter as discarded") {
		t.Errorf("the answer was\n%s\nand then\n%s", first, again)
	}
	d.expectKeys("booking", collectors.Pending, "BK-3")
}

func TestAnotherSitesFormIsRefused(t *testing.T) {
	d := newDeployment(t)
	d.fail("booking", timeout, "BK-1")
	b := d.logIn("ana")
	for path, fields := range map[string]string{"settle": d.confirmation("booking"), "silences": "family=booking&for=1h&why=because"} {
		var form strings.Builder
		fmt.Fprintf(&form, `<form method="post" action="%s%s"><button>Press here</button>`, d.root, path)
		for field := range strings.SplitSeq(fields, "&") {
			name, value, _ := strings.Cut(field, "=")
			fmt.Fprintf(&form, `<input type="hidden" name="%s" value="%s">`, name, value)
		}
		b.open(d.elsewhere + "/?markup=" + url.QueryEscape(form.String()))
		b.follow("Press here")
		says(t, b.text(), "Not allowed", "another site")
	}
	d.expectKeys("booking", collectors.Pending, "BK-1")
	b.open(d.root + "silences")
	says(t, b.text(), "Nothing is silenced")
}

func TestWithoutAccessAPageNamesTheCommand(t *testing.T) {
	for target, command := range map[string]string{
		"GET /letters?key=BK-7731":                "dlqwatch history --key=KEY",
		"GET /letters?family=booking-transitions": "dlqwatch history booking-transitions --key=KEY",
		"GET /incidents":                          "dlqwatch report --since=7d",
		"POST /settle":                            "dlqwatch settle FAMILY --key=KEY --as=fixed --why=TEXT",
		"GET /silences?family=booking-transitions&rule=dlq-growth": "dlqwatch silence booking-transitions --rule=dlq-growth --for=1h --why=TEXT",
		"GET /silences?source=events&rule=blind":                   "dlqwatch silence --source=events --rule=blind --for=1h --why=TEXT",
		"GET /silences?source=BK-7731":                             "dlqwatch silence FAMILY --for=1h --why=TEXT",
		"GET /silences?family=BK-7731&rule=BK-7731":                "dlqwatch silence FAMILY --for=1h --why=TEXT",
	} {
		method, path, _ := strings.Cut(target, " ")
		got := request(t, showing(estate()), method, path)
		if page := html.UnescapeString(got.Body.String()); got.Code != http.StatusForbidden || !strings.Contains(page, ">"+command+"<") || strings.Contains(page, "BK-7731") {
			t.Errorf("%s answered %d:\n%s", target, got.Code, tags.ReplaceAllString(page, ""))
		}
	}
	says(t, words(t, estate(), bookingPage), "dlqwatch silence booking-transitions", "dlqwatch settle")
}
