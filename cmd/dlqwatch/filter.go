package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/inspect"
)

// filterFlags is for the commands that list letters.
type filterFlags struct {
	Since  string     `placeholder:"TIME" help:"Only letters that failed at or after this: 90m, 2d, yesterday, today, a date, or RFC 3339."`
	Until  string     `placeholder:"TIME" help:"Only letters that failed before this. A day means its start, in local time."`
	Reason []string   `placeholder:"TEXT" sep:"none" help:"Only letters whose reason or error holds this text, in any case. May be repeated."`
	Key    []string   `placeholder:"KEY" sep:"none" help:"Only letters with this business key. May be repeated."`
	Type   []string   `placeholder:"TYPE" sep:"none" help:"Only letters of this event type. May be repeated."`
	Cause  []cause.ID `placeholder:"ID" help:"Only letters with this cause, as --group-by=cause shows it. May be repeated."`
	Limit  uint       `placeholder:"N" help:"Print at most this many letters, or groups. The default is all."`

	filter inspect.Filter
}

func (f *filterFlags) Validate() (err error) {
	f.filter = inspect.Filter{Reasons: f.Reason, Keys: f.Key, Types: f.Type, Causes: f.Cause}
	f.filter.Since, f.filter.Until, err = parsePeriod(f.Since, f.Until)
	return err
}

// parsePeriod reads --since and --until. An empty one is the zero time.
func parsePeriod(sinceText, untilText string) (since, until time.Time, err error) {
	now := time.Now()
	if since, err = inspect.ParseMoment(sinceText, now); err != nil {
		return since, until, fmt.Errorf("--since: %w", err)
	}
	if until, err = inspect.ParseMoment(untilText, now); err != nil {
		return since, until, fmt.Errorf("--until: %w", err)
	}
	if !until.IsZero() && !since.Before(until) {
		err = errors.New("--since must be before --until, and a day means its start: all of yesterday is --since=yesterday --until=today")
	}
	return since, until, err
}

// familiesWith adds those of --family to a command's own arguments.
func (g *globals) familiesWith(names []string) []collectors.Family {
	return each(slices.Concat(names, g.Families), func(name string) collectors.Family { return collectors.Family(name) })
}
