package api

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"time"

	"dlqwatch/internal/access"
	"dlqwatch/internal/history"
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
func (c *Client) Ledger() report.Ledger { return &remoteLedger{client: c} }

type remoteLedger struct {
	client   *Client
	affinity affinity
}

func (l *remoteLedger) Outline(ctx context.Context, query report.Query) (*report.Outline, error) {
	l.affinity.reset()
	outline, err := post[report.Outline](ctx, l.client, outlinePath, query, &l.affinity)
	return &outline, err
}

func (l *remoteLedger) Page(ctx context.Context, query report.PageQuery) (*report.Page, error) {
	page, err := post[report.Page](ctx, l.client, pagePath, query, &l.affinity)
	return &page, err
}

func (l *remoteLedger) Letters(ctx context.Context, records []ledger.RecordID) (lettersByRecord, error) {
	return post[lettersByRecord](ctx, l.client, recordsPath, records, &l.affinity)
}
