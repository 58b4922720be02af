package serve

import (
	"net/url"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/dashboards"
	"dlqwatch/internal/web"
	"dlqwatch/rules"
)

// Links implements engine.Links, with the status page's routes and the shipped dashboards.
type Links struct {
	// External is the address of the status page. Without one, only dashboards are linked to.
	External *url.URL
}

func (l Links) Runbook(rule rules.Name) string { return web.RunbookURL(l.External, string(rule)) }

func (l Links) Status(family collectors.Family) string { return web.FamilyURL(l.External, family) }

func (l Links) Silence(family collectors.Family, rule rules.Name) string {
	return web.SilenceURL(l.External, family, string(rule))
}

func (l Links) SilenceSource(source collectors.SourceName, rule rules.Name) string {
	return web.SourceSilenceURL(l.External, source, string(rule))
}

func (Links) Dashboard(base *url.URL, family collectors.Family, since time.Time) string {
	return dashboards.FamilyURL(base, family, since)
}
