package web

import (
	"net/url"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/timeline"
)

const incidentsPerPage = 50

// incidentsView is one page of incidents, the newest first.
type incidentsView struct {
	frame
	Form      url.Values
	Families  []collectors.Family
	Incidents []timeline.Entry
	// OlderURL is empty on the last page.
	OlderURL string
}

func (o Options) showIncidents(req pageRequest) (answer, error) {
	view := incidentsView{frame: req.frame, Form: req.form, Families: namesOf(o.familiesOf(req.login, access.Viewer))}
	query, err := parseQuery(url.Values{"family": req.form["family"], "since": req.form["since"], "until": req.form["until"]})
	if err == nil {
		view.Incidents, err = o.API.Incidents(req.ctx, req.login, query.Families, query.Filter.Since, query.Filter.Until)
	}
	slices.Reverse(view.Incidents)
	if page := firstPage(view.Incidents); len(page) < len(view.Incidents) {
		query.Filter.Until = page[len(page)-1].From
		view.Incidents, view.OlderURL = page, "incidents?"+query.Values().Encode()
	}
	view.Notices = refusal(err)
	return answer{template: "past-incidents", view: view, refused: err}, nil
}

// firstPage keeps incidents that opened at one moment together, because the next page is those that opened before the last.
func firstPage(newestFirst []timeline.Entry) []timeline.Entry {
	end := min(incidentsPerPage, len(newestFirst))
	for end < len(newestFirst) && newestFirst[end].From.Equal(newestFirst[end-1].From) {
		end++
	}
	return newestFirst[:end]
}

func outcomeState(incident *timeline.Incident) state {
	switch incident.Outcome {
	case timeline.Open:
		return state{firingStates[incident.Severity].Tone, "Open"}
	case timeline.FamilyRemoved:
		return state{toneIdle, "Family removed"}
	}
	return state{toneOK, "Resolved"}
}

// leadUp is how long before an incident opened a letter may have failed and still have caused it.
const leadUp = 15 * time.Minute

// LettersURL lists the letters that failed during an incident, or shortly before.
func (incidentsView) LettersURL(e timeline.Entry) string {
	query := url.Values{"family": {string(e.Family)}, "since": {e.From.Add(-leadUp).UTC().Format(time.RFC3339)}}
	if !e.To.IsZero() {
		query.Set("until", e.To.Add(time.Second).UTC().Format(time.RFC3339))
	}
	return "letters?" + query.Encode()
}
