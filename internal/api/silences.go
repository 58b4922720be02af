package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

const (
	silencesPath = "/api/v1/silences"
	// maxSilences bounds the silences in force, since each rule is compared with all of them every second.
	maxSilences = 1000
)

// SilenceRequest holds back pages from now on. Its JSON form is public.
type SilenceRequest struct {
	// Either Families, in which "*" stands for all, or Source is given.
	Families []collectors.Family   `json:"families,omitempty"`
	Source   collectors.SourceName `json:"source,omitempty"`
	// Rules is empty for all.
	Rules []rules.Name   `json:"rules,omitempty"`
	For   model.Duration `json:"for"`
	Why   string         `json:"why"`
	// By counts only on the socket, where there is no login.
	By string `json:"by,omitempty"`
	// ID makes the request safe to repeat: only the first with an ID sets anything.
	ID decision.ID `json:"id,omitempty"`
}

// Silenced is the answer to setting or lifting a silence. Its JSON form is public.
type Silenced struct {
	snapshot.Silence
	// Shared reports whether a journal takes the decision to other processes.
	Shared bool `json:"shared"`
	// Notes are for the person.
	Notes []string `json:"notes"`
}

// Check refuses a request that makes no sense, whatever the configuration.
func (r *SilenceRequest) Check() error {
	switch {
	case time.Duration(r.For) < time.Second:
		return Invalid("say for how long, such as 30m or 2h")
	case strings.TrimSpace(r.Why) == "":
		return Invalid("say why, for whoever finds the silence")
	}
	return checkDecisionFields(r.ID, r.By, r.Why)
}

// Silence returns once the silence is durable and in force.
func (s *Service) Silence(ctx context.Context, login access.Login, request SilenceRequest) (Silenced, error) {
	request.By, request.Why = login.By(request.By), strings.TrimSpace(request.Why)
	wanted := config.Silence{Families: distinct(request.Families), Source: request.Source, Rules: distinct(request.Rules)}
	if err := cmp.Or(needToSilence(login, wanted.Families, wanted.Source), s.checkDecides(), request.Check()); err != nil {
		return Silenced{}, err
	}
	answer := s.silenced()
	if err := s.checkScope(login, wanted, &answer); err != nil {
		return Silenced{}, err
	}
	if slices.Contains(wanted.Families, config.AllFamilies) {
		wanted.Families = nil
	}
	length := time.Duration(request.For)
	id := cmp.Or(request.ID, decision.NewID())
	err := s.setSilence(ctx, decision.Entry{
		ID: id, By: request.By, Why: request.Why,
		Silence: &decision.Silence{Families: wanted.Families, Source: wanted.Source, Rules: wanted.Rules, Until: time.Now().Add(length).Round(time.Second).UTC()},
	})
	if err != nil {
		return Silenced{}, err
	}
	var inForce bool
	if answer.Silence, inForce = s.findSilence(string(id)); !inForce {
		return Silenced{}, conflict("the silence with this id has ended or was lifted: set a new one")
	}
	if length > config.LongSilence {
		answer.Notes = append(answer.Notes, "this silence lasts over 30 days, and is easily forgotten: to turn a rule off, give it `enabled: false`")
	}
	return answer, nil
}

