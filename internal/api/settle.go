package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/inspect"
	"dlqwatch/internal/ledger"
)

const (
	decisionsPath = "/api/v1/decisions"

	// shortestTellingKey is the length from which a key that occurs in a reason is unlikely to do so by chance.
	shortestTellingKey = 4
	// updateTimePerLetter is several times what updating a record takes, so that a busy machine still finishes within it.
	updateTimePerLetter = 100 * time.Microsecond
)

// SettleStates lists what letters can be settled as. Pending takes an earlier decision back.
func SettleStates() []collectors.State {
	return []collectors.State{collectors.Fixed, collectors.Compensated, collectors.Discarded, collectors.Pending}
}

// SettleRequest ends pending letters of one family, or makes settled ones pending again. Its JSON form is public.
type SettleRequest struct {
	Family collectors.Family `json:"family"`
	As     collectors.State  `json:"as"`
	// Why may be left out of a dry run.
	Why string `json:"why,omitempty"`
	// By counts only on the socket, where there is no login.
	By string `json:"by,omitempty"`

	// A letter is selected if it matches one value of each list that is given, and the times. All says that it is meant if none is.
	Letters []string   `json:"letters,omitempty"`
	Keys    []string   `json:"keys,omitempty"`
	Causes  []cause.ID `json:"causes,omitempty"`
	Reasons []string   `json:"reasons,omitempty"`
	Types   []string   `json:"types,omitempty"`
	Since   time.Time  `json:"since,omitzero"`
	Until   time.Time  `json:"until,omitzero"`
	All     bool       `json:"all,omitempty"`

	// DryRun only describes the selection.
	DryRun bool `json:"dry_run,omitempty"`
	// Shown is from the answer to a dry run. It keeps out the letters that have come since, and supplies the ID.
	Shown string `json:"shown,omitempty"`
	// ID makes the request safe to repeat: only the first with an ID decides anything.
	ID decision.ID `json:"id,omitempty"`
}

// Settled is the answer to a SettleRequest. Its JSON form is public.
type Settled struct {
	Family collectors.Family `json:"family"`
	As     collectors.State  `json:"as"`
	// Letters is how many were selected. With none, nothing is decided.
	Letters int64 `json:"letters"`
	// Causes has the largest first. It is empty in the answer to a repeat, and to a request with Shown.
	Causes []inspect.Group `json:"causes"`
	// Shown is set by a dry run.
	Shown string `json:"shown,omitempty"`
	// ID and By are set once there is a decision.
	ID decision.ID `json:"id,omitempty"`
	By string      `json:"by,omitempty"`
	// Shared reports whether a journal takes the decision to other processes.
	Shared bool `json:"shared"`
	// Notes are for the person, and may quote the request's keys.
	Notes []string `json:"notes"`
}

func (s *Settled) notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// Settle returns once the decision is durable and shows in the history, or with a note that it does not show yet.
func (s *Service) Settle(ctx context.Context, login access.Login, request SettleRequest) (Settled, error) {
	if request.Family == "" {
		return Settled{}, cmp.Or(login.Need(access.Operator), Invalid("family is missing"))
	}
	request.By, request.Why = login.By(request.By), strings.TrimSpace(request.Why)
	if err := cmp.Or(login.Need(access.Operator, request.Family), request.Check(), s.checkRuns(login, request.Family)); err != nil {
		return Settled{}, err
	}
	if err := s.checkDecides(); err != nil && !request.DryRun {
		return Settled{}, err
	}
	answer := Settled{Family: request.Family, As: request.As, Causes: []inspect.Group{}, Notes: []string{}, Shared: s.engine.Config().Journal != nil}
	entry, err := s.prepare(ctx, &request, &answer)
	if err != nil || entry == nil {
		return answer, err
	}
	if err := s.decide(ctx, *entry); err != nil {
		return Settled{}, err
	}
	answer.ID, answer.By, answer.Letters = entry.ID, entry.By, entry.Settlement.Count
	updating, cancel := context.WithTimeout(ctx, time.Second+time.Duration(answer.Letters)*updateTimePerLetter)
	defer cancel()
	if s.engine.AwaitApplied(updating) != nil {
		answer.notef("the decision is stored, but does not show in the history and the counts yet: a source is slow to answer, or the letters are many")
	}
	if !answer.Shared {
		answer.notef("there is no `journal`, so the decision holds for this process only: another replica still counts these letters as before")
	}
	return answer, nil
}

