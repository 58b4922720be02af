package simulation_test

import (
	"fmt"
	"strconv"
	"strings"
)

// seconds is a length of time, or a time since the start of a run.
type seconds int

const never seconds = 1 << 30

// The estate's settings are short, so that a run holds many lives of an incident.
const (
	// pollInterval is no whole number of seconds, so that a poll and the engine's tick do not fall on one instant.
	pollInterval          = "5003ms"
	pollTimeout   seconds = 2
	keepFiringFor seconds = 15
	window        seconds = 40
	repeatAfter   seconds = 45
	reopenAfter   seconds = 150
	blindAfter    seconds = 20
	oldLetter     seconds = 90
	stormRules            = 130
)

// server is one of the two servers: the broker has a log, a consumer and traffic, and the database a table and queries.
type server int

const (
	broker server = iota
	database
	servers
)

// journalServer is no source, but can be cut off as one can.
const journalServer = servers

func (s server) String() string { return [...]string{"broker", "database", "@journal"}[s] }

// family is what a family is for, whatever it is called at the time.
type family string

const (
	booking  family = "booking"
	payments family = "payments"
	stock    family = "stock"
	storm    family = "storm"
)

var families = []family{booking, payments, stock, storm}

var serversOf = map[family][]server{booking: {broker}, payments: {broker, database}, stock: {database}, storm: {database}}

// topic is what a family claims a letter by. Payouts are rows of the table, and the rest share the log.
type topic string

const (
	bookings topic = "bookings"
	charges  topic = "charges"
	refunds  topic = "refunds"
	payouts  topic = "payouts"
)

var topics = []topic{bookings, charges, refunds, payouts}

func (t topic) server() server {
	if t == payouts {
		return database
	}
	return broker
}

// signal is a fact of the world that a rule tests.
type signal string

// These happen at one moment.
const (
	arrival    signal = "arrival"
	loss       signal = "loss"
	duplicates signal = "duplicates"
	rise       signal = "rise"
)

// These hold for a time.
const (
	lagging   signal = "lagging"
	lowStock  signal = "low stock"
	storming  signal = "storming"
	overdue   signal = "overdue"
	blindness signal = "blindness"
)

func (s signal) isEvent() bool { return s == arrival || s == loss || s == duplicates || s == rise }

// rule is one rule, as the product is told it and as the judge understands it.
type rule struct {
	family   family
	name     string
	signal   signal
	severity string
	// holdsFor is how long a condition must hold before the rule fires.
	holdsFor seconds
	// inhibitedBy is a rule whose incident stands for this one's.
	inhibitedBy string
	test        string
}

const (
	growthRule = "dlq-growth"
	blindRule  = "blind"
)

var within = fmt.Sprintf("within: %ds", window)

// ruleTable has every form of rule. The storm's stands for stormRules copies of itself.
var ruleTable = []rule{
	{family: booking, name: growthRule, signal: arrival, severity: "critical", test: within},
	{family: booking, name: "dlq-expired", signal: loss, severity: "error", test: within},
	{family: booking, name: "backlog", signal: lagging, severity: "error", holdsFor: 20, test: "signal: lag_messages, above: 100, for: 20s"},
	{family: booking, name: "repeats", signal: duplicates, severity: "critical", test: "signal: duplicate_events, above: 2, times_baseline: 3, " + within},
	{family: payments, name: growthRule, signal: arrival, severity: "error", test: within},
	{family: payments, name: "dlq-expired", signal: loss, severity: "warning", test: within},
	{family: payments, name: "dlq-age", signal: overdue, severity: "warning", inhibitedBy: growthRule, test: fmt.Sprintf("above: %ds", oldLetter)},
	{family: stock, name: "low", signal: lowStock, severity: "critical", holdsFor: 10, test: "signal: on_hand, below: 5, for: 10s"},
	{family: stock, name: "returns", signal: rise, severity: "warning", test: "signal: returned, rises_by: 10, " + within},
	{family: storm, name: "flood", signal: storming, severity: "error", test: "signal: flood, above: 0"},
}

// unusedRules are the rules of the policy that the judge does not know.
var unusedRules = []string{
	"dlq-age", "dlq-expiring", "dlq-filling", "retry-exhausted", "lag-age", "consumer-stalled", "version-mismatch", "replay-untraced", "replay-failed",
}

