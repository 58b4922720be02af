package alerts

import (
	"cmp"
	"fmt"
	"slices"
	"time"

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
	// BlindBesides means that something cannot be read on a source that is not down.
	BlindBesides bool
	// Facts is called only when a page is written.
	Facts func(rules.Verdict) Facts
}

// decision is one verdict on its way to one subject.
type decision struct {
	rules.Verdict
	now     time.Time
	subject *subject
	to      address
	// held means that no trigger may be queued now.
	held bool
	// doubted means that false is not enough to resolve, because another process has watched the rule meanwhile.
	doubted bool
	page    func() *Page
}

// Observe brings a family's incidents in line with its verdicts. It is to be called after every evaluation.
func (p *Pager) Observe(now time.Time, seen Observation) {
	for _, name := range p.order[seen.Family] {
		i, found := slices.BinarySearchFunc(seen.Verdicts, name, func(v rules.Verdict, name rules.Name) int { return cmp.Compare(v.Name, name) })
		s := p.subject(subjectID{Family: seen.Family, Rule: name})
		s.quiet, s.suppressed, s.announced = "", false, ""
		if found {
			p.observeRule(now, &seen, s, seen.Verdicts[i])
			p.note(s)
		}
	}
}

func (p *Pager) observeRule(now time.Time, seen *Observation, s *subject, v rules.Verdict) {
	receiver := p.config.receiverOf(p.config.Families[seen.Family], v.Name)
	s.quiet = p.suppression(now, seen, s, v)
	s.suppressed = s.quiet != ""
	if receiver == "" {
		if v.Firing && !s.suppressed {
			s.announced = v.Severity
		}
		s.quiet = cmp.Or(s.quiet, "no receiver")
		return
	}

	d := decision{Verdict: v, now: now, subject: s, held: s.suppressed, doubted: !s.Known && !v.Settled && !v.Inactive}
	least := minSeverity(p.config.Receivers[receiver])
	if !v.Severity.AtLeast(least) {
		d.Firing, d.Pending = false, false
		d.Settled = v.Settled && v.Rule.SeverityOrDefault().AtLeast(least)
		s.quiet = cmp.Or(s.quiet, "below the min_severity of "+receiver)
	}
	if v.Name == rules.Blind {
		p.observeSources(seen, &d, receiver)
	}
	if !d.Firing && len(s.Incidents) == 0 && !s.Explained && (s.Known || !d.Settled) {
		return
	}
	d.to = p.addressOf(s.subjectID, receiver)
	d.page = func() *Page { return p.writer(now, receiver, seen.Facts(v)).familyPage(seen.Family, v) }
	d.apply()
	if paged := s.paged(); paged.AtLeast(s.announced) {
		s.announced = paged
	}
}

// suppression says why a rule may not trigger now, or "".
func (p *Pager) suppression(now time.Time, seen *Observation, s *subject, v rules.Verdict) string {
	cause := p.inhibitor(seen.Family, v)
	// Without this, the window would outlast the cause's incident and page for what has been dealt with.
	if onlyAWindow := v.Rule.CountsEvents() && v.Rule.UntilZero == nil; onlyAWindow && v.Firing && len(s.Incidents) == 0 {
		set(s, &s.Explained, cause != "" || (s.Explained && !v.NewEvents))
	} else {
		set(s, &s.Explained, false)
	}
	for _, silence := range p.config.Silences {
		if silence.Covers(now, seen.Family, v.Name) {
			return silence.String()
		}
	}
	switch {
	case cause != "":
		return "inhibited by " + string(cause)
	case s.Explained:
		return "its events came while it was inhibited"
	default:
		return seen.Holds[v.Name]
	}
}

// inhibitor returns a rule that has already paged for what v fires for, or "". Where neither rule
// has a receiver, pages go by way of the metrics, and firing is as good as having paged.
func (p *Pager) inhibitor(name collectors.Family, v rules.Verdict) rules.Name {
	if !v.Firing {
		return ""
	}
	family := p.config.Families[name]
	for _, cause := range v.Rule.InhibitedBy {
		heard := p.config.receiverOf(family, cause) != "" || p.config.receiverOf(family, v.Name) == ""
		if heard && p.subject(subjectID{Family: name, Rule: cause}).announced.AtLeast(v.Severity) {
			return cause
		}
	}
	return ""
}

func (d *decision) apply() {
	s := d.subject
	s.follow(d.to)
	switch {
	case d.Firing:
		d.noteEvents()
		if !d.held && !d.Unconfirmed {
			d.triggerIfDue()
		}
		s.keepOpen()
	case d.Unknown || d.Pending || d.doubted:
		s.keepOpen()
	default:
		s.close()
		if d.Settled {
			s.sweep(d.now, d.to)
		}
	}
}

// noteEvents records what new events are owed, if PagerDuty may already have an incident that would swallow them.
func (d *decision) noteEvents() {
	s := d.subject
	if !d.NewEvents {
		return
	}
	if slices.ContainsFunc(s.Incidents, func(inc *incident) bool { return !inc.abandoned && !inc.precaution() }) {
		s.Owed = cmp.Or(s.Owed, repeatOwed)
		told := slices.ContainsFunc(s.Incidents, func(inc *incident) bool { return !inc.abandoned && inc.Delivered })
		if told && d.now.Sub(s.LastEvent) >= d.Rule.ReopenInterval() {
			s.Owed = furtherOwed
		}
	}
	s.LastEvent, s.changed = d.now, true
}

func (d *decision) triggerIfDue() {
	s := d.subject
	newest := s.newest()
	var inc *incident
	switch {
	case s.Owed == furtherOwed:
		inc = s.at(d.now, d.to, d.now.UTC().Format("/2006-01-02T15"))
	case newest == nil:
		inc = s.at(d.now, d.to, "")
	case d.Severity.AtLeast(rules.Error) && !s.openAt(rules.Error):
		// PagerDuty does not notify again when an open alert turns urgent.
		inc = s.at(d.now, d.to, "/"+string(d.Severity))
	case !s.openAt(d.Severity):
		inc = newest
	case s.Owed == repeatOwed && (newest.unsent() || d.now.Sub(newest.Triggered) >= d.Rule.RepeatInterval()):
		inc = newest
	default:
		return
	}
	page := d.page()
	if first := s.Incidents[0]; first != inc && first.same(d.to) && !first.precaution() {
		page.Details.Earlier = fmt.Sprintf("An incident for this rule was opened at %s. All of them resolve together.", stamp(first.Opened))
	}
	s.trigger(d.now, inc, page)
}

// unsent reports whether a queued trigger can still be replaced by a newer one.
func (i *incident) unsent() bool { return i.Trigger != nil && !i.attempt.inFlight }
