package alerts_test

import (
	"fmt"
	"log/slog"
	"net/http/httptest"
	"testing"
	"time"

	"dlqwatch/alerts"
	"dlqwatch/alerts/notify"
	"dlqwatch/internal/config"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/webhooktest"
	"dlqwatch/rules"
)

func TestAFormerAddressIsReachedThroughTheProxyAndWithoutTheLogin(t *testing.T) {
	direct, behindProxy := webhooktest.New(t, ""), webhooktest.NewService("")
	proxy := httptest.NewServer(behindProxy)
	defer proxy.Close()
	s := withReceiver("helpdesk", fmt.Sprintf(`webhook: {url: %q, http_config: {proxy_url: %q, authorization: {credentials: token}}}`, direct.URL, proxy.URL))
	loaded, err := config.Parse("dlqwatch.yml", []byte(s.yaml()), sources.Kinds())
	servers.Check(t, err)
	client, err := alerts.NewClient(loaded.Receivers, slog.New(slog.DiscardHandler))
	servers.Check(t, err)
	defer client.Close()

	var logins []string
	for _, route := range []notify.Route{
		{Receiver: "helpdesk", Key: notify.Secret(direct.URL)},
		{Receiver: "helpdesk", Key: notify.Secret(direct.URL + "-former")},
		{Receiver: "removed", Key: notify.Secret(direct.URL + "-former")},
	} {
		route.Kind = "webhook"
		_, resolve := alerts.NewTestIncident(time.Now(), "prod", "booking", route, rules.Error, alerts.Facts{})
		equal(t, client.Send(t.Context(), resolve).Result, notify.Accepted)
	}
	for _, request := range behindProxy.Requests() {
		logins = append(logins, request.Header.Get("Authorization"))
	}
	equal(t, logins, []string{"Bearer token", "", ""})
}
