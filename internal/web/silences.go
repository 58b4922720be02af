package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/prometheus/common/model"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/api"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

// silencesView is the silences that a login may see and, for an operator, the form that sets another.
type silencesView struct {
	frame
	Form     url.Values
	Silences []snapshot.Silence
	// Target is nil until an operator has chosen what to silence, from among Families.
	Target   *silenceTarget
	Families []collectors.Family
	// Shared means that a journal takes a silence to the other processes.
	Shared bool
}

// silenceTarget is the family or the source that the form is for.
type silenceTarget struct {
	Family collectors.Family
	Source collectors.SourceName
	Rules  []string
	// ID names the silence, so that a form which is sent twice sets one.
	ID  decision.ID
	For string
}

// length is one choice of how long a silence lasts.
type length struct{ Value, Label string }

func (silenceTarget) Lengths() []length {
	return []length{{"30m", "30 min"}, {"1h", "1 hour"}, {"4h", "4 hours"}, {"12h", "12 hours"}, {"1d", "1 day"}, {"3d", "3 days"}}
}

func (v silencesView) MayLift(silence snapshot.Silence) bool { return api.MayLift(*v.Login, silence) }

func (o Options) showSilences(req pageRequest) (answer, error) { return o.silencesPage(req, nil) }

// silencesPage shows why a change was refused, if one was, above the form as it was sent.
func (o Options) silencesPage(req pageRequest, refused error) (_ answer, err error) {
	snap := o.Current()
	view := silencesView{frame: req.frame, Form: req.form, Families: namesOf(o.familiesOf(req.login, access.Operator)), Shared: snap.Journal != nil}
	if view.Silences, err = o.API.Silences(req.ctx, req.login); err != nil {
		return answer{}, err
	}
	if view.Target, err = newSilenceTarget(req, snap); err != nil {
		return answer{}, cmp.Or(refused, err)
	}
	if view.Target != nil && api.StatusOf(refused) == http.StatusConflict {
		view.Target.ID = decision.NewID() // The form's own is that of an earlier silence.
	}
	view.Notices = refusal(refused)
	// These follow a redirect. Each is said only if it is so, whatever the address claims.
	find := func(id string) int {
		return slices.IndexFunc(view.Silences, func(s snapshot.Silence) bool { return s.ID == id })
	}
	if id := req.form.Get("set"); id != "" && find(id) >= 0 {
		view.Notices = append(view.Notices, notice{Tone: toneOK, Lead: "Silenced", Text: "until " + stamp(view.Silences[find(id)].Until) + ". An incident that is open stays open."})
	}
	if id := req.form.Get("lifted"); id != "" && find(id) < 0 {
		view.Notices = append(view.Notices, notice{Tone: toneOK, Lead: "Lifted.", Text: "That silence is no longer in force."})
	}
	return answer{template: "silences", view: view, refused: refused}, nil
}

// newSilenceTarget gives nil if the address names nothing that the login may silence.
func newSilenceTarget(req pageRequest, snap *snapshot.Snapshot) (*silenceTarget, error) {
	target := &silenceTarget{
		Family: collectors.Family(req.form.Get("family")), Source: collectors.SourceName(req.form.Get("source")),
		ID: cmp.Or(decision.ID(req.form.Get("id")), decision.NewID()), For: cmp.Or(req.form.Get("for"), "1h"),
	}
	if target.Family != "" {
		if err := req.login.Need(access.Viewer, target.Family); err != nil {
			return nil, err
		}
		target.Source = ""
	}
	if !req.login.May(access.Operator, target.Family) || (target.Family == "" && target.Source == "") {
		return nil, nil
	}
	for _, f := range snap.Families {
		if f.Name == target.Family || slices.Contains(sourcesOf(f), target.Source) {
			for _, rule := range f.Rules {
				target.Rules = append(target.Rules, rule.Name)
			}
		}
	}
	slices.Sort(target.Rules)
	target.Rules = slices.Compact(target.Rules)
	switch rule := req.form.Get("rule"); {
	case len(target.Rules) == 0:
		return nil, api.NotFound("this process does not watch %s%s: it may have been renamed, or belong to another shard", target.Family, target.Source)
	case rule != "" && !slices.Contains(target.Rules, rule):
		// The form would otherwise offer to silence every rule.
		return nil, api.NotFound("%s%s has no rule %q", target.Family, target.Source, rule)
	}
	return target, nil
}

func (o Options) changeSilences(req pageRequest) (answer, error) {
	if id := req.form.Get("lift"); id != "" {
		if _, err := o.API.Lift(req.ctx, req.login, decision.ID(id), "", ""); err != nil {
			return o.silencesPage(req, err)
		}
		return answer{redirect: "silences?" + url.Values{"lifted": {id}}.Encode()}, nil
	}
	request := api.SilenceRequest{Source: collectors.SourceName(req.form.Get("source")), Why: req.form.Get("why"), ID: decision.ID(req.form.Get("id"))}
	request.For, _ = model.ParseDuration(req.form.Get("for")) // Silence refuses the 0 of a mistake.
	if family := req.form.Get("family"); family != "" {
		request.Families = []collectors.Family{collectors.Family(family)}
	}
	if rule := req.form.Get("rule"); rule != "" {
		request.Rules = []rules.Name{rules.Name(rule)}
	}
	set, err := o.API.Silence(req.ctx, req.login, request)
	if err != nil {
		return o.silencesPage(req, err)
	}
	return answer{redirect: "silences?" + url.Values{"set": {set.ID}}.Encode()}, nil
}

// sourcesOf lists the sources on which a family is seen to have something, some of them more than once.
func sourcesOf(f *snapshot.Family) (sources []collectors.SourceName) {
	for _, dlq := range f.DLQs {
		sources = append(sources, dlq.Source)
	}
	// Every source with a stream has a count of replays.
	for _, replayed := range f.Replayed {
		sources = append(sources, replayed.Source)
	}
	for _, problem := range f.Problems {
		sources = append(sources, problem.Source)
	}
	return sources
}

// silencesOf picks the silences that concern a family.
func silencesOf(f *snapshot.Family, all []snapshot.Silence) []snapshot.Silence {
	sources := sourcesOf(f)
	its, _ := split(all, func(s snapshot.Silence) bool {
		return config.Silence{Families: s.Families, Source: s.Source}.Covers(f.Name, sources)
	})
	return its
}
