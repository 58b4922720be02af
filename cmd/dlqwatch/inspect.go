package main

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/inspect"
)

type inspectCommand struct {
	Name collectors.Family `arg:"" name:"family" help:"A family of the configuration, or unassigned."`
	outputFlag
	filterFlags
	stateFlag

	Payload bool    `xor:"detail" help:"Print payloads too, and in JSON the headers. They may hold personal data."`
	GroupBy *string `xor:"detail" placeholder:"FIELD" help:"Count the letters by reason, key, type, cause, version, producer, release, consumer, origin, state, day, or a field such as json:region."`

	// trait and field are what GroupBy names.
	trait inspect.Trait
	field *config.ExtraField
}

func (c *inspectCommand) Validate() (err error) {
	if c.GroupBy != nil {
		c.trait = inspect.Trait(*c.GroupBy)
	}
	if c.GroupBy != nil && !slices.Contains(inspect.Traits(), c.trait) {
		c.trait = inspect.ByField
		if c.field, err = config.ParseExtraField(*c.GroupBy); err != nil {
			return fmt.Errorf("--group-by: %w; or one of %s", err, strings.Join(decode.Words(inspect.Traits()...), ", "))
		}
	}
	return c.filterFlags.Validate()
}

func (*inspectCommand) Help() string {
	return `Lists the letters that count as pending, store by store and oldest first. It reads the state folder of serve and the journal, if there are any, so as to agree with serve. It consumes and changes nothing.

Exit status: 2 when something could not be read, so that letters may be missing; else 0.

Examples:

    dlqwatch inspect booking-transitions --since=1h
    dlqwatch inspect booking-transitions --since=yesterday --until=today --reason=SupplierTimeout
    dlqwatch inspect booking-transitions --group-by=cause
    dlqwatch inspect booking-transitions --cause=ID --group-by=json:region
    dlqwatch inspect booking-transitions --key=BK-1041 --payload --output=json`
}

func (c *inspectCommand) Run(ctx context.Context, g *globals) error {
	loaded, err := g.loadWithAdopted(ctx, c.StoragePath, []string{string(c.Name)})
	if err != nil {
		return err
	}
	cfg, alone := loaded.whole.Frozen(), loaded.selected.Frozen()
	signal.Ignore(syscall.SIGPIPE) // so that `| head` ends it in good order
	out := newConsole("reading " + string(c.Name))
	state, journalUnread := c.readState(ctx, alone, g.quietLogger())
	list := c.newList(out)
	outcome, err := inspect.Run(ctx, cfg, inspect.Request{
		Family: c.Name, Filter: c.filter, Payloads: c.Payload, Field: c.field, State: state,
		Take: list.take, Advance: out.advance,
	}, g.quietLogger())
	out.endProgress()
	if err != nil {
		return err
	}
	if err := list.finish(); errors.Is(err, syscall.EPIPE) {
		return nil
	} else if err != nil {
		return fmt.Errorf("write the letters: %w", err)
	}
	noteLack(state, "which letters count as pending, and when those without a time of failure failed")
	remark("note: ", outcome.Notes...)
	remark("not read: ", slices.Concat(journalUnread, outcome.Unread)...)
	if len(outcome.Unread) > 0 {
		remark("", "The list is incomplete.")
	}
	if len(journalUnread)+len(outcome.Unread) > 0 {
		return unreadable
	}
	if !c.wantsJSON() || list.cut {
		remark("", list.summary()...)
	}
	return nil
}
