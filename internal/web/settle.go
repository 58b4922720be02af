package web

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/api"
)

// settleView is a selection to be confirmed or, once Done, the decision about it.
type settleView struct {
	frame
	Request api.SettleRequest
	Settled api.Settled
	// Selection is the fields that choose the letters, which each step hands on to the next.
	Selection url.Values
	// Chosen is the ending that has been picked so far. None is at first, so that none is given by oversight.
	Chosen collectors.State
	Done   bool
}

// endingChoice is one way to settle, as the form offers it.
type endingChoice struct {
	State   collectors.State
	Meaning string
}

func (settleView) Choices() []endingChoice {
	return []endingChoice{
		{collectors.Fixed, "The work was done in another way."},
		{collectors.Compensated, "It was not done, and was made up for, as with a refund."},
		{collectors.Discarded, "It was not done, and will not be."},
	}
}

func (v settleView) Undoes() bool { return v.Request.As == collectors.Pending }

// Described puts the selection in words.
func (v settleView) Described() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(v.Selection)) {
		switch values := v.Selection[name]; name {
		case "family", "all":
		case "letter":
			parts = append(parts, plural(len(values), "chosen letter", "chosen letters"))
		default:
			parts = append(parts, name+" "+strings.Join(values, " or "))
		}
	}
	return cmp.Or(strings.Join(parts, " · "), "all letters")
}

// newSettleView reads a form. A field that it does not know is refused, since a misspelt filter would select more than was meant.
func newSettleView(req pageRequest) (settleView, error) {
	filters := maps.Clone(req.form)
	for _, own := range []string{"letter", "all", "ticked", "as", "why", "shown", "step"} {
		filters.Del(own)
	}
	query, err := parseQuery(filters)
	switch {
	case err != nil:
		return settleView{}, err
	case len(query.Families) != 1 || len(query.Filter.States) > 0 || query.After != nil:
		return settleView{}, api.Invalid("a selection is of one family, and takes no state or page")
	case req.form.Has("ticked") && !req.form.Has("letter"):
		return settleView{}, api.Invalid("no letter was ticked: go back, and tick at least one")
	}
	f := query.Filter
	view := settleView{frame: req.frame, Selection: query.Values(), Chosen: collectors.State(req.form.Get("as")), Request: api.SettleRequest{
		Family: query.Families[0], As: collectors.State(req.form.Get("as")), Why: req.form.Get("why"), Shown: req.form.Get("shown"), All: req.form.Get("all") == "true",
		Letters: req.form["letter"], Keys: f.Keys, Causes: f.Causes, Reasons: f.Reasons, Types: f.Types, Since: f.Since, Until: f.Until,
	}}
	for _, name := range []string{"letter", "all"} {
		if req.form.Has(name) {
			view.Selection[name] = req.form[name]
		}
	}
	return view, nil
}

// showSelection changes nothing. The form that it gives holds the letters that it showed, so none that comes later is settled.
func (o Options) showSelection(req pageRequest) (answer, error) {
	view, err := newSettleView(req)
	if err != nil {
		return answer{}, err
	}
	if view.Settled, err = o.dryRun(req, view.Request); err != nil {
		return answer{}, err
	}
	if view.Request.Shown != "" {
		// The undoing of one decision comes without causes. They are those of its filters, unless those match more.
		unbounded := view.Request
		unbounded.Shown = ""
		if all, err := o.dryRun(req, unbounded); err == nil && all.Letters == view.Settled.Letters {
			view.Settled.Causes = all.Causes
		}
	}
	view.Request.Shown = view.Settled.Shown
	return answer{template: "settle", view: view}, nil
}

func (o Options) dryRun(req pageRequest, request api.SettleRequest) (api.Settled, error) {
	// Every ending selects the same letters.
	request.DryRun, request.As, request.Why = true, cmp.Or(request.As, collectors.Fixed), ""
	return o.API.Settle(req.ctx, req.login, request)
}

// settle is safe to repeat, as by a reload, because what was shown also names the decision.
func (o Options) settle(req pageRequest) (answer, error) {
	if req.form.Get("step") != "confirm" {
		return o.showSelection(req)
	}
	view, err := newSettleView(req)
	if err != nil {
		return answer{}, err
	}
	if view.Request.Shown == "" {
		return answer{}, api.Invalid("the selection has to be shown before it is confirmed")
	}
	var refused error
	if view.Settled, refused = o.API.Settle(req.ctx, req.login, view.Request); refused == nil {
		view.Done = view.Settled.ID != ""
		return answer{template: "settle", view: view}, nil
	}
	if view.Settled, err = o.dryRun(req, view.Request); err != nil {
		return answer{}, refused
	}
	view.Notices = refusal(refused)
	return answer{template: "settle", view: view, refused: refused}, nil
}
