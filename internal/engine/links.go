package engine

import (
	"cmp"
	"net/url"
	"time"

	"dlqwatch/alerts"
	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/rules"
)

// Links builds the addresses that a page points to. Each is empty where there is nothing to point to.
type Links interface {
	// Runbook is the built-in runbook of a rule.
	Runbook(rule rules.Name) string
	// Status is a family's view of the status page.
	Status(family collectors.Family) string
	// Silence and SilenceSource are the form that silences a rule, for one family and for all that read from a source.
	Silence(family collectors.Family, rule rules.Name) string
	SilenceSource(source collectors.SourceName, rule rules.Name) string
	// Dashboard shows a family in the Grafana at base, from shortly before since, which may be zero.
	Dashboard(base *url.URL, family collectors.Family, since time.Time) string
}

// noLinks is for an engine whose options have none.
type noLinks struct{}

func (noLinks) Runbook(rules.Name) string                               { return "" }
func (noLinks) Status(collectors.Family) string                         { return "" }
func (noLinks) Silence(collectors.Family, rules.Name) string            { return "" }
func (noLinks) SilenceSource(collectors.SourceName, rules.Name) string  { return "" }
func (noLinks) Dashboard(*url.URL, collectors.Family, time.Time) string { return "" }

// ConfiguredFacts is what a page for a verdict can say without any reading: the owner and the links.
func ConfiguredFacts(cfg *config.Config, f *config.Family, links Links, v rules.Verdict) alerts.Facts {
	return alerts.Facts{
		Owner:        f.Owner,
		Criticality:  string(f.Criticality),
		RunbookURL:   cmp.Or(f.RunbookURL, links.Runbook(v.Name)),
		DashboardURL: dashboardURL(cfg, links, f.Name, v.Since),
		TraceURL:     cfg.TraceURL,
		StatusURL:    links.Status(f.Name),
		SilenceURL:   links.Silence(f.Name, v.Name),
	}
}

func dashboardURL(cfg *config.Config, links Links, name collectors.Family, since time.Time) string {
	base, err := url.Parse(cfg.DashboardURL)
	if err != nil || cfg.DashboardURL == "" {
		return ""
	}
	return links.Dashboard(base, name, since)
}
