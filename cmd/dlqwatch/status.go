package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"dlqwatch/internal/audit"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/serve"
	"dlqwatch/internal/snapshot"
)

type statusCommand struct {
	outputFlag
	stateFlag
}

func (*statusCommand) Help() string {
	return `Takes one reading of the sources, and lists the families worst first. It goes on from the state of serve, if there is one. It pages nobody and stores nothing, so it can run beside serve. A rule that is true counts as firing, since one read cannot wait out its "for".

Exit status: 2 when something could not be read, else 1 when a rule fires, else 0.

Examples:

    dlqwatch status
    dlqwatch status --family=booking-transitions
    dlqwatch status --output=json | jq '.families[] | {name, totals}'`
}

func (c *statusCommand) Run(ctx context.Context, g *globals) error {
	out := newConsole("connecting")
	loaded, err := g.loadWithAdopted(ctx, c.StoragePath, g.Families)
	if err != nil {
		out.endProgress()
		return err
	}
	cfg, coverage := loaded.selected.Frozen(), make(chan snapshot.Coverage, 1)
	go func() { coverage <- snapshot.CoverageIn(audit.Unwatched(ctx, cfg, g.quietLogger())) }()
	state, unread := c.readState(ctx, cfg, g.quietLogger())
	snap, err := engine.Once(ctx, cfg, state, g.quietLogger(), serve.Links{}, func(snap *snapshot.Snapshot) { out.say(stillReading(snap)) })
	out.endProgress()
	if err != nil {
		return err
	}
	snap.Coverage = <-coverage
	noteLack(state, "rules that fired earlier, letters that were lost or have no time of failure, and resolvers that are gone")
	for _, f := range snap.Families {
		if state.Lack == nil {
			noteWaitingRules(f)
		}
		asOfOneRead(f)
	}
	slices.SortStableFunc(snap.Families, worseFamily)
	if c.wantsJSON() {
		err = printJSON(snap)
	} else {
		err = printStatus(out, cfg, snap)
	}
	if err != nil {
		return err
	}
	if unread = slices.Concat(unreadParts(snap), loaded.unlisted, unread); len(unread) > 0 {
		remark("not read: ", unread...)
		return unreadable
	}
	if slices.ContainsFunc(snap.Families, func(f *snapshot.Family) bool { return len(firingRules(f)) > 0 }) {
		return failing
	}
	return nil
}

func stillReading(snap *snapshot.Snapshot) string {
	whole := 0
	for _, f := range snap.Families {
		if f.Complete {
			whole++
		}
	}
	return fmt.Sprintf("reading, %d of %d families done", whole, len(snap.Families))
}

// noteWaitingRules names the rules that count as firing here, and do not fire yet in serve.
func noteWaitingRules(f *snapshot.Family) {
	for _, rule := range f.Rules {
		if rule.Pending && !rule.Firing {
			remark("note: ", fmt.Sprintf("%s: %s is true, but serve fires it only when that has lasted its `for`", f.Name, rule.Name))
		}
	}
}

// asOfOneRead replaces what only a process that keeps watching can tell. Its counts since the start would be a false 0.
func asOfOneRead(f *snapshot.Family) {
	for i := range f.Rules {
		rule := &f.Rules[i]
		rule.Firing = rule.Firing || rule.Pending
	}
	if n := f.Totals.Replayed; n != nil && *n == 0 {
		f.Totals.Replayed = nil
	}
	if f.Totals.Mismatched == nil {
		return
	}
	var waiting uint64
	for _, consumer := range f.Consumers {
		if consumer.Unsupported != nil {
			waiting += uint64(*consumer.Unsupported)
		} else if consumer.Mismatched != nil && (consumer.LagMessages == nil || *consumer.LagMessages > 0) {
			f.Totals.Mismatched = nil
			return
		}
	}
	f.Totals.Mismatched = &waiting
}

// unreadParts gives each cause once.
func unreadParts(snap *snapshot.Snapshot) []string {
	var parts []string
	down := map[string]bool{}
	for _, source := range snap.Sources {
		if down[string(source.Name)] = !source.Up; !source.Up {
			parts = append(parts, fmt.Sprintf("source %s: %s", source.Name, source.Error))
		}
	}
	var partial []string
	for _, f := range snap.Families {
		for _, p := range f.Problems {
			part := fmt.Sprintf("source %s, %s: %s", p.Source, p.Resource, p.Detail)
			if p.Kind.Blinds() && !down[string(p.Source)] && !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
		if !f.Complete {
			partial = append(partial, string(f.Name))
		}
	}
	if len(parts) == 0 && len(partial) > 0 {
		parts = append(parts, "a part of "+strings.Join(partial, ", ")+": try again, with --log.level=debug if it stays so")
	}
	return parts
}
