package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/history"
	"dlqwatch/internal/inspect"
	"dlqwatch/internal/ledger"
)

const (
	// mostCauses and mostUnmatched bound the lists of an answer.
	mostCauses    = 100
	mostUnmatched = 10
)

// checkSelection refuses what would select more than was meant, such as the empty value of an unset shell variable.
func (r *SettleRequest) checkSelection() error {
	blank := func(value string) bool { return strings.TrimSpace(value) == "" }
	causes := decode.Words(r.Causes...)
	values := slices.Concat(r.Letters, r.Keys, causes, r.Reasons, r.Types)
	switch {
	case slices.ContainsFunc(values, blank):
		return Invalid("a letter, key, cause, reason or type is empty")
	case len(values) == 0 && r.Since.IsZero() && r.Until.IsZero() && !r.All:
		return Invalid("say which letters: by letter, key, cause, reason, type or time, or all")
	case !r.Until.IsZero() && !r.Since.Before(r.Until):
		return Invalid("since must be before until")
	}
	return nil
}

// selection is the ledger's form of what a request selects.
func (r *SettleRequest) selection() ledger.Selection {
	s := ledger.Selection{
		Family: r.Family, Settled: r.As == collectors.Pending, Since: r.Since, Until: r.Until,
		IDs: map[string]bool{}, Keys: map[collectors.KeyHash]bool{},
	}
	for _, id := range r.Letters {
		s.IDs[letterID(id)] = true
	}
	for _, key := range r.Keys {
		for _, hash := range history.KeyHashes(key) {
			s.Keys[hash] = true
		}
	}
	if filter := (inspect.Filter{Causes: r.Causes, Reasons: r.Reasons, Types: r.Types}); filter.Narrows() {
		s.Passes = func(record *ledger.Record) bool { return filter.Passes(history.Traits(record)) }
	}
	return s
}

func letterID(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

// selectAndDescribe fills in what a person needs in order to judge a selection. It reads the records, which takes seconds for each million.
func (s *Service) selectAndDescribe(ctx context.Context, request *SettleRequest, answer *Settled) (*ledger.Selected, error) {
	selection, causes, matched := request.selection(), inspect.Grouping{By: inspect.ByCause}, map[collectors.KeyHash]bool{}
	passes := selection.Passes
	selection.Passes = func(record *ledger.Record) bool {
		if passes != nil && !passes(record) {
			return false
		}
		causes.Add(history.Traits(record))
		if len(selection.Keys) > 0 {
			matched[record.KeyHash] = true
		}
		return true
	}
	selected, err := s.selectLetters(ctx, selection)
	if err != nil {
		return nil, err
	}

	answer.Causes = append(answer.Causes, causes.Groups()...)
	if more := len(answer.Causes) - mostCauses; more > 0 {
		answer.Causes = answer.Causes[:mostCauses]
		answer.notef("only the largest causes are listed, and there are %d more", more)
	}
	unmatched := slices.DeleteFunc(slices.Clone(request.Keys), func(key string) bool {
		return slices.ContainsFunc(history.KeyHashes(key), func(hash collectors.KeyHash) bool { return matched[hash] })
	})
	if len(unmatched) > 0 {
		answer.notef("no letter was selected for %d of the keys: %s", len(unmatched), examples(unmatched))
	}
	if ids := int64(len(selection.IDs)); selected.Count < ids {
		answer.notef("no letter was selected for %d of the ids", ids-selected.Count)
	}
	if selected.Count == 0 && request.As != collectors.Pending {
		selection = request.selection()
		selection.Settled = true
		if earlier, err := s.selectLetters(ctx, selection); err == nil && earlier.Count > 0 {
			answer.notef("matching letters that are settled already: %d", earlier.Count)
		}
	}
	return selected, nil
}

func examples(keys []string) string {
	var quoted []string
	for _, key := range keys[:min(len(keys), mostUnmatched)] {
		quoted = append(quoted, fmt.Sprintf("%.80q", key))
	}
	if len(keys) > mostUnmatched {
		quoted = append(quoted, "...")
	}
	return strings.Join(quoted, ", ")
}

// selectShown selects those of the letters that were shown which still match.
func (s *Service) selectShown(ctx context.Context, request *SettleRequest, shown *preview, answer *Settled) (*ledger.Selected, error) {
	selection := request.selection()
	if shown.Letters != nil {
		selection.Among = decision.NewSet(shown.Letters)
	} else if past := shown.Latest.Add(time.Millisecond); selection.Until.IsZero() || past.Before(selection.Until) {
		selection.Until = past
	}
	selected, err := s.selectLetters(ctx, selection)
	switch {
	case err != nil:
		return nil, err
	case selected.Count > shown.Count:
		return nil, conflict("more letters match than were shown, so nothing was settled: look at the selection again")
	case selected.Count < shown.Count:
		answer.notef("letters that were shown and no longer match: %d", shown.Count-selected.Count)
	}
	return selected, nil
}

func (s *Service) selectLetters(ctx context.Context, selection ledger.Selection) (selected *ledger.Selected, err error) {
	err = s.limitScans(ctx, func() (err error) {
		selected, err = s.engine.Select(ctx, selection)
		return err
	})
	if errors.Is(err, engine.ErrUnknownFamily) {
		return nil, NotFound("%v", err)
	}
	return selected, err
}
