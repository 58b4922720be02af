package web_test

import (
	"strings"
	"testing"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

const bookingPage = "/?family=booking-transitions"

func TestAnIncidentThatFamiliesShareCountsOnce(t *testing.T) {
	snap := estate()
	for _, f := range snap.Families {
		f.Incidents = []snapshot.Incident{{DedupKey: "dlqwatch/prod-eu/source/main/blind", Rule: "blind", Receiver: "oncall", Delivery: "delivered"}}
	}
	snap.Families[0].Incidents[0].Receiver = "chat"
	says(t, words(t, snap, "/"), "firing 1 open incident ")
}

func TestDeliveryTellsThePageAndTheEventAfterIt(t *testing.T) {
	for want, incident := range map[string]snapshot.Incident{
		"oncall Refused HTTP 400":                        {Delivery: "parked", Next: "trigger", LastError: "HTTP 400"},
		"oncall Delivered Resolve refused HTTP 400":      {Delivery: "parked", Next: "resolve", Delivered: true, LastError: "HTTP 400"},
		"oncall Delivered Retrying the resolve HTTP 500": {Delivery: "resolving", Next: "resolve", Delivered: true, LastError: "HTTP 500"},
		"oncall Delivered Update refused HTTP 400":       {Delivery: "parked", Next: "trigger", Delivered: true, LastError: "HTTP 400"},
		"oncall Queued": {Delivery: "queued", Next: "trigger"},
	} {
		snap := estate()
		incident.Receiver = "oncall"
		snap.Families[0].Incidents = []snapshot.Incident{incident}
		says(t, words(t, snap, bookingPage), want)
	}
}

func TestAConsumerThatDrainsIsFallingThoughItsOldestMessageAges(t *testing.T) {
	snap := estate()
	projector := &snap.Families[0].Consumers[1]
	projector.Course, projector.CatchUp = snapshot.Falling, new(snapshot.Seconds(150))
	says(t, words(t, snap, bookingPage), "booking-projector is 4m 5s behind, falling", "Lag 4m 5s falling", "Consumers", "4m 5s falling 1,200 2m 30s")
	projector.Course, projector.CatchUp = snapshot.Rising, nil
	says(t, words(t, snap, bookingPage), "Lag 4m 5s rising", "Consumers", "4m 5s rising 1,200 not gaining")
}

func TestNumbersAndTimesAreWrittenForPeople(t *testing.T) {
	snap := estate()
	booking := snap.Families[0]
	booking.Signals[1].Level = new(0.00002431)
	booking.Rules[1].Quiet = "silenced until " + time.Date(2099, 1, 31, 7, 0, 0, 0, time.FixedZone("", 3600)).Format(time.RFC3339) + " by ana"
	booking.Findings[0].Mend = "Set `ignore_before: 2099-01-31T06:00:00Z`."
	says(t, words(t, snap, bookingPage), "silenced until Jan 31 2099 06:00:00 UTC by ana", "ignore_before: 2099-01-31T06:00:00Z", "unknown_state_backlog 0.0000243")
	says(t, words(t, snap, "/?family=quote-lifecycle"), "Oldest letter none", "Pending 0 Oldest none")
}

func TestTheOverviewSaysWhatIsNotWatchedOrSilenced(t *testing.T) {
	snap := estate()
	snap.Unwatched = []snapshot.UnwatchedDLQ{{Source: "main", Store: "invoices-dlt"}}
	snap.Unlisted = []snapshot.UnlistedSource{{Source: "orders", Why: "permission denied"}}
	snap.Silences = []snapshot.Silence{
		{Source: "events", From: snap.Time.Add(90 * time.Minute), Until: snap.Time.Add(100 * time.Hour), Why: "upgrade"},
		{ID: "AAAAAAAA", Families: []collectors.Family{"booking-transitions"}, Rules: []rules.Name{"lag-age"}, Until: snap.Time.Add(time.Hour), By: "ana", Why: "rebuild"},
	}
	says(t, words(t, snap, "/"), "2 silences · 1 DLQ is not watched",
		"All of source events from the configuration all in 4d", "begins in 1h", "upgrade", "booking-transitions lag-age", "dlqwatch silence --list",
		"invoices-dlt main", "Unknown for source orders: permission denied")
	for family, want := range map[string][2]bool{"booking-transitions": {false, true}, "quote-lifecycle": {true, false}} {
		page := words(t, snap, "/?family="+family)
		if got := [2]bool{strings.Contains(page, "upgrade"), strings.Contains(page, "booking-transitions lag-age in")}; got != want {
			t.Errorf("%s shows the two silences: %v, want %v", family, got, want)
		}
	}
}

func TestTroubleWithTheJournalOrWithPostsIsNamedAsSuch(t *testing.T) {
	snap := estate()
	snap.Journal = &snapshot.Journal{Up: true}
	snap.Receivers[0].Pages = false
	says(t, words(t, snap, "/"), "Posts to finance are not getting through", "Journal Up")
	snap.Journal = &snapshot.Journal{Error: "connection refused", DecisionsUnknown: true}
	says(t, words(t, snap, "/"), "The journal cannot be reached", "connection refused", "may be counted as pending", "Journal Down")
}
