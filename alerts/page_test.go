package alerts_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dlqwatch/alerts"
	"dlqwatch/collectors"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/testing/norace"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/rules"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name string, got []byte) {
	t.Helper()
	var indented bytes.Buffer
	servers.Check(t, json.Indent(&indented, append(bytes.TrimSpace(got), '\n'), "", "  "))
	path := filepath.Join("testdata", name)
	if *update {
		servers.Check(t, os.WriteFile(path, indented.Bytes(), 0o600))
	}
	want, err := os.ReadFile(path)
	servers.Check(t, err)
	equal(t, indented.String(), string(want))
}

// knowAll adds to a page's facts all that the exporter can know.
func knowAll(f *alerts.Facts) {
	f.Owner, f.Criticality = "booking-team", "maximal"
	f.RunbookURL = "https://wiki.example.com/booking"
	f.DashboardURL = "https://grafana.example.com/d/dlqwatch-family?var-family=booking"
	f.StatusURL = "https://dlqwatch.example.com/?family=booking"
	f.AffectedKeys = new(len(f.Letters))
	if len(f.Letters) > 0 {
		f.OldestAge = new(time.Since(f.Letters[0].FailedAt))
	}
	f.Consumers = []snapshot.Consumer{
		{Source: "main", Stream: "booking.events", Name: "mailer", LagMessages: new(int64(0))},
		{Source: "main", Stream: "booking.events", Name: "abandoned", LagMessages: new(int64(9000)), Lag: new(snapshot.Seconds(9e5)), Dormant: true},
		{
			Source: "main", Stream: "booking.events", Name: "projector", LagMessages: new(int64(1200)),
			Lag: new(snapshot.Seconds(245)), Stalled: new(snapshot.Seconds(180)), Members: new(0),
		},
	}
}

func (w *world) writeTwoBookings() {
	first := w.write("booking", "BK-1001")
	first.Type, first.Origin, first.FailedAt = "booking.confirmed", "booking.events", time.Now().Add(-95*second)
	second := w.write("booking", "BK-1002")
	second.Type, second.Origin, second.Reason = "booking.cancelled", "booking.events", "DeserializationException"
}

func TestTheFirstTriggerIsComplete(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.adorn = func(f *alerts.Facts) {
			knowAll(f)
			knowCauses(f)
		}
		w.wait(3 * hour)
		w.writeTwoBookings()
		w.step()
		golden(t, "trigger.json", w.lastTrigger().Body)
	})
}

func TestASummarySaysWhatHappenedAndWhereToStart(t *testing.T) {
	for _, c := range []struct {
		signal rules.Signal
		value  float64
		test   string
		want   string
	}{
		{rules.DLQOldestAge, 4500, "above: 1h", "a dead letter has waited 1h15m, limit 1h (SupplierTimeout)"},
		{rules.DLQExpiresIn, 7200, "below: 36h", "a pending dead letter will be lost to expiry in 2h, limit 1d12h (SupplierTimeout)"},
		{rules.DLQFillRatio, 0.912, "above: 0.8", "a DLQ is 91% full, limit 80% (SupplierTimeout)"},
		{rules.LagSeconds, 245, "above: 2m", "a message has waited 4m5s for its consumer, limit 2m (projector on booking.events)"},
		{rules.StalledSeconds, 180, "above: 30", "a consumer has made no progress for 3m, limit 30s (projector on booking.events)"},
		{rules.LagMessages, 1200, "rises_by: 1000, within: 5m", "the number of messages that wait for a consumer rose by 1200 in the last 5m (projector on booking.events)"},
		{rules.VersionMismatch, 4, "above: 0, within: 15m", "4 messages of an unsupported version in the last 15m (projector does not support version 3: 4 published)"},
		{rules.DuplicateOperations, 1, "above: 0, within: 15m", "1 operation repeated under a new event id in the last 15m"},
		{rules.ReplayFailed, 1, "above: 0, within: 15m", "1 replayed message failed again in the last 15m"},
		{"drift", 0.25, "above: 0.1", "drift is 0.25, limit 0.1"},
	} {
		t.Run(string(c.signal), func(t *testing.T) {
			own := fmt.Sprintf(`signals: {drift: {dead_letters: {from: key, pattern: x}}}, rules: {own: {signal: %s, %s}}`, c.signal, c.test)
			timeline(t, setup{booking: own}, func(w *world) {
				w.adorn = func(f *alerts.Facts) {
					knowAll(f)
					f.Mismatches = []collectors.Mismatch{{Consumer: "projector", Version: "3", Messages: 4}}
				}
				w.letter("booking")
				if kind, _ := (rules.Kinds{}).Of(c.signal); kind == rules.Count {
					w.store("booking").events[c.signal] = c.value
				} else {
					if c.signal != rules.DLQExpiresIn {
						w.level(c.signal, 0)
					}
					w.store("booking").levels[c.signal] = c.value
				}
				w.step()
				equal(t, w.requests("booking/own")[0].Payload.Summary, "[prod] booking: "+c.want)
			})
		})
	}
}

