package prometheus_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dlqwatch/internal/metrics"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/snapshot/snapshottest"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pagerdutytest"
	"dlqwatch/internal/testing/servers/promtest"
)

// example is the shipped configuration, pointed at the stand-in and made quick to resolve.
func example(t *testing.T, pagerDuty *pagerdutytest.Server) string {
	t.Helper()
	keyFile := filepath.Join(t.TempDir(), "key")
	servers.Check(t, os.WriteFile(keyFile, []byte(pagerdutytest.Key("oncall")), 0o600))
	config := read(t, "alertmanager/example.yml")
	for shipped, local := range map[string]string{
		"pagerduty_url: https://events.pagerduty.com": "pagerduty_url: " + pagerDuty.URL,
		"/etc/alertmanager/pagerduty.secret":          keyFile,
		"group_interval: 1m":                          "group_interval: 1s",
	} {
		if !strings.Contains(config, shipped) {
			t.Fatalf("the example no longer has %q", shipped)
		}
		config = strings.ReplaceAll(config, shipped, local)
	}
	return config
}

func TestRulesPageThroughAlertmanager(t *testing.T) {
	var current atomic.Pointer[snapshot.Snapshot]
	current.Store(snapshottest.Estate(time.Now(), time.Hour))
	var replicas []string
	for range 2 {
		replica := httptest.NewServer(metrics.Handler(current.Load))
		t.Cleanup(replica.Close)
		replicas = append(replicas, replica.Listener.Addr().String())
	}
	pagerDuty := pagerdutytest.New(t, pagerdutytest.Options{})
	promtest.New(t, promtest.Options{
		Targets:      map[string][]string{"dlqwatch": replicas},
		RuleFiles:    ruleFiles,
		Alertmanager: promtest.NewAlertmanager(t, example(t, pagerDuty)).Addr,
		Flags:        []string{"--rules.alert.resend-delay=5s"},
	}).Await(t, `count(up == 1) == 2`)
	awaitOpen := func(want ...string) {
		t.Helper()
		servers.Eventually(t, func() error {
			var open []string
			for _, a := range pagerDuty.OpenAlerts() {
				open = append(open, fmt.Sprint(a.First.Payload.Severity, " for ", a.First.Payload.Group, ": ", a.First.Payload.Summary))
			}
			if slices.Sort(open); !slices.Equal(open, want) {
				return fmt.Errorf("open: %q, want %q", open, want)
			}
			return nil
		})
	}
	const (
		booking    = "critical for booking-team: booking-transitions: dlq-growth is firing. Dead letters pending: 12. Top reason: SupplierTimeoutError."
		settlement = "critical for finance-team: settlement-reconciliation: dlq-growth is firing. Dead letters pending: 2. Top reason: LedgerLocked."
	)

	// The estate also has an inhibited error and a warning.
	awaitOpen(booking, settlement)

	next := snapshottest.Estate(time.Now(), time.Hour)
	for _, family := range next.Families {
		for i := range family.Rules {
			family.Rules[i].Suppressed = true
			family.Rules[i].Firing = family.Rules[i].Firing && family.Name == "booking-transitions"
		}
	}
	current.Store(next)
	awaitOpen(booking)
	if n := len(pagerDuty.Alerts()); n != 2 {
		t.Errorf("%d incidents were opened, want 2", n)
	}
}
