// Package api holds what people can ask of a running dlqwatch, and the HTTP routes and the client that carry it.
//
// Each operation is a method of Service that takes the caller's Login and checks it. The routes here and the pages of
// package web only translate, so no rule is written twice. The same routes are served on the web listener and on a
// socket in the storage folder.
package api

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"

	"dlqwatch/internal/access"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/store"
)

// scansAtOnce keeps queries from taking the processors and the memory that paging needs.
const scansAtOnce = 2

// Service is safe for concurrent use.
type Service struct {
	// Guard follows the `access` of the running configuration.
	Guard *access.Guard

	engine *engine.Engine
	folder string
	log    *slog.Logger
	scans  chan struct{}
	// process tells this process from its replicas.
	process string
}

// New returns the service of an engine whose state is in a folder.
func New(e *engine.Engine, folder string, log *slog.Logger) *Service {
	guard := access.NewGuard(func() *access.Settings { return e.Config().Access }, log)
	return &Service{Guard: guard, engine: e, folder: folder, log: log, scans: make(chan struct{}, scansAtOnce), process: rand.Text()}
}

// Mount adds every route of the API to a mux.
func (s *Service) Mount(mux *http.ServeMux) {
	mux.Handle("GET "+lettersPath, route(s, access.Viewer, s.getLetters))
	mux.Handle("GET "+silencesPath, route(s, access.Viewer, s.getSilences))
	mux.Handle("POST "+silencesPath, route(s, access.Operator, withBody(s.Silence)))
	mux.Handle("DELETE "+silencesPath+"/{id}", route(s, access.Operator, s.deleteSilence))
	mux.Handle("POST "+decisionsPath, route(s, access.Operator, withBody(s.Settle)))
	s.mountReport(mux)
}

// limitScans runs work that reads through many letters, once few enough others do.
func (s *Service) limitScans(ctx context.Context, work func() error) error {
	select {
	case s.scans <- struct{}{}:
		defer func() { <-s.scans }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// readHistory gives read the records as they are on the disk now.
func (s *Service) readHistory(ctx context.Context, read func(*store.History) error) error {
	return s.limitScans(ctx, func() error {
		recorded, err := store.OpenHistory(s.folder)
		if err != nil {
			return err
		}
		return read(recorded)
	})
}
