package webhook

import (
	"encoding/base64"
	"net/http"
	"testing"

	"dlqwatch/alerts/notify"
	"dlqwatch/internal/testing/servers/hooktest"
	"dlqwatch/internal/testing/servers/webhooktest"
	"dlqwatch/rules"
)

func post(t *testing.T, service *webhooktest.Service, secret string) notify.Outcome {
	t.Helper()
	return send(t.Context(), &http.Client{Transport: service}, []notify.Event{{
		Route:    notify.Route{Key: "http://127.0.0.1" + webhooktest.Path, SigningKey: notify.Secret(secret)},
		DedupKey: "dlqwatch/default/booking/dlq-growth",
		Page: &notify.Page{
			Summary: "booking: trouble", Severity: rules.Warning, Rule: "dlq-growth",
			Details: notify.Details{WhatHappened: "trouble", Family: "booking", Owner: "booking-team"},
		},
	}})
}

func TestTheBodyHasEveryField(t *testing.T) {
	service := webhooktest.NewService("")
	post(t, service, "")
	const want = `{"action":"trigger","dedup_key":"dlqwatch/default/booking/dlq-growth","family":"booking","rule":"dlq-growth",` +
		`"severity":"warning","owner":"booking-team","summary":"booking: trouble",` +
		`"details":{"what_happened":"trouble","family":"booking","owner":"booking-team"},"links":[]}`
	request := service.Requests()[0]
	if string(request.Body) != want || request.Content.ID == "" || request.Header.Get("Webhook-Signature") != "" {
		t.Errorf("got %s with %v, want an id, no signature and %s", request.Body, request.Header, want)
	}
}

func TestTheSpecificationsLibraryVerifiesTheSignature(t *testing.T) {
	const raw = "not base64!"
	for _, c := range []struct {
		ours, theirs string
		verifies     bool
	}{
		{webhooktest.Secret, webhooktest.Secret, true},
		{webhooktest.Secret[len(secretPrefix):], webhooktest.Secret, true},
		{raw, base64.StdEncoding.EncodeToString([]byte(raw)), true},
		{raw, webhooktest.Secret, false},
		{"", webhooktest.Secret, false},
	} {
		if outcome := post(t, webhooktest.NewService(c.theirs), c.ours); (outcome.Result == notify.Accepted) != c.verifies {
			t.Errorf("%+v: got %+v", c, outcome)
		}
	}
}

// The values are the example with which the Standard Webhooks project tests its libraries.
func TestTheSpecificationsExampleIsSignedAlike(t *testing.T) {
	const want = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
	key, err := signingKey("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
	if got := signature(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`)); err != nil || got != want {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
}

func TestAnswersAreClassifiedAndNeverQuoted(t *testing.T) {
	for status, want := range map[int]notify.Outcome{
		204: {Result: notify.Accepted},
		401: {Result: notify.Failed, Reason: "HTTP 401 Unauthorized"},
		410: {Result: notify.Refused, Reason: "HTTP 410 Gone"},
		429: {Result: notify.Throttled, Reason: "HTTP 429 Too Many Requests"},
	} {
		service := webhooktest.NewService("")
		service.Fail(hooktest.Fault{Status: status, Body: webhooktest.Token})
		if got := post(t, service, ""); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