// Check refuses a request that makes no sense, whatever letters there are.
func (r *SettleRequest) Check() error {
	switch {
	case !slices.Contains(SettleStates(), r.As):
		return Invalid("letters cannot be settled as %s: %s", decode.Quote(string(r.As)), decode.Advise(string(r.As), decode.Words(SettleStates()...)))
	case strings.TrimSpace(r.Why) == "" && !r.DryRun:
		return Invalid("say why, for whoever reads the history")
	}
	return cmp.Or(checkDecisionFields(r.ID, r.By, r.Why), r.checkSelection())
}

// checkRuns refuses a family that this process does not run.
func (s *Service) checkRuns(login access.Login, name collectors.Family) error {
	if err := s.checkFamilies(login, name); err != nil {
		return NotFound("%v", err)
	}
	if s.engine.Config().Family(name) == nil {
		return NotFound("the family %s runs in another shard", name)
	}
	return nil
}

// prepare returns the entry that a request asks for, or nil if there is nothing to decide.
func (s *Service) prepare(ctx context.Context, request *SettleRequest, answer *Settled) (entry *decision.Entry, err error) {
	var shown *preview
	if request.Shown != "" {
		if shown, err = decodePreview(request.Shown); err != nil {
			return nil, err
		}
		request.ID = cmp.Or(request.ID, shown.ID)
	}
	if entry, err := s.repeated(request); entry != nil || err != nil {
		return entry, err
	}

	var selected *ledger.Selected
	if shown != nil {
		selected, err = s.selectShown(ctx, request, shown, answer)
	} else {
		selected, err = s.selectAndDescribe(ctx, request, answer)
	}
	if err != nil {
		return nil, err
	}
	answer.Letters = selected.Count
	if shown == nil {
		answer.noteDoubts(request, selected)
	}
	if request.DryRun {
		answer.Shown = encodePreview(selected)
	}
	if request.DryRun || selected.Count == 0 {
		return nil, nil
	}
	settlement := selected.Settlement
	if request.As != collectors.Pending {
		settlement.Ending = collectors.Ending(request.As)
	}
	return &decision.Entry{ID: cmp.Or(request.ID, decision.NewID()), By: request.By, Why: request.Why, Settlement: &settlement}, nil
}

func (s *Settled) noteDoubts(request *SettleRequest, selected *ledger.Selected) {
	if selected.Incomplete {
		s.notef("a DLQ of the family has not been read to its end, so further letters may match")
	}
	if slices.ContainsFunc(request.Keys, func(key string) bool { return len(key) >= shortestTellingKey && strings.Contains(request.Why, key) }) {
		s.notef("the reason holds a business key, and a decision is never purged")
	}
}

// repeated returns the entry that an earlier request with the same ID has made, or nil.
// Deciding it again adds nothing, but waits for it to be durable, which the first request may not have seen.
func (s *Service) repeated(request *SettleRequest) (*decision.Entry, error) {
	if request.ID == "" || request.DryRun {
		return nil, nil
	}
	earlier, err := s.engine.Decision(request.ID)
	if err != nil || earlier == nil {
		return nil, err
	}
	if made := earlier.Settlement; made == nil || made.Family != request.Family || made.Ending.State() != request.As || earlier.By != request.By {
		return nil, conflict("this id is that of another decision: look at the selection again")
	}
	return earlier, nil
}

// Settle sends a request once. After ErrNoAnswer it is safe to send it again, if it has an ID or Shown.
func (c *Client) Settle(ctx context.Context, request SettleRequest) (Settled, error) {
	return post[Settled](ctx, c, decisionsPath, request, nil)
}
