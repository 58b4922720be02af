package api

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/access"
	"dlqwatch/internal/history"
	"dlqwatch/internal/inspect"
	"dlqwatch/internal/store"
)

const (
	lettersPath = "/api/v1/letters"

	defaultPageSize = 1000
	// MaxPageSize is the most letters that one answer holds.
	MaxPageSize = 10_000
)

// Letters returns one page of the letters that a query asks for, within the login's families.
func (s *Service) Letters(ctx context.Context, login access.Login, query history.Query, size int) (page history.Page, err error) {
	if query.Families, err = login.Narrow(query.Families); err != nil {
		return page, err
	}
	if size < 1 || size > MaxPageSize {
		return page, Invalid("limit must be a number from 1 to %d: `next` leads to the rest", MaxPageSize)
	}
	err = s.readHistory(ctx, func(recorded *store.History) (err error) {
		if page, err = history.ReadPage(ctx, recorded, query, size); err == nil {
			page.Families = s.knownFamilies(login, recorded)
		}
		return err
	})
	return page, err
}

// Groups counts the letters that a query asks for, within the login's families.
func (s *Service) Groups(ctx context.Context, login access.Login, query history.Query, by inspect.Trait) (grouping *inspect.Grouping, err error) {
	if query.Families, err = login.Narrow(query.Families); err != nil {
		return nil, err
	}
	grouping = &inspect.Grouping{By: by}
	return grouping, s.readHistory(ctx, func(recorded *store.History) error {
		_, err := history.Group(ctx, recorded, query, grouping)
		return err
	})
}

// knownFamilies lists the families that this process runs or has records of, and that the login may view.
func (s *Service) knownFamilies(login access.Login, recorded *store.History) []collectors.Family {
	known := slices.Clone(recorded.Families)
	for _, family := range s.engine.Config().Families {
		known = append(known, family.Name)
	}
	known = slices.DeleteFunc(known, func(family collectors.Family) bool { return !login.May(access.Viewer, family) })
	slices.Sort(known)
	return slices.Compact(known)
}

func (s *Service) getLetters(r *http.Request, login access.Login) (history.Page, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return history.Page{}, Invalid("the query cannot be read: %v", err)
	}
	size := defaultPageSize
	if values.Has("limit") {
		size, _ = strconv.Atoi(values.Get("limit")) // Letters refuses the 0 of a mistake.
		values.Del("limit")
	}
	query, err := history.ParseQuery(values, time.Now())
	if err != nil {
		return history.Page{}, Invalid("%v", err)
	}
	return s.Letters(r.Context(), login, query, size)
}

// Letters returns one page of the letters that a query asks for. A client follows one list at a time.
func (c *Client) Letters(ctx context.Context, query history.Query, size int) (history.Page, error) {
	values := query.Values()
	values.Set("limit", strconv.Itoa(size))
	if query.After == nil {
		c.listing.reset()
	}
	return call[history.Page](ctx, c, request{method: http.MethodGet, path: lettersPath, query: values, affinity: &c.listing})
}