func TestASummaryNamesTheNewLettersAndNotTheBacklog(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.letter("booking")
		w.wait(20 * minute)
		w.write("booking", "BK-2").Reason = "LedgerLocked"
		w.step()
		equal(t, w.lastTrigger().Payload.Summary, "[prod] booking: 1 new dead letter in the last 15m, 2 pending (LedgerLocked): BK-2")
	})
}

func TestAPageSaysWhatCouldNotBeRead(t *testing.T) {
	timeline(t, setup{name: "default"}, func(w *world) {
		w.adorn = func(f *alerts.Facts) {
			f.Partial = true
			f.Problems = []snapshot.Problem{{Source: "main", Resource: "dlq/booking-dlt", Kind: collectors.Unreadable, Detail: "not authorized"}}
			f.Replays = []snapshot.Replay{{Via: snapshot.ViaMarker, Resource: "stream/booking.events", Messages: 3, Last: time.Now(), Actor: "redrive"}}
		}
		w.store("booking").missing = true
		w.wait(3 * minute)
		page := w.lastTrigger().Payload
		equal(t, page.Summary, "booking: dlqwatch has been unable to read part of it for 2m1s, limit 2m (dlq/booking-dlt is unreadable)")
		contains(t, fmt.Sprint(page.CustomDetails["problems"]), "dlq/booking-dlt on main is unreadable: not authorized")
		contains(t, fmt.Sprint(page.CustomDetails["incomplete"]), "may be more")
		contains(t, fmt.Sprint(page.CustomDetails["replays"]), "3 by marker on stream/booking.events, last at 2000-01-01T00:02:01Z, actor redrive")
	})
}

func TestAPageSaysWhenNothingCanResolveIt(t *testing.T) {
	for unresolvable, want := range map[bool]string{false: "By itself, once no dead letter", true: "`dlqwatch settle booking --key=KEY"} {
		timeline(t, setup{}, func(w *world) {
			w.adorn = func(f *alerts.Facts) { f.LacksResolver = unresolvable }
			w.write("booking", "BK-1")
			w.wait(minute)
			contains(t, fmt.Sprint(w.lastTrigger().Payload.CustomDetails["resolves"]), want)
		})
	}
}

func TestASourcesPageNamesTheCause(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.adorn = func(f *alerts.Facts) {
			f.Owner, f.SourceErrors = "a-team", map[collectors.SourceName]string{"main": "connection refused"}
		}
		w.setDown("main", true)
		w.wait(3 * minute)
		page := w.lastTrigger().Payload
		equal(t, fmt.Sprint(page.CustomDetails["problems"], page.Group), "[connection refused]a-team")
	})
}

func TestTenThousandHostileLettersMakeOneTriggerWithinEveryLimit(t *testing.T) {
	norace.Defer(t)
	long := func(letter string) string { return strings.Repeat(letter, 64) }
	family := long("f")
	s := setup{name: long("n"), families: fmt.Sprintf(`{%s: {dlqs: [{source: main, topic: a}],
      rules: {dlq-growth: {enabled: false}, %s: {signal: dlq_arrivals, above: 0, within: 1d}}}}`, family, long("r"))}
	timeline(t, s, func(w *world) {
		w.adorn = func(f *alerts.Facts) {
			f.Owner, f.RunbookURL = strings.Repeat("所", 9000), "https://example.com/"+strings.Repeat("x", 600_000)
		}
		for i := range 10_000 {
			letter := w.write(collectors.Family(family), fmt.Sprint(i, "\xff\n\x1b", strings.Repeat("<予", 200)))
			letter.Reason, letter.Type = strings.Repeat("約", 1100), strings.Repeat("<", 2000)
			if i%2 == 0 {
				letter.Reason = strings.Repeat("<", 1100)
			}
		}
		w.step()
		equal(t, len(w.pagerduty.Requests()), 1)
		trigger := w.lastTrigger()
		contains(t, trigger.Payload.Summary, "10000 new dead letters")
		equal(t, strings.ContainsAny(fmt.Sprint(trigger.Payload), "\n\x1b"), false)
		w.wait(2 * hour)
		w.letter(collectors.Family(family))
		equal(t, len(w.pagerduty.OpenKeys()), 2) // with the longest dedup key there is
	})
}

func TestASummaryOfMultiByteTextIsCutBetweenCharacters(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.write("booking", "BK-1").Reason = strings.Repeat("約", 1100)
		w.step()
		equal(t, strings.HasSuffix(w.lastTrigger().Payload.Summary, "約"), true)
	})
}

