package api

import (
	"context"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/config"
	"dlqwatch/internal/store"
	"dlqwatch/internal/timeline"
)

// Incidents lists those that were open at some time from since to until, within the login's families, the oldest first.
// No families means all, and a zero time is no bound.
func (s *Service) Incidents(ctx context.Context, login access.Login, families []collectors.Family, since, until time.Time) (incidents []timeline.Entry, err error) {
	search := store.TimelineSearch{Kinds: []timeline.Kind{timeline.Incidents}, Since: since, Until: until}
	if search.Families, err = login.Narrow(families); err != nil {
		return nil, err
	}
	err = s.readHistory(ctx, func(recorded *store.History) (err error) {
		incidents, err = recorded.Timeline(ctx, search, time.Now())
		return err
	})
	return incidents, err
}

// TraceURL is where the running configuration says that traces are.
func (s *Service) TraceURL() config.TraceURL { return s.engine.Config().TraceURL }
