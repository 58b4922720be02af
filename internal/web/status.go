package web

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/api"
	"dlqwatch/internal/snapshot"
)

// statusFor is the latest snapshot as a request may see it, or nil before the first.
//
// The status usually needs no login, so it leaves out who set a silence and why: the one is a login's name, and the other
// may hold a business key. A silence of the file keeps both, since they are written for this page.
func (o Options) statusFor(r *http.Request) *snapshot.Snapshot {
	current := o.Current()
	if current == nil {
		return nil
	}
	snap := *current
	snap.Silences = slices.Clone(snap.Silences)
	for i := range snap.Silences {
		if s := &snap.Silences[i]; s.ID != "" {
			s.By, s.Why = "", ""
		}
	}
	// There is a login only if the listener has passwords of its own, and one of `access` has stood in for them.
	if login, known := access.LoginOf(r.Context()); known && login.Families != nil {
		o.narrow(&snap, login)
	}
	return &snap
}

// narrow leaves in a copy of a snapshot the families of a login, with the sources, receivers and silences that they have.
func (o Options) narrow(snap *snapshot.Snapshot, login access.Login) {
	snap.Families = slices.DeleteFunc(slices.Clone(snap.Families), func(f *snapshot.Family) bool { return !login.May(access.Viewer, f.Name) })
	snap.Sources = slices.DeleteFunc(slices.Clone(snap.Sources), func(s snapshot.Source) bool {
		return !slices.ContainsFunc(snap.Families, func(f *snapshot.Family) bool { return slices.Contains(sourcesOf(f), s.Name) })
	})
	snap.Receivers = slices.DeleteFunc(slices.Clone(snap.Receivers), func(r snapshot.Receiver) bool {
		return !slices.ContainsFunc(snap.Families, func(f *snapshot.Family) bool { return sendsTo(f, r) })
	})
	snap.Silences, snap.Coverage = o.API.VisibleSilences(login, snap.Silences), snapshot.Coverage{}
}

func sendsTo(f *snapshot.Family, r snapshot.Receiver) bool {
	return slices.ContainsFunc(f.Rules, func(rule snapshot.Rule) bool { return slices.Contains(rule.Receivers, r.Name) })
}

func (o Options) serveStatusPage(w http.ResponseWriter, r *http.Request) {
	page, snap := o.frame(r, "Starting"), o.statusFor(r)
	page.Live = true
	if snap == nil {
		render(w, http.StatusServiceUnavailable, "message", message{page, "dlqwatch has read nothing yet. This page will fill in by itself."})
		return
	}
	query := r.URL.Query()
	name := strings.TrimSpace(query.Get("family"))
	family := findFamily(snap, name)
	page.Time, page.DryRun, page.Notices = snap.Time, snap.DryRun, notices(snap, family, time.Now())
	if name == "" {
		render(w, http.StatusOK, "overview", newOverview(page, snap, query.Has("all")))
		return
	}
	if family == nil {
		// The name is not repeated, since a link could then put its own words on the page.
		err := api.NotFound("this process runs no family of that name: it may have been renamed, or belong to another shard")
		page.Title = "No such family"
		if login, known := access.LoginOf(r.Context()); known && !login.May(access.Viewer, collectors.Family(name)) {
			err, page.Title = &access.Refusal{Status: http.StatusForbidden, Reason: "your login does not cover this family"}, "Not allowed"
		}
		render(w, api.StatusOf(err), "message", message{page, sentence(err.Error())})
		return
	}
	render(w, http.StatusOK, "family", newFamilyView(page, family, snap.Silences, filter{Text: strings.TrimSpace(query.Get("q")), All: query.Has("all")}))
}

func findFamily(snap *snapshot.Snapshot, name string) *snapshot.Family {
	if snap == nil {
		return nil
	}
	for _, family := range snap.Families {
		if string(family.Name) == name {
			return family
		}
	}
	return nil
}

func (o Options) serveStatus(w http.ResponseWriter, r *http.Request) {
	snap := o.statusFor(r)
	if snap == nil {
		http.Error(w, "dlqwatch is starting. Try again in a moment.", http.StatusServiceUnavailable)
		return
	}
	body, err := json.Marshal(snap)
	if err != nil {
		http.Error(w, "The status cannot be encoded: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(body) // fails only when the client has gone
}
