package api

import (
	"context"
	"net/http"
	"net/url"

	"dlqwatch/internal/access"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/journal"
	"dlqwatch/internal/report"
)

// Verify checks this process's log of decisions, and its journal's. It needs a login for all families, since a log is about all.
func (s *Service) Verify(ctx context.Context, login access.Login, kept []decision.Hash) ([]decision.Verification, error) {
	if err := login.NeedEverywhere(access.Viewer); err != nil {
		return nil, err
	}
	own, err := fromFolder(ctx, s, func(f report.Folder) (decision.Verification, error) {
		return f.History.VerifyDecisions(ctx, "ledger", kept), nil
	})
	logs := []decision.Verification{own}
	if cfg := s.engine.Config(); cfg.Journal != nil && err == nil {
		// A connection of its own keeps a long check from delaying decisions.
		shared := journal.OpenReadOnly(*cfg.Journal, cfg.Name)
		defer shared.Close()
		logs = append(logs, decision.Verify(ctx, "journal", shared, kept))
	}
	return logs, err
}

func (s *Service) getVerification(r *http.Request, login access.Login) ([]decision.Verification, error) {
	values, err := knownParameters(r, "hash")
	if err != nil {
		return nil, err
	}
	kept, err := decision.ParseHashes(values["hash"])
	if err != nil {
		return nil, Invalid("hash: %v", err)
	}
	return s.Verify(r.Context(), login, kept)
}

// Verify checks the server's logs of decisions.
func (c *Client) Verify(ctx context.Context, kept []decision.Hash) ([]decision.Verification, error) {
	return get[[]decision.Verification](ctx, c, verifyPath, url.Values{"hash": decode.Words(kept...)})
}
