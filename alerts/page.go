package alerts

import (
	"encoding/json"
	"fmt"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/message"
	"dlqwatch/rules"
)

const (
	maxSummaryBytes = 1024
	maxLineBytes    = 1024
	maxLinkBytes    = 4096
	// maxPageBytes leaves room for the rest of an event under 512,000 bytes, the smallest limit of any receiver that is sent the whole page.
	maxPageBytes = 480_000
)

// pageWriter composes the pages of one moment for one receiver.
type pageWriter struct {
	Facts
	now      time.Time
	instance string
	keys     notify.PageKeys
	errors   notify.PageErrors
}

func (p *Pager) pageWriter(now time.Time, receiver string, facts Facts) pageWriter {
	to := p.config.Receivers[receiver]
	return pageWriter{Facts: facts, now: now, instance: p.config.Name, keys: to.PageKeys, errors: to.PageErrors}
}

func (w pageWriter) familyPage(family collectors.Family, v rules.Verdict) *notify.Page {
	letters := w.newestLetters()
	details := notify.Details{
		WhatHappened: w.headline(v),
		Family:       string(family),
		Owner:        line(w.Owner),
		Criticality:  w.Criticality,
		Rule:         ruleLine(v),
		Since:        stamp(v.Since),
		Resolves:     w.howItResolves(family, v.Rule),
		Depth:        w.Pending,
		AffectedKeys: w.AffectedKeys,
		TopReasons:   w.topReasons(),
		Causes:       w.causeLines(w.Causes),
		Consumers:    w.consumersBehind(),
		Mismatches:   w.mismatches(),
		Replays:      w.replays(),
		Problems:     w.problems(),
	}
	if w.OldestAge != nil && *w.OldestAge > 0 {
		details.OldestAge = span(*w.OldestAge)
	}
	if w.Partial {
		details.Incomplete = "Some dead letters could not be read. There may be more than this page says."
	}
	if w.DecisionsUnknown && len(letters) > 0 {
		details.WhatHappened += " (decisions are unknown: the journal cannot be read, so some may have been settled)"
	}
	if len(letters) > 0 {
		details.Inspect = "dlqwatch inspect " + string(family)
	}
	if v.Rule.Signal == rules.DLQExpired {
		// It is the lost letters that need somebody now, and only their records are left.
		letters, details.Inspect = within(w.Lost, v), "dlqwatch history "+string(family)+" --state=lost"
	}
	if v.Rule.Signal == rules.DLQNewCauses {
		details.NewCauses = w.causeLines(within(w.NewCauses, v))
	}
	keys := w.businessKeys(within(letters, v))
	if v.Rule.Signal == rules.DuplicateOperations {
		// The keys of pending letters would send the reader after the wrong objects.
		keys, details.Repeats = w.repeats(within(w.Repeats, v))
		details.BusinessKeys, details.Inspect, letters = keys, "", nil
	}
	page := w.page(string(family), v, details, w.traceLink(letters), notify.Link{Href: w.SilenceURL, Text: "Silence"})
	for ; len(letters) > 0; letters = letters[:len(letters)/2] {
		page.Details.BusinessKeys, page.Details.NewestLetters = w.businessKeys(letters), w.letterLines(letters)
		if data, _ := json.Marshal(page); len(data) <= maxPageBytes {
			break
		}
		page.Details.BusinessKeys, page.Details.NewestLetters = nil, nil
	}
	page.Summary = summary(w.instance, fmt.Sprintf("%s: %s", family, details.WhatHappened)+keysInBrief(v.Rule.Signal, keys))
	return page
}

func (w pageWriter) sourcePage(source collectors.SourceName, families []collectors.Family, v rules.Verdict) *notify.Page {
	what := fmt.Sprintf("source %s is down, so dlqwatch cannot watch %s", source, some(families, 3))
	details := notify.Details{
		WhatHappened: what,
		Families:     lines(families, maxFamilies, func(f collectors.Family) string { return string(f) }),
		Rule:         ruleLine(v),
		Since:        stamp(v.Since),
		Resolves:     "By itself, once the source answers again. Until then its dead letters page nobody, and open incidents stay open.",
	}
	if source == config.JournalSource {
		what = "the journal is down, so dlqwatch takes no decisions, and does not learn of those of other processes"
		details.WhatHappened, details.Resolves = what, "By itself, once the journal answers again. Until then dead letters page and resolve as usual."
	}
	if cause := w.SourceErrors[source]; cause != "" {
		details.Problems = []string{line(cause)}
	}
	if len(families) == 1 {
		details.Owner = line(w.Owner)
	}
	page := w.page("source:"+string(source), v, details, notify.Link{Href: w.SourceSilenceURLs[source], Text: "Silence"})
	page.Summary = summary(w.instance, what)
	return page
}

func (w pageWriter) page(component string, v rules.Verdict, details notify.Details, further ...notify.Link) *notify.Page {
	page := &notify.Page{
		Severity: v.Severity, Time: w.now, Instance: w.instance, Component: component, Rule: v.Name, Details: details, Keys: w.keys, Errors: w.errors,
	}
	for _, link := range append([]notify.Link{{Href: w.RunbookURL, Text: "Runbook"}, {Href: w.DashboardURL, Text: "Dashboard"}, {Href: w.StatusURL, Text: "Status page"}}, further...) {
		if link.Href != "" && len(link.Href) <= maxLinkBytes {
			page.Links = append(page.Links, link)
			if link.Href == w.StatusURL {
				page.StatusURL = link.Href
			}
		}
	}
	return page
}

func summary(instance, text string) string {
	if instance != "default" {
		text = "[" + instance + "] " + text
	}
	return message.Clean(text, maxSummaryBytes)
}
