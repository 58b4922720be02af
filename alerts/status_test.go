package alerts_test

import (
	"net/http"
	"testing"

	"dlqwatch/internal/testing/servers/pagerdutytest"
)

func TestARefusedResolveIsToldApartFromARefusedTrigger(t *testing.T) {
	timeline(t, setup{}, func(w *world) {
		w.queueResolve(pagerdutytest.Fault{Status: http.StatusBadRequest, Times: 1, RoutingKey: oncallKey})
		incident := w.pager.Incidents("booking")[0]
		equal(t, []string{incident.Delivery, incident.Next}, []string{"parked", "resolve"})
		equal(t, incident.Delivered, true)
	})
}
