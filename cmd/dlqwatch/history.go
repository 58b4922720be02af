package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"dlqwatch/collectors"
	"dlqwatch/internal/history"
	"dlqwatch/internal/inspect"
)

type historyCommand struct {
	Names []string `arg:"" optional:"" name:"family" help:"Families, present or past. The default is all."`
	filterFlags
	serverFlags

	State   []collectors.State `placeholder:"STATE" help:"Only letters in this state, such as pending, recovered or lost. May be repeated."`
	GroupBy *inspect.Trait     `enum:"reason,key,type,cause,version,producer,release,consumer,origin,state,day,family" placeholder:"FIELD" help:"Count the letters by one of ${enum}."`
	Output  string             `short:"o" enum:"table,json,csv" default:"table" placeholder:"FORMAT" help:"table (the default), json or csv."`

	// cautions counts those of the letters in a table.
	cautions cautionCounts
}

func (*historyCommand) Help() string {
	return `Lists the letters that serve has recorded, ended ones too, oldest first. It reads the state folder, whether or not serve is running, and changes nothing. With --server it asks those processes instead, and lists each letter once.

Exit status: 2 when the state or a server cannot be read; else 0.

Examples:

    dlqwatch history --key=BK-1041
    dlqwatch history booking-transitions --since=yesterday --until=today --group-by=cause
    dlqwatch history --state=lost --output=csv > lost.csv
    dlqwatch history --state=pending --output=json --server=https://dlqwatch.example.com --user=ana`
}

func (c *historyCommand) Validate() error {
	if err := history.CheckStates(c.State); err != nil {
		return fmt.Errorf("--state: %w", err)
	}
	if slices.Contains(slices.Concat(c.Key, c.Type), "") {
		return errors.New("--key or --type is empty")
	}
	return cmp.Or(c.filterFlags.Validate(), c.serverFlags.Validate())
}

func (c *historyCommand) Run(ctx context.Context, g *globals) error {
	signal.Ignore(syscall.SIGPIPE) // so that `| head` ends it in good order
	out := newConsole("reading the history")
	endProgress := sync.OnceFunc(out.endProgress)
	defer endProgress()
	source, err := c.open(ctx, c.query(g), c.expected())
	if err != nil {
		endProgress()
		return callFailed(err)
	}
	if err := source.checkFamilies(g); err != nil {
		return err
	}

	rows := &list{out: out, format: c.Output, limit: c.Limit}
	letters, err := c.read(ctx, source, rows)
	endProgress()
	var coverage historyCoverage
	if err == nil {
		coverage, err = source.coverage(ctx)
	}
	if err != nil && !errors.Is(err, errPartial) {
		return callFailed(err)
	}
	if err := rows.finish(); errors.Is(err, syscall.EPIPE) {
		return nil
	} else if err != nil {
		return fmt.Errorf("write the letters: %w", err)
	}
	if err != nil {
		remark("dlqwatch: ", strings.Split(err.Error(), "\n")...)
		return unreadable
	}
	remark("", c.summary(rows, letters, coverage)...)
	return nil
}

func (c *historyCommand) query(g *globals) history.Query {
	query := history.Query{Families: g.familiesWith(c.Names), Filter: c.filter}
	query.Filter.States = c.State
	return query
}

// expected is how many letters have to be read at most, or 0 for all. One more than the limit tells whether the list was cut.
func (c *historyCommand) expected() int {
	if c.Limit == 0 || c.GroupBy != nil {
		return 0
	}
	return int(min(c.Limit, math.MaxInt32-1)) + 1
}
