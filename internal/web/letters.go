package web

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/api"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/history"
	"dlqwatch/internal/inspect"
	"dlqwatch/internal/snapshot"
)

const (
	lettersPerPage = 50
	// shownCauses bounds the table of causes. A filter leads to the smaller ones.
	shownCauses = 20
)

// lettersView is the search form, and what it has found.
type lettersView struct {
	frame
	// Form is what was typed, and Families and States are its choices.
	Form     url.Values
	Families []collectors.Family
	States   []collectors.State
	// Pending takes the place of results while nothing is asked for.
	Pending []*snapshot.Family
	Found   *foundLetters
	Refused bool
}

// foundLetters is one page of the answer to a query.
type foundLetters struct {
	query history.Query
	// Family is set if the query is about exactly one, which a selection to settle must be.
	Family collectors.Family
	ByKey  bool
	// Total counts the letters on all pages.
	Total      int
	Causes     []inspect.Group
	MoreCauses int
	Stories    []story
	Coverage   history.Coverage
	// NextURL and FirstURL are empty on the last and on the first page.
	NextURL, FirstURL string
}

func (o Options) showLetters(req pageRequest) (answer, error) {
	view := lettersView{
		frame: req.frame, Form: req.form, Families: namesOf(o.familiesOf(req.login, access.Viewer)),
		States: append([]collectors.State{collectors.Pending}, collectors.EndStates[:]...),
	}
	query, refused := parseQuery(req.form)
	if refused == nil {
		if len(query.Values()) == 0 {
			view.Pending = o.withPendingLetters(req.login)
		} else {
			refused = o.findLetters(req, query, &view)
		}
	}
	view.Notices, view.Refused = append(refusal(refused), o.unreadNotice(req.login, query.Families)...), refused != nil
	return answer{template: "letters", view: view, refused: refused}, nil
}

// parseQuery takes times without a zone as UTC, like all that the pages show. A key that was pasted with space
// around it is sought both ways.
func parseQuery(form url.Values) (history.Query, error) {
	query, err := history.ParseQuery(form, time.Now().UTC())
	if err != nil {
		return query, api.Invalid("%v", err)
	}
	for _, key := range query.Filter.Keys {
		if trimmed := strings.TrimSpace(key); trimmed != "" && !slices.Contains(query.Filter.Keys, trimmed) {
			query.Filter.Keys = append(query.Filter.Keys, trimmed)
		}
	}
	return query, nil
}

// unreadNotice warns that a list may lack letters, because a family is not fully read. No families means all of the login's.
func (o Options) unreadNotice(login access.Login, families []collectors.Family) []notice {
	unread, _ := split(o.familiesOf(login, access.Viewer), func(f *snapshot.Family) bool {
		return !f.Complete && (len(families) == 0 || slices.Contains(families, f.Name))
	})
	if len(unread) == 0 {
		return nil
	}
	text := string(unread[0].Name) + andMore(len(unread)-1) + " is not fully read, and its status page says why."
	return []notice{{Tone: toneUnknown, Lead: "Letters may be missing.", Text: text}}
}

func (o Options) withPendingLetters(login access.Login) []*snapshot.Family {
	families, _ := split(o.familiesOf(login, access.Viewer), func(f *snapshot.Family) bool { return len(f.DLQs) > 0 && !isZero(f.Totals.DeadLetters) })
	return sorted(families, func(a, b *snapshot.Family) int { return highestFirst(a.Totals.DeadLetters, b.Totals.DeadLetters) })
}

func (o Options) findLetters(req pageRequest, query history.Query, view *lettersView) error {
	page, err := o.API.Letters(req.ctx, req.login, query, lettersPerPage)
	if err != nil {
		return err
	}
	view.Families = page.Families
	for _, family := range query.Families {
		if !slices.Contains(page.Families, family) {
			return api.NotFound("this process has no records of %q: it may have been renamed, or belong to another shard", family)
		}
	}
	causes, err := o.API.Groups(req.ctx, req.login, query, inspect.ByCause)
	if err != nil {
		return err
	}

	found := &foundLetters{query: query, ByKey: len(query.Filter.Keys) > 0, Total: causes.Ungrouped, Coverage: page.Coverage}
	found.query.After = nil
	if len(query.Families) == 1 {
		found.Family = query.Families[0]
		view.Title = "Letters of " + string(found.Family)
	}
	groups := causes.Groups()
	for _, group := range groups {
		found.Total += group.Letters
	}
	found.Causes = groups[:min(len(groups), shownCauses)]
	found.MoreCauses = len(groups) - len(found.Causes)
	for _, letter := range page.Letters {
		found.Stories = append(found.Stories, newStory(letter, o.API.TraceURL()))
	}
	if query.After != nil {
		found.FirstURL = "letters?" + found.query.Values().Encode() + "#list"
	}
	if query.After = page.Next; page.Next != nil {
		found.NextURL = "letters?" + query.Values().Encode() + "#list"
	}
	view.Found = found
	return nil
}

// HasMoreFilters reports whether a field that is usually folded away is in use.
func (v lettersView) HasMoreFilters() bool {
	return slices.ContainsFunc([]string{"reason", "type", "since", "until"}, func(name string) bool { return v.Form.Get(name) != "" })
}

// CauseURL narrows the list to one cause.
func (f *foundLetters) CauseURL(id string) string { return "letters?" + f.narrowed(id).Encode() }

// AllCausesURL undoes that. It is empty if the list is not narrowed to a cause.
func (f *foundLetters) AllCausesURL() string {
	if len(f.query.Filter.Causes) == 0 {
		return ""
	}
	wider := f.query
	wider.Filter.Causes = nil
	return "letters?" + wider.Values().Encode()
}

func (f *foundLetters) narrowed(causeID string) url.Values {
	query := f.query
	if causeID != "" {
		query.Filter.Causes = []cause.ID{cause.ID(causeID)}
	}
	return query.Values()
}

// Undoes reports whether the list is of settled letters, so that what can be done with them is to make them pending again.
func (f *foundLetters) Undoes() bool {
	states := f.query.Filter.States
	return len(states) > 0 && !slices.ContainsFunc(states, func(s collectors.State) bool {
		return s == collectors.Pending || s == collectors.Handled || s == collectors.Lost
	})
}

// Settles reports whether the list can hold pending letters.
func (f *foundLetters) Settles() bool {
	states := f.query.Filter.States
	return len(states) == 0 || slices.Contains(states, collectors.Pending)
}

// SettleURL leads to the pending letters that match, on every page, or to those of one cause.
func (f *foundLetters) SettleURL(causeID string) string {
	selection := f.narrowed(causeID)
	maps.DeleteFunc(selection, func(name string, _ []string) bool { return name == "state" })
	if len(selection) == 1 {
		selection.Set("all", "true")
	}
	return "settle?" + selection.Encode()
}

// CanTick reports whether a letter can join the selection that the list makes.
func (f *foundLetters) CanTick(s story) bool {
	return (f.Undoes() && s.Decision != "") || s.State == collectors.Pending
}