// setup is one version of the configuration. An edit never brings back an earlier name or routing key.
type setup struct {
	hasStorm, hasJournal, hasDoneWhen bool
	// These count how often each thing has been changed.
	bookingNames, paymentsNames, dlqNames, routingKeys, journals int
	sourceNames                                                  [servers]int
	// refundsMoved means that payments claims the refunds, and not booking.
	refundsMoved bool
	// tightLimits leaves room for the records of only two letters.
	tightLimits bool
}

func (s setup) familyName(f family) string {
	switch f {
	case booking:
		return numbered(string(f), s.bookingNames)
	case payments:
		return numbered(string(f), s.paymentsNames)
	default:
		return numbered(string(f), 0)
	}
}

func (s setup) sourceName(of server) string {
	if of == journalServer {
		return of.String()
	}
	return numbered(of.String(), s.sourceNames[of])
}

func (s setup) routingKey() string       { return fmt.Sprintf("%032d", s.routingKeys) }
func numbered(name string, n int) string { return name + "." + strconv.Itoa(n) }

func (s setup) owner(t topic) family {
	if t == bookings || (t == refunds && !s.refundsMoved) {
		return booking
	}
	return payments
}

func (s setup) yaml() string {
	var text strings.Builder
	line := func(format string, values ...any) { fmt.Fprintf(&text, format+"\n", values...) }
	line("poll_interval: %s", pollInterval)
	if s.tightLimits {
		line("limits: {pending_letters: 2, page_letters: 1}")
	}
	line("receivers: {oncall: {pagerduty: {routing_key: %q, min_severity: warning, url: 'http://pagerduty.invalid'}}}", s.routingKey())
	if s.hasJournal {
		line("journal: {postgres: {dsn: 'postgres://journal.invalid/journal%d?sslmode=disable'}}", s.journals)
	}
	line("defaults: {receiver: oncall}")
	line("sources:")
	for each := range servers {
		line("  %s: {memory: {server: %s}, timeout: %ds}", s.sourceName(each), each, pollTimeout)
	}
	line("families:")
	for _, f := range families {
		if f != storm || s.hasStorm {
			line("  %s: {%s, rules: {%s}}", s.familyName(f), s.entries(f), rulesOf(f))
		}
	}
	return text.String()
}

func (s setup) entries(f family) string {
	var claimed []string
	for _, t := range topics {
		if s.owner(t) == f {
			claimed = append(claimed, string(t))
		}
	}
	bus, db := s.sourceName(broker), s.sourceName(database)
	log := fmt.Sprintf("{source: %s, store: dlt, name: %s, resolved_by: redrive, match: {from: 'header:topic', pattern: '%s'}}",
		bus, numbered("dlt", s.dlqNames), strings.Join(claimed, "|"))
	const envelope = "envelope: {key: 'header:key', id: 'header:key'}"
	switch f {
	case booking:
		return fmt.Sprintf("%s, dlqs: [%s], streams: [{source: %s, store: events, consumers: [projector]}]", envelope, log, bus)
	case payments:
		entries := fmt.Sprintf("%s, dlqs: [%s, {source: %s, store: failed}]", envelope, log, db)
		if s.hasDoneWhen {
			entries += fmt.Sprintf(", done_when: {source: %s, query: '$1 $2'}", db)
		}
		return entries
	case stock:
		return fmt.Sprintf("signals: {on_hand: {source: %s, query: on_hand}, returned: {source: %[1]s, query: returned}}", db)
	default:
		return fmt.Sprintf("signals: {flood: {source: %s, query: flood}}", db)
	}
}

func rulesOf(f family) string {
	timing := fmt.Sprintf("keep_firing_for: %ds, repeat_after: %ds, reopen_after: %ds", keepFiringFor, repeatAfter, reopenAfter)
	all := []string{fmt.Sprintf("%s: {above: %ds, %s}", blindRule, blindAfter, timing)}
	used := map[string]bool{}
	for _, r := range ruleTable {
		if r.family != f {
			continue
		}
		for _, name := range r.names() {
			all, used[name] = append(all, fmt.Sprintf("%s: {%s, severity: %s, %s}", name, r.test, r.severity, timing)), true
		}
	}
	for _, name := range append([]string{growthRule, "dlq-expired"}, unusedRules...) {
		if !used[name] {
			all = append(all, name+": {enabled: false}")
		}
	}
	return strings.Join(all, ", ")
}

func (r rule) names() []string {
	if r.family != storm {
		return []string{r.name}
	}
	names := make([]string, stormRules)
	for i := range names {
		names[i] = numbered(r.name, i)
	}
	return names
}
