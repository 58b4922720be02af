package alerts

import (
	"cmp"
	"slices"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/rules"
)

// Observation is one evaluation of one family.
type Observation struct {
	Family   collectors.Family
	Verdicts []rules.Verdict // sorted by name
	// Holds gives reasons to hold back a rule's triggers as a silence would.
	Holds map[rules.Name]string
	// Up and Down are the family's sources that answer, and that are wholly down. One in neither has not been tried yet.
	// Down has for how long each has been blind, across restarts.
	Up   []collectors.SourceName
	Down map[collectors.SourceName]time.Duration
	// ResourceUnreadable means that something cannot be read on a source that is not down.
	ResourceUnreadable bool
	Backlog            Backlog
	// Endings counts the family's letters that have ended, since the process started or the family was added.
	Endings collectors.Endings
	// Facts is called only when a page is written.
	Facts func(rules.Verdict) Facts

	// silences has those that cover the family now.
	silences []config.Silence
}

// evaluation is one verdict as it applies to one alert. Its State is quiet where the receiver does not take its severity.
type evaluation struct {
	rules.Verdict
	now   time.Time
	alert *alert
	to    address
	// minSeverity is that of the alert's receiver.
	minSeverity rules.Severity
	backlog     Backlog
	// held means that no trigger may be queued now.
	held bool
	// watchedElsewhere means that false is not enough to resolve, because another process has watched the rule meanwhile.
	watchedElsewhere bool
	// sharesPosts is that of the configuration.
	sharesPosts bool
	page        func() *notify.Page
}

// Observe brings a family's incidents in line with its verdicts. It is to be called after every evaluation.
func (p *Pager) Observe(now time.Time, seen Observation) {
	ended := p.endedSince(seen.Family, seen.Endings)
	seen.silences = p.config.silencesOf(now, seen.Family)
	for _, rule := range p.order[seen.Family] {
		i, found := slices.BinarySearchFunc(seen.Verdicts, rule.name, func(v rules.Verdict, name rules.Name) int { return cmp.Compare(v.Name, name) })
		for _, a := range rule.alerts {
			a.quietReason, a.suppressed, a.pagedSeverity = "", false, ""
			if found {
				p.observeRule(now, &seen, a, seen.Verdicts[i])
				a.verdict, a.backlog = seen.Verdicts[i], seen.Backlog
				a.noteEndings(ended)
				p.markActive(a)
			}
		}
		if found {
			p.releaseFormer(rule, seen.Verdicts[i])
		}
	}
	for _, source := range p.config.Families[seen.Family].Sources {
		p.releaseFormerOfSource(source)
	}
}

func (p *Pager) observeRule(now time.Time, seen *Observation, a *alert, v rules.Verdict) {
	a.quietReason = p.suppression(seen, a, v)
	a.suppressed = a.quietReason != ""
	a.noteProgress(now, v)
	if a.Receiver == "" {
		if v.Firing() && !a.suppressed {
			a.pagedSeverity = v.Severity
		}
		return
	}

	e := evaluation{
		Verdict: v, now: now, alert: a, backlog: seen.Backlog, held: a.suppressed, sharesPosts: p.config.SharesPosts,
		minSeverity:      p.config.Receivers[a.Receiver].MinSeverity,
		watchedElsewhere: !a.Reconciled && v.State != rules.StateSettled && v.State != rules.StateInactive,
	}
	if !v.Severity.AtLeast(e.minSeverity) {
		if v.State != rules.StateSettled || !v.Rule.SeverityOrDefault().AtLeast(e.minSeverity) {
			e.State = rules.StateQuiet
		}
		a.quietReason = cmp.Or(a.quietReason, "below the min_severity of "+a.Receiver)
	}
	if v.Name == rules.Blind {
		p.observeSources(seen, &e, a.Receiver)
	}
	if a.idle(e.Verdict) {
		return
	}
	e.to = p.addressOf(a)
	e.page = func() *notify.Page { return p.pageWriter(now, a.Receiver, seen.Facts(v)).familyPage(seen.Family, v) }
	e.apply()
	if paged := a.paged(); paged.AtLeast(a.pagedSeverity) {
		a.pagedSeverity = paged
	}
}

// apply queues the triggers and the resolves that the verdict calls for.
func (e *evaluation) apply() {
	a := e.alert
	a.moveTo(e.to, e.minSeverity)
	switch {
	case e.Firing():
		e.noteEvents()
		if !e.held && e.State == rules.StateFiring {
			e.triggerIfDue()
		}
		a.keepOpen()
	case e.Unknown || e.State == rules.StatePending || e.watchedElsewhere:
		a.keepOpen()
	default:
		a.close()
		if e.State == rules.StateSettled {
			a.resolveAsPrecaution(e.now, e.to)
		}
	}
}
