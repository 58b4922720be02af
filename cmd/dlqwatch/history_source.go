package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/api"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/history"
	"dlqwatch/internal/inspect"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/store"
)

// historySource has the letters of one query: in the state folder, or at running processes.
type historySource interface {
	// checkFamilies refuses a mistyped name, which would look like a family without letters.
	checkFamilies(g *globals) error
	list(ctx context.Context, take func(*history.Letter) bool) error
	group(ctx context.Context, into *inspect.Grouping) (letters int, err error)
	// coverage is asked last. With errPartial, the letters that were given are worth printing.
	coverage(context.Context) (historyCoverage, error)
}

// historyCoverage says which letters may be missing from an answer.
type historyCoverage struct {
	history.Coverage
	// stopped is when serve last watched, if it no longer does.
	stopped time.Time
}

var errPartial = errors.New("letters may be missing, since not every server answered")

// open takes how many letters are wanted at most, or 0 for all.
func (c *historyCommand) open(ctx context.Context, query history.Query, expected int) (historySource, error) {
	folder, clients, err := c.folderOrClients()
	if err != nil {
		return nil, err
	}
	if folder != nil {
		return folderHistory{c.StoragePath, folder, query, expected}, nil
	}
	var pagers []history.Pager
	for _, client := range clients {
		pagers = append(pagers, client.Letters)
	}
	merged, err := history.Merge(ctx, pagers, query, min(cmp.Or(expected, api.MaxPageSize), api.MaxPageSize))
	return serverHistory{merged, query}, err
}

type folderHistory struct {
	folder   string
	recorded *store.History
	query    history.Query
	expected int
}

// checkFamilies reads the configuration only for a family without records.
func (f folderHistory) checkFamilies(g *globals) error {
	unrecorded := slices.DeleteFunc(slices.Clone(f.query.Families), func(name collectors.Family) bool { return slices.Contains(f.recorded.Families, name) })
	if len(unrecorded) == 0 {
		return nil
	}
	cfg, err := config.Load(g.ConfigFile, sources.Kinds())
	if err == nil {
		_, err = engine.WithStoredAdoptions(cfg, f.folder).Select(decode.Words(unrecorded...))
	}
	return err
}

func (f folderHistory) list(ctx context.Context, take func(*history.Letter) bool) error {
	return history.List(ctx, f.recorded, f.query, f.expected, take)
}

func (f folderHistory) group(ctx context.Context, into *inspect.Grouping) (int, error) {
	return history.Group(ctx, f.recorded, f.query, into)
}

func (f folderHistory) coverage(ctx context.Context) (c historyCoverage, err error) {
	if c.Coverage, err = history.CoverageOf(f.recorded, f.query); err != nil {
		return c, err
	}
	c.stopped, err = history.LastWatched(ctx, f.recorded, time.Now())
	return c, err
}

type serverHistory struct {
	merged *history.Merged
	query  history.Query
}

func (s serverHistory) checkFamilies(*globals) error {
	known := s.merged.Families()
	for _, name := range s.query.Families {
		if !slices.Contains(known, name) && s.merged.Err() == nil {
			return fmt.Errorf("no server has a family %s: %s", decode.Quote(string(name)), decode.Advise(string(name), known))
		}
	}
	return nil
}

func (s serverHistory) list(ctx context.Context, take func(*history.Letter) bool) error {
	s.merged.List(ctx, take)
	return ctx.Err()
}

// group fetches every letter, because replicas' counts cannot be added up.
func (s serverHistory) group(ctx context.Context, into *inspect.Grouping) (letters int, _ error) {
	err := s.list(ctx, func(letter *history.Letter) bool {
		into.Add(&letter.Letter)
		letters++
		return true
	})
	return letters, err
}

func (s serverHistory) coverage(context.Context) (historyCoverage, error) {
	if err := s.merged.Err(); err != nil {
		return historyCoverage{}, errors.Join(err, errPartial)
	}
	return historyCoverage{Coverage: s.merged.Coverage()}, nil
}