func TestPageKeysKeepsBusinessKeysFromPagerDutyAndTheDisk(t *testing.T) {
	// printf BK-1001 | sha256sum | cut -c1-16
	for mode, want := range map[string]string{"hash": "[sha256:99e41930cab1e75b]", "none": "<nil>"} {
		t.Run(mode, func(t *testing.T) {
			timeline(t, setup{receiver: "page_keys: " + mode}, func(w *world) {
				w.pagerduty.Fail(pagerdutytest.Fault{Status: outages["500"].Status, Times: 1})
				letter := w.write("booking", "BK-1001")
				letter.Origin, letter.Position = "booking.confirmed.BK-1001", "id BK-1001"
				w.step()
				stored := string(w.disk.pager[growth+"/oncall"])
				w.wait(second)
				trigger := w.lastTrigger()
				equal(t, fmt.Sprint(trigger.Payload.CustomDetails["business_keys"]), want)
				contains(t, stored, "booking.confirmed.")
				equal(t, strings.Contains(string(trigger.Body)+stored, "BK-1001"), false)
			})
		})
	}
}

func TestNoSecretOrBusinessKeyReachesALogOrAReport(t *testing.T) {
	for _, dryRun := range []bool{false, true} {
		timeline(t, setup{}, func(w *world) {
			w.dryRun = dryRun
			w.restart()
			var printed strings.Builder
			w.sending = func(d alerts.Delivery) {
				fmt.Fprintf(&printed, "%v %+v %#v %s", d.Route, d.Route, d.Route, d.Route.Key)
			}
			w.pagerduty.Fail(pagerdutytest.Fault{Status: outages["500"].Status, Times: 1})
			w.pagerduty.Fail(pagerdutytest.Fault{Hang: true, Times: 1})
			w.pagerduty.Fail(refusal)
			w.letter("booking")
			w.wait(minute)
			output := fmt.Sprintf("%s %s %+v %+v %+v", &w.log, &printed, w.pager.Receivers(), w.pager.Incidents("booking"), w.config.Receivers)
			contains(t, output, growth)
			if strings.Contains(output, oncallKey) || strings.Contains(output, "BK-1001") {
				t.Fatal(output)
			}
		})
	}
}

// The stored form is a part of the state file's format. A change that an older entry cannot follow needs a new version of that.
func TestTheStoredFormIsPinned(t *testing.T) {
	// Times are stored with the machine's offset, and the pinned ones are in UTC.
	defer func(zone *time.Location) { time.Local = zone }(time.Local)
	time.Local = time.UTC
	timeline(t, setup{}, func(w *world) {
		w.adorn = knowAll
		w.letter("booking")
		w.event(rules.ReplayFailed)
		w.wait(2 * hour)
		w.pagerduty.Fail(outages["500"])
		w.letter("booking")
		w.event(rules.ReplayFailed)
		w.letter("settlement")
		w.redrive("settlement")
		w.wait(minute)
		w.setDown("main", true)
		w.wait(3 * minute)
		entries := map[string]json.RawMessage{}
		for _, name := range []string{growth + "/oncall", "booking/dlq-age/oncall", "booking/replay-failed/oncall", "settlement/dlq-growth/finance", "source:main/blind/oncall"} {
			entries[name] = w.disk.pager[name]
		}
		data, err := json.Marshal(entries)
		servers.Check(t, err)
		golden(t, "stored.json", data)
	})
}

func TestWhatFormat1StoredIsDelivered(t *testing.T) {
	data, err := os.ReadFile("testdata/stored-format1.json")
	servers.Check(t, err)
	var entries map[string]json.RawMessage
	servers.Check(t, json.Unmarshal(data, &entries))
	timeline(t, setup{}, func(w *world) {
		w.kill()
		for name, entry := range entries {
			w.disk.pager[name] = entry
		}
		w.start()
		w.wait(2 * minute)
		w.expectInAnyOrder(
			opened+"/2000-01-01T02", resolved+"/2000-01-01T02", "opened source:main/blind", "resolved source:main/blind",
			"opened settlement/dlq-growth at finance", "resolved settlement/dlq-growth at finance",
		)
		equal(t, len(w.requests(growth)), 1)
	})
}

func TestAPageForARepeatedOperationNamesItAndNotTheLetters(t *testing.T) {
	for pageKeys, want := range map[string]string{
		"plain": "id in the last 15m: BK-7 [BK-7] [BK-7, operation pay/BK-7] <nil>",
		"none":  "id in the last 15m <nil> <nil> <nil>",
	} {
		own := setup{receiver: "page_keys: " + pageKeys, booking: `rules: {own: {signal: duplicate_operations, above: 0, within: 15m}}`}
		timeline(t, own, func(w *world) {
			w.adorn = func(f *alerts.Facts) {
				f.Repeats = []collectors.Repeat{{Key: "BK-7", Operation: "pay/BK-7"}, {Key: "BK-3", Operation: "before the window"}}
			}
			w.letter("booking")
			w.store("booking").events[rules.DuplicateOperations] = 1
			w.step()
			page := w.requests("booking/own")[0].Payload
			details := page.CustomDetails
			contains(t, fmt.Sprintln(page.Summary, details["business_keys"], details["repeated_operations"], details["newest_letters"]), want)
		})
	}
}
