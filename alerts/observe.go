package alerts

import (
	"cmp"
	"slices"
	"time"

	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/rules"
)

// Observation is one evaluation of one family.
type Observation struct {
	Family   collectors.Family
	Verdicts []rules.Verdict // sorted by name
	// Holds gives reasons to hold back a rule's triggers as a silence would.
	Holds map[rules.Name]string
	// Up and Down are the family's sources that answer, and that are wholly down. One in neither has not been tried yet.
	Up, Down []collectors.SourceName
	// ResourceUnreadable means that something cannot be read on a source that is not down.
	ResourceUnreadable bool
	Backlog            Backlog
	// Endings counts the family's letters that have ended, since the process started or the family was added.
	Endings collectors.Endings
	// Facts is called only when a page is written.
	Facts func(rules.Verdict) Facts
}

// decision holds what is needed to apply one verdict to one alert.
type decision struct {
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
			p.releaseLeaving(rule, seen.Verdicts[i])
		}
	}
}

func (p *Pager) observeRule(now time.Time, seen *Observation, a *alert, v rules.Verdict) {
	a.quietReason = p.suppression(now, seen, a, v)
	a.suppressed = a.quietReason != ""
	a.noteProgress(now, v)
	if a.Receiver == "" {
		if v.Firing() && !a.suppressed {
			a.pagedSeverity = v.Severity
		}
		return
	}

	d := decision{
		Verdict: v, now: now, alert: a, backlog: seen.Backlog, held: a.suppressed, sharesPosts: p.config.SharesPosts,
		minSeverity:      p.config.Receivers[a.Receiver].MinSeverity,
		watchedElsewhere: !a.Reconciled && v.State != rules.StateSettled && v.State != rules.StateInactive,
	}
	if !v.Severity.AtLeast(d.minSeverity) {
		if v.State != rules.StateSettled || !v.Rule.SeverityOrDefault().AtLeast(d.minSeverity) {
			d.State = rules.StateQuiet
		}
		a.quietReason = cmp.Or(a.quietReason, "below the min_severity of "+a.Receiver)
	}
	if v.Name == rules.Blind {
		p.observeSources(seen, &d, a.Receiver)
	}
	if a.idle(d.Verdict) {
		return
	}
	d.to = p.addressOf(a)
	d.page = func() *notify.Page { return p.pageWriter(now, a.Receiver, seen.Facts(v)).familyPage(seen.Family, v) }
	d.apply()
	if paged := a.paged(); paged.AtLeast(a.pagedSeverity) {
		a.pagedSeverity = paged
	}
}

// suppression says why a rule may not trigger now, or "".
func (p *Pager) suppression(now time.Time, seen *Observation, a *alert, v rules.Verdict) string {
	cause := p.inhibitor(a, v)
	// Without this, the window would outlast the cause's incident and page for what has been dealt with.
	onlyAWindow := v.Rule.CountsEvents() && v.Rule.UntilZero == nil
	if onlyAWindow && v.Firing() && len(a.Incidents) == 0 {
		set(a, &a.EventsInhibited, cause != "" || (a.EventsInhibited && !v.NewEvents))
	} else {
		set(a, &a.EventsInhibited, false)
	}
	if silenced := p.config.silenced(now, seen.Family, v.Name); silenced != "" {
		return silenced
	}
	switch {
	case cause != "":
		return "inhibited by " + string(cause)
	case a.EventsInhibited:
		return "its events came while it was inhibited"
	default:
		return seen.Holds[v.Name]
	}
}

// inhibitor returns a rule that has already paged for what v fires for, or "". A post counts only at its own receiver.
// Where neither rule has a receiver that pages, pages go by way of the metrics, and firing is as good as having paged.
func (p *Pager) inhibitor(a *alert, v rules.Verdict) rules.Name {
	if !v.Firing() {
		return ""
	}
	for _, name := range v.Rule.InhibitedBy {
		for _, cause := range p.rules[ruleID{a.Family, name}].alerts {
			if (cause.pages() || cause.Receiver == a.Receiver) && cause.pagedSeverity.AtLeast(v.Severity) {
				return name
			}
		}
	}
	return ""
}

func (d *decision) apply() {
	a := d.alert
	a.moveTo(d.to, d.minSeverity)
	switch {
	case d.Firing():
		d.noteEvents()
		if !d.held && d.State == rules.StateFiring {
			d.triggerIfDue()
		}
		a.keepOpen()
	case d.Unknown || d.State == rules.StatePending || d.watchedElsewhere:
		a.keepOpen()
	default:
		a.close()
		if d.State == rules.StateSettled {
			a.resolveAsPrecaution(d.now, d.to)
		}
	}
}
