package api

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"dlqwatch/internal/access"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/history"
	"dlqwatch/internal/journal"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/report"
	"dlqwatch/internal/store"
)

const (
	reportPath = "/api/v1/report"
	verifyPath = reportPath + "/verify"
	// These three carry a report.Ledger, from which `dlqwatch report` merges shards and replicas. They change nothing.
	outlinePath = reportPath + "/outline"
	pagePath    = reportPath + "/page"
	recordsPath = reportPath + "/records"
)

func (s *Service) mountReport(mux *http.ServeMux) {
	mux.Handle("GET "+reportPath, route(s, access.Viewer, s.getReport))
	mux.Handle("GET "+verifyPath, route(s, access.Viewer, s.getVerification))
	mux.Handle("POST "+outlinePath, route(s, access.Viewer, withBody(s.reportOutline)))
	mux.Handle("POST "+pagePath, route(s, access.Viewer, withBody(s.reportPage)))
	mux.Handle("POST "+recordsPath, route(s, access.Viewer, withBody(s.reportRecords)))
}

// Report returns this process's report on the login's families.
func (s *Service) Report(ctx context.Context, login access.Login, query report.Query) (*report.Report, error) {
	if query.Listed < 0 || query.Listed > report.MaxLetters {
		return nil, Invalid("limit must be a number from 0 to %d", report.MaxLetters)
	}
	built, err := report.Build(ctx, query, ledgerOfLogin{s, login})
	if errors.Is(err, report.ErrUnknownFamily) {
		err = NotFound("%v", err)
	}
	return built, err
}

func (s *Service) getReport(r *http.Request, login access.Login) (*report.Report, error) {
	values, err := knownParameters(r, "family", "since", "until", "limit")
	if err != nil {
		return nil, err
	}
	listed := report.DefaultListed
	if values.Has("limit") {
		if listed, err = strconv.Atoi(values.Get("limit")); err != nil {
			listed = -1 // Report refuses it.
		}
		values.Del("limit")
	}
	now := time.Now()
	asked, err := history.ParseQuery(values, now)
	query := report.Query{Families: asked.Families, Since: asked.Filter.Since, Until: asked.Filter.Until, Listed: listed}
	if err == nil {
		err = query.CheckPeriod(now)
	}
	if err != nil {
		return nil, Invalid("%v", err)
	}
	return s.Report(r.Context(), login, query)
}

// knownParameters returns the parameters of a request, and refuses one that is not known.
func knownParameters(r *http.Request, known ...string) (url.Values, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, Invalid("the query cannot be read: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return nil, Invalid("%s is not a parameter: %s", decode.Quote(name), decode.Advise(name, known))
		}
	}
	return values, nil
}

// fromFolder runs one read for a report.
func fromFolder[T any](ctx context.Context, s *Service, read func(report.Folder) (T, error)) (answer T, err error) {
	err = s.readHistory(ctx, func(recorded *store.History) (err error) {
		answer, err = read(report.Folder{History: recorded})
		return err
	})
	return answer, err
}

func (s *Service) reportOutline(ctx context.Context, login access.Login, query report.Query) (_ *report.Outline, err error) {
	if query.Families, err = login.Narrow(query.Families); err != nil {
		return nil, err
	}
	return fromFolder(ctx, s, func(f report.Folder) (*report.Outline, error) { return f.Outline(ctx, query) })
}

// reportPage needs no narrowing, since a page for no family is empty.
func (s *Service) reportPage(ctx context.Context, login access.Login, query report.PageQuery) (*report.Page, error) {
	if err := login.Need(access.Viewer, query.Families...); err != nil {
		return nil, err
	}
	return fromFolder(ctx, s, func(f report.Folder) (*report.Page, error) { return f.Page(ctx, query) })
}

type lettersByRecord = map[ledger.RecordID]*history.Letter

// reportRecords answers for a record of another family as for one that does not exist.
func (s *Service) reportRecords(ctx context.Context, login access.Login, records []ledger.RecordID) (lettersByRecord, error) {
	if len(records) > report.MaxLetters {
		return nil, Invalid("ask for %d records at most", report.MaxLetters)
	}
	letters, err := fromFolder(ctx, s, func(f report.Folder) (lettersByRecord, error) { return f.Letters(ctx, records) })
	maps.DeleteFunc(letters, func(_ ledger.RecordID, l *history.Letter) bool { return !login.May(access.Viewer, l.Family) })
	return letters, err
}

// ledgerOfLogin is this process's ledger as one login may see it.
type ledgerOfLogin struct {
	service *Service
	login   access.Login
}

func (l ledgerOfLogin) Outline(ctx context.Context, query report.Query) (*report.Outline, error) {
	return l.service.reportOutline(ctx, l.login, query)
}

func (l ledgerOfLogin) Page(ctx context.Context, query report.PageQuery) (*report.Page, error) {
	return l.service.reportPage(ctx, l.login, query)
}

func (l ledgerOfLogin) Letters(ctx context.Context, records []ledger.RecordID) (lettersByRecord, error) {
	return l.service.reportRecords(ctx, l.login, records)
}

// Ledger returns the server's ledger, for report.Build.
func (c *Client) Ledger() report.Ledger { return remoteLedger{c} }

type remoteLedger struct{ client *Client }

func (l remoteLedger) Outline(ctx context.Context, query report.Query) (*report.Outline, error) {
	outline, err := post[report.Outline](ctx, l.client, outlinePath, query)
	return &outline, err
}

func (l remoteLedger) Page(ctx context.Context, query report.PageQuery) (*report.Page, error) {
	page, err := post[report.Page](ctx, l.client, pagePath, query)
	return &page, err
}

func (l remoteLedger) Letters(ctx context.Context, records []ledger.RecordID) (lettersByRecord, error) {
	return post[lettersByRecord](ctx, l.client, recordsPath, records)
}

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
