package timeline

import (
	"slices"
	"time"

	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

// resolving is the Delivery of a shown incident that has only its resolve left to send.
const resolving = "resolving"

// observeIncidents keeps an entry open for each dedup key that is open at some receiver, and for each rule that fires
// without a receiver. It ends the others with the given outcome.
func (f *familyState) observeIncidents(now time.Time, incidents []snapshot.Incident, shownRules []snapshot.Rule, outcome Outcome) {
	open := map[*Incident]bool{}
	for _, shown := range incidents {
		if shown.Delivery == resolving {
			continue
		}
		incident := f.incident(rules.Name(shown.Rule), shown.DedupKey)
		if incident == nil {
			entry := f.openIncident(now, shown.Opened, rules.Name(shown.Rule), shown.DedupKey)
			incident = entry.Incident
			if shown.Delivered {
				// It was delivered before it was first seen here, as when an earlier release opened it.
				incident.Delivered = entry.From
			}
		}
		open[incident] = true
		f.noteSeverity(incident, rules.Severity(shown.Severity))
		if !slices.Contains(incident.Receivers, shown.Receiver) {
			incident.Receivers, f.changed = append(incident.Receivers, shown.Receiver), true
		}
	}
	for i := range shownRules {
		if incident := f.withoutReceiver(now, &shownRules[i]); incident != nil {
			open[incident] = true
		}
	}

	f.Incidents = slices.DeleteFunc(f.Incidents, func(e Entry) bool {
		if !open[e.Incident] {
			e.Incident.Outcome = outcome
			f.end(e, now)
		}
		return !open[e.Incident]
	})
	f.observed = now
}

// withoutReceiver returns the incident of a rule that fires and has no receiver, or nil.
// As with a receiver, a silence keeps such an incident from opening and does not end it.
func (f *familyState) withoutReceiver(now time.Time, rule *snapshot.Rule) *Incident {
	if !rule.Firing || rule.Receiver != "" {
		return nil
	}
	incident := f.incident(rules.Name(rule.Name), "")
	if incident == nil {
		if rule.Suppressed {
			return nil
		}
		incident = f.openIncident(now, rule.Since, rules.Name(rule.Name), "").Incident
	}
	f.noteSeverity(incident, rules.Severity(rule.Severity))
	return incident
}

// incident returns nil if no such incident is open.
func (f *familyState) incident(rule rules.Name, dedupKey string) *Incident {
	for _, e := range f.Incidents {
		if e.Incident.Rule == rule && e.Incident.DedupKey == dedupKey {
			return e.Incident
		}
	}
	return nil
}

// openIncident starts an entry at the pager's time of opening, or now if that is before the last observation.
// The pager keeps the old time when it triggers an incident again before its resolve has been delivered.
func (f *familyState) openIncident(now, opened time.Time, rule rules.Name, dedupKey string) Entry {
	entry := Entry{Family: f.name, From: stamp(opened), Incident: &Incident{Rule: rule, DedupKey: dedupKey, Outcome: Open}}
	if opened.IsZero() || entry.From.Before(f.observed) {
		entry.From = now
	}
	f.Incidents, f.changed = append(f.Incidents, entry), true
	return entry
}

func (f *familyState) noteSeverity(incident *Incident, severity rules.Severity) {
	if severity != incident.Severity && severity.AtLeast(incident.Severity) {
		incident.Severity, f.changed = severity, true
	}
}

// NoteDelivery is to be called when a receiver has accepted a trigger.
func (r *Recorder) NoteDelivery(now time.Time, dedupKey string) {
	for _, f := range r.families {
		for _, e := range f.Incidents {
			if e.Incident.DedupKey == dedupKey && e.Incident.Delivered.IsZero() {
				e.Incident.Delivered, f.changed = stamp(now), true
			}
		}
		r.save(f)
	}
}
