package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/engine"
)

// MaxWhyBytes bounds the reason of a decision.
const MaxWhyBytes = 1000

var decisionIDForm = regexp.MustCompile(`^[A-Za-z0-9_-]{8,64}$`)

// checkDecisionFields checks the fields that every decision of a person has. The id may be empty.
func checkDecisionFields(id decision.ID, by, why string) error {
	switch {
	case len(why) > MaxWhyBytes:
		return Invalid("why has %d bytes, and the limit is %d", len(why), MaxWhyBytes)
	case !access.ValidName(by):
		return Invalid("by must be a name of up to %d printable characters", access.MaxNameBytes)
	case id != "" && !decisionIDForm.MatchString(string(id)):
		return Invalid("an id has 8 to 64 letters, digits, `_` and `-`")
	}
	return nil
}

// checkFamilies refuses a name that no shard runs. It suggests only families that the login may know of.
func (s *Service) checkFamilies(login access.Login, names ...collectors.Family) error {
	cfg := s.engine.Config()
	var known []collectors.Family
	for _, family := range slices.Concat(cfg.Families, cfg.Elsewhere) {
		if login.May(access.Viewer, family.Name) {
			known = append(known, family.Name)
		}
	}
	for _, name := range names {
		switch {
		case slices.Contains(known, name):
		case len(known) == 0:
			return fmt.Errorf("there is no family %s", decode.Quote(string(name)))
		default:
			return fmt.Errorf("there is no family %s: %s", decode.Quote(string(name)), decode.Advise(string(name), known))
		}
	}
	return nil
}

// checkDecides keeps a trial run, which may share its folder or its journal with the real one, from ending real incidents.
func (s *Service) checkDecides() error {
	if s.engine.Current().DryRun {
		return conflict("serve runs with --dry-run, so it takes no decision")
	}
	return nil
}

// decide returns once an entry is durable.
func (s *Service) decide(ctx context.Context, entry decision.Entry) error {
	err := s.engine.Decide(ctx, entry)
	if errors.Is(err, engine.ErrOutcomeUnknown) {
		return &access.Refusal{Status: http.StatusGatewayTimeout, Reason: err.Error()}
	}
	return err
}