func distinct[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// needToSilence asks for rights to every family where a silence would also cover those that are added while it lasts.
func needToSilence(login access.Login, families []collectors.Family, source collectors.SourceName) error {
	if source != "" || slices.Contains(families, config.AllFamilies) {
		return login.NeedEverywhere(access.Operator)
	}
	return login.Need(access.Operator, families...)
}

func (s *Service) silenced() Silenced {
	answer := Silenced{Shared: s.engine.Config().Journal != nil, Notes: []string{}}
	if !answer.Shared {
		answer.Notes = append(answer.Notes, "there is no `journal`, so this holds for this process only: tell every other replica too")
	}
	return answer
}

// checkScope refuses a silence that would hold nothing back, and notes the families that it will not reach.
func (s *Service) checkScope(login access.Login, wanted config.Silence, answer *Silenced) error {
	cfg := s.engine.Config()
	named := slices.DeleteFunc(slices.Clone(wanted.Families), func(name collectors.Family) bool { return name == config.AllFamilies })
	if err := cmp.Or(s.checkFamilies(login, named...), cfg.CheckSilence(wanted)); err != nil {
		return Invalid("%v", err)
	}
	covered := cfg.Covered(wanted)
	elsewhere := slices.DeleteFunc(slices.Clone(covered), func(f *config.Family) bool { return cfg.Family(f.Name) != nil })
	switch {
	case len(covered) == 0:
		answer.Notes = append(answer.Notes, fmt.Sprintf("no family reads from the source %s at present", wanted.Source))
	case answer.Shared || len(elsewhere) == 0:
	case len(elsewhere) == len(covered):
		return NotFound("the family %s runs in another shard, and there is no `journal` to tell it", elsewhere[0].Name)
	default:
		answer.Notes = append(answer.Notes, fmt.Sprintf("%d of the families, such as %s, run in other shards: tell those too", len(elsewhere), elsewhere[0].Name))
	}
	return nil
}

// setSilence answers a repeated request by waiting for the first one's entry to be durable.
func (s *Service) setSilence(ctx context.Context, entry decision.Entry) error {
	earlier, err := s.engine.Decision(entry.ID)
	switch {
	case err != nil:
		return err
	case earlier == nil && len(s.engine.Current().Silences) >= maxSilences:
		return conflict(fmt.Sprintf("%d silences are in force, which is the limit: lift some, or set one for several families", maxSilences))
	case earlier == nil:
	case earlier.Silence == nil || earlier.By != entry.By || !sameScope(*earlier.Silence, *entry.Silence):
		return conflict("this form or id was used for another decision, so nothing was set: send a new one")
	default:
		entry = *earlier
	}
	return s.decide(ctx, entry)
}

func sameScope(a, b decision.Silence) bool {
	a.Until = b.Until
	return reflect.DeepEqual(a, b)
}

func (s *Service) findSilence(id string) (snapshot.Silence, bool) {
	for _, silence := range s.engine.Current().Silences {
		if silence.ID == id && id != "" {
			return silence, true
		}
	}
	return snapshot.Silence{}, false
}

// Lift ends a silence that a person has set. by counts only on the socket, and why may be empty. Lifting it a second time changes nothing.
func (s *Service) Lift(ctx context.Context, login access.Login, id decision.ID, by, why string) (Silenced, error) {
	by = login.By(by)
	if err := cmp.Or(login.Need(access.Operator), s.checkDecides(), checkDecisionFields("", by, why)); err != nil {
		return Silenced{}, err
	}
	s.engine.CatchUp(ctx) // It may have been set through another replica a moment ago.
	set, err := s.engine.Decision(id)
	if err != nil {
		return Silenced{}, err
	}
	if set == nil || set.Silence == nil {
		return Silenced{}, NotFound("there is no silence %s: `dlqwatch silence --list` has the ids, and one in the file ends by an edit", decode.Quote(string(id)))
	}
	answer := s.silenced()
	answer.Silence = snapshot.Silence{
		ID: string(id), Families: set.Silence.Families, Source: set.Silence.Source, Rules: set.Silence.Rules,
		From: set.Time, Until: set.Silence.Until, By: set.By, Why: set.Why,
	}
	if len(answer.Families) == 0 && answer.Source == "" {
		answer.Families = []collectors.Family{config.AllFamilies}
	}
	if !MayLift(login, answer.Silence) {
		return Silenced{}, &access.Refusal{Status: http.StatusForbidden, Reason: login.Name + " has no access to some of the families that this silence covers"}
	}
	if _, inForce := s.findSilence(string(id)); !inForce {
		answer.Notes = append(answer.Notes, "the silence had already ended")
		return answer, nil
	}
	return answer, s.decide(ctx, decision.Entry{ID: decision.NewID(), By: by, Why: strings.TrimSpace(why), Lift: id})
}

// otherFamilies stands for the families of a silence that a login may not know of. No family can have this name.
const otherFamilies collectors.Family = "(others)"

// Silences lists those that have not ended, and that cover a family which the login may view.
func (s *Service) Silences(ctx context.Context, login access.Login) ([]snapshot.Silence, error) {
	if err := login.Need(access.Viewer); err != nil {
		return nil, err
	}
	s.engine.CatchUp(ctx) // The caller may have set or lifted one through another replica a moment ago.
	return s.VisibleSilences(login, s.engine.Current().Silences), nil
}

// VisibleSilences picks those that cover a family which the login may view, and leaves out the names of other families.
func (s *Service) VisibleSilences(login access.Login, all []snapshot.Silence) []snapshot.Silence {
	if login.Families == nil {
		return all
	}
	visible := []snapshot.Silence{}
	for _, silence := range all {
		covered := s.engine.Config().Covered(config.Silence{Families: silence.Families, Source: silence.Source})
		if !slices.ContainsFunc(covered, func(f *config.Family) bool { return login.May(access.Viewer, f.Name) }) {
			continue
		}
		named := len(silence.Families)
		silence.Families = slices.DeleteFunc(slices.Clone(silence.Families), func(name collectors.Family) bool {
			return name != config.AllFamilies && !login.May(access.Viewer, name)
		})
		if len(silence.Families) < named {
			silence.Families = append(silence.Families, otherFamilies)
		}
		visible = append(visible, silence)
	}
	return visible
}

// MayLift reports whether Lift would let a login end a silence.
func MayLift(login access.Login, silence snapshot.Silence) bool {
	return silence.ID != "" && needToSilence(login, silence.Families, silence.Source) == nil
}

func (s *Service) getSilences(r *http.Request, login access.Login) ([]snapshot.Silence, error) {
	return s.Silences(r.Context(), login)
}

func (s *Service) deleteSilence(r *http.Request, login access.Login) (Silenced, error) {
	return s.Lift(r.Context(), login, decision.ID(r.PathValue("id")), r.URL.Query().Get("by"), r.URL.Query().Get("why"))
}

// Silence sends a request once. After ErrNoAnswer it is safe to send it again.
func (c *Client) Silence(ctx context.Context, request SilenceRequest) (Silenced, error) {
	return post[Silenced](ctx, c, silencesPath, request, nil)
}

// Lift ends a silence. It is safe to repeat.
func (c *Client) Lift(ctx context.Context, id decision.ID, by, why string) (Silenced, error) {
	if !decisionIDForm.MatchString(string(id)) {
		return Silenced{}, NotFound("%s is not the id of a silence: `dlqwatch silence --list` has the ids", decode.Quote(string(id)))
	}
	return call[Silenced](ctx, c, request{method: http.MethodDelete, path: silencesPath + "/" + string(id), query: url.Values{"by": {by}, "why": {why}}})
}

// Silences lists those that have not ended.
func (c *Client) Silences(ctx context.Context) ([]snapshot.Silence, error) {
	return get[[]snapshot.Silence](ctx, c, silencesPath, nil)
}
