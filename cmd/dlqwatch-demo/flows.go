package main

import "time"

const (
	day = 24 * time.Hour
	// promptly is the rest of a consumer that keeps up.
	promptly = 250 * time.Millisecond
)

// A flow is one family's traffic: business objects that each go through the same steps.
type flow struct {
	family, stream string
	producer       string
	keyPrefix      string
	steps          []string // event types, without their version
	version        int
	every          time.Duration // between two objects
	resendEvery    int64         // one object in so many has its last event sent twice; 0 for none
	dlqRetention   time.Duration
	consumers      []consumer // the first is the one that can fail
}

type consumer struct {
	name string
	rest time.Duration // after it has caught up
	// retriesForever is a fault for the audit to find.
	retriesForever bool
}

func (f *flow) dlq() string { return f.stream + "_DLQ" }

var (
	bookings = &flow{
		family: "booking-transitions", stream: "BOOKINGS", producer: "booking-api", keyPrefix: "BK",
		steps: []string{"booking.requested", "booking.held", "booking.confirmed"}, version: 2,
		every: time.Second, dlqRetention: 30 * day,
		consumers: []consumer{{name: "booking-projector", rest: promptly}, {name: "booking-notifier", rest: 4 * time.Second}},
	}
	settlements = &flow{
		family: "settlement-reconciliation", stream: "SETTLEMENTS", producer: "clearing", keyPrefix: "ST",
		steps: []string{"settlement.calculated", "settlement.posted"}, version: 3,
		every: 2 * time.Second, dlqRetention: 400 * day,
		consumers: []consumer{{name: "ledger-poster", rest: promptly}},
	}
	quotes = &flow{
		family: "quote-lifecycle", stream: "QUOTES", producer: "pricing", keyPrefix: "QT",
		steps: []string{"quote.issued", "quote.invalidated"}, version: 2,
		every: 500 * time.Millisecond, dlqRetention: 30 * day,
		consumers: []consumer{{name: "quote-guard", rest: promptly}},
	}
	offers = &flow{
		family: "offer-publication", stream: "OFFERS", producer: "offer-builder", keyPrefix: "OF",
		steps: []string{"offer.published", "offer.repriced"}, version: 1,
		every: 400 * time.Millisecond, dlqRetention: 30 * day,
		consumers: []consumer{{name: "search-indexer", rest: 4 * time.Minute, retriesForever: true}},
	}
	catalog = &flow{
		family: "canonical-change", stream: "CATALOG", producer: "supplier-import", keyPrefix: "HT",
		steps: []string{"catalog.changed"}, version: 5,
		every: 500 * time.Millisecond, resendEvery: 10, dlqRetention: 30 * day,
		consumers: []consumer{{name: "offer-builder", rest: promptly}},
	}
	cases = &flow{
		family: "post-booking-case", stream: "CASES", producer: "support-desk", keyPrefix: "CS",
		steps: []string{"case.opened", "case.routed"}, version: 1,
		every: 3 * time.Second, dlqRetention: 90 * day,
		consumers: []consumer{{name: "case-router", rest: 100 * time.Second}},
	}
	usage = &flow{
		family: "usage-governance", stream: "USAGE", producer: "api-gateway", keyPrefix: "RQ",
		steps: []string{"usage.metered"}, version: 1,
		every: 500 * time.Millisecond, dlqRetention: 2 * day, // less than its class asks, for the audit to find
		consumers: []consumer{{name: "quota-enforcer", rest: promptly}},
	}

	flows = []*flow{bookings, settlements, quotes, offers, catalog, cases, usage}
)
