package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"dlqwatch/collectors"
	"dlqwatch/internal/api"
	"dlqwatch/internal/cause"
)

type settleCommand struct {
	Name collectors.Family `arg:"" name:"family" help:"The family whose letters are settled."`
	As   collectors.State  `required:"" placeholder:"STATE" help:"fixed, compensated or discarded. pending takes such a decision back."`
	Why  string            `placeholder:"TEXT" help:"The reason. It is kept for good, so leave keys and personal data out of it."`
	byFlag

	Letter   []string   `placeholder:"ID" sep:"none" help:"The letter with this id, as history and inspect show it in JSON. May be repeated."`
	Key      []string   `placeholder:"KEY" sep:"none" help:"Letters with this business key. May be repeated."`
	KeysFrom *string    `placeholder:"FILE" help:"Letters with any of the keys in this file: one on each line, or a CSV with a key column. - is standard input."`
	Cause    []cause.ID `placeholder:"ID" sep:"none" help:"Letters with this cause, as --group-by=cause shows it. May be repeated."`
	Reason   []string   `placeholder:"TEXT" sep:"none" help:"Letters whose reason or masked error holds this text, in any case. May be repeated."`
	Type     []string   `placeholder:"TYPE" sep:"none" help:"Letters of this event type. May be repeated."`
	Since    *string    `placeholder:"TIME" help:"Letters that failed at or after this: 90m, 2d, yesterday, today, a date, or RFC 3339."`
	Until    *string    `placeholder:"TIME" help:"Letters that failed before this. A day means its start, in local time."`
	All      bool       `help:"Every pending letter of the family."`

	DryRun bool   `name:"dry-run" help:"Show the selection, and decide nothing."`
	Yes    bool   `short:"y" help:"Do not ask, even on a terminal."`
	Output string `short:"o" enum:"table,json,csv" default:"table" placeholder:"FORMAT" help:"table (the default), json or csv."`
	serverFlags

	request api.SettleRequest
}

func (*settleCommand) Help() string {
	return `Ends pending letters by your decision, so that they no longer count or page. It changes nothing in the broker or the table. A letter must match every kind of flag that is given. On a terminal it shows the selection by cause, and asks.

Exit status: 1 when nothing is selected, or you say no; 2 when serve could not be asked or could not store the decision; else 0.

Examples:

    dlqwatch settle booking-transitions --as=fixed --keys-from=replayed.txt --why='Replayed by script, INC-204'
    dlqwatch settle booking-transitions --as=discarded --cause=c1-5f2c81d09a --until=today --why='Load test'
    dlqwatch settle booking-transitions --as=pending --key=BK-1041 --why='Not fixed after all'`
}

func (c *settleCommand) Validate() error {
	if err := c.serverFlags.Validate(); err != nil {
		return err
	}
	// An unset shell variable must not take a bound or a filter away.
	for flag, value := range map[string]*string{"--keys-from": c.KeysFrom, "--since": c.Since, "--until": c.Until} {
		if value != nil && strings.TrimSpace(*value) == "" {
			return fmt.Errorf("%s is empty", flag)
		}
	}
	since, until, err := parsePeriod(*cmp.Or(c.Since, new("")), *cmp.Or(c.Until, new("")))
	if err != nil {
		return err
	}
	c.request = api.SettleRequest{
		Family: c.Name, As: c.As, Why: c.Why, By: c.by(), Letters: splitAtCommas(c.Letter), Keys: c.Key, Causes: splitAtCommas(c.Cause),
		Reasons: c.Reason, Types: c.Type, Since: since, Until: until, All: c.All, DryRun: c.DryRun,
	}
	switch {
	case c.As == "": // The parser reports that it is required.
		return nil
	case strings.TrimSpace(c.Why) == "" && !c.DryRun:
		return errors.New("--why is missing: say why, for whoever reads the history")
	case !c.All && c.KeysFrom == nil && c.Since == nil && c.Until == nil && len(c.Letter)+len(c.Key)+len(c.Cause)+len(c.Reason)+len(c.Type) == 0:
		return errors.New("say which letters, with --letter, --key, --keys-from, --cause, --reason, --type, --since, --until or --all")
	}
	withoutFile := c.request
	withoutFile.All = true
	return withoutFile.Check()
}

// splitAtCommas keeps an empty value, so that it is refused. The parser's own splitting would drop it.
func splitAtCommas[T ~string](values []T) (all []T) {
	for _, value := range values {
		for part := range strings.SplitSeq(string(value), ",") {
			all = append(all, T(strings.TrimSpace(part)))
		}
	}
	return all
}

func (c *settleCommand) Run(ctx context.Context) error {
	if c.KeysFrom != nil {
		keys, err := readKeys(ctx, *c.KeysFrom)
		if err != nil {
			remark("dlqwatch: --keys-from: ", err.Error())
			return unreadable
		}
		if c.request.Keys = append(c.request.Keys, keys...); len(c.request.Keys) == 0 {
			remark("", "Nothing was selected: the file of --keys-from holds no keys.")
			return failing
		}
	}
	clients, err := c.clients()
	if err != nil {
		return callFailed(err)
	}
	servers, err := findReplicas(ctx, clients, c.request)
	if err != nil {
		return callFailed(err)
	}

	shown := servers.selection
	asking := !c.DryRun && !c.Yes && term.IsTerminal(int(os.Stdin.Fd()))
	if err := c.show(shown, asking); err != nil {
		return err
	}
	switch {
	case shown.Letters == 0:
		remark("", c.nothingSelected())
		if slices.ContainsFunc(c.request.Keys, func(key string) bool { return strings.ContainsAny(key, separators) }) {
			remark("", "For several keys, repeat --key. In a file with several columns, give that of the keys the heading `key`.")
		}
		return c.finish(shown, cmp.Or(servers.reportMissed(), failing))
	case c.DryRun:
		remark("", c.sentence(shown.Letters, "would be")+". Nothing was changed.")
		return c.finish(shown, servers.reportMissed())
	case asking && !confirm(ctx, c.sentence(shown.Letters, "will be")+". Go ahead?"):
		remark("", "Nothing was changed.")
		return failing
	}
	return c.decide(ctx, servers)
}

// decide settles what was shown, and tells what each server made of it.
func (c *settleCommand) decide(ctx context.Context, servers *replicas) error {
	answers := servers.settle(ctx, c.request)
	if len(answers) == 0 {
		status := callFailed(errors.Join(servers.missed...))
		if slices.ContainsFunc(servers.missed, outcomeIsUnknown) {
			remark("", "The decision may or may not hold. It is safe to repeat the command, which leaves settled letters as they are.")
		}
		return status
	}

	result := servers.selection
	result.Letters = 0
	for _, client := range servers.clients {
		answer, answered := answers[client]
		prefix := ""
		if len(c.Servers) > 1 {
			prefix = client.Name + ": "
		}
		remark("note: "+prefix, answer.Notes...)
		if answer.Letters > 0 {
			remark(prefix, fmt.Sprintf("%s, by %s (decision %s).", c.sentence(answer.Letters, "now"), answer.By, answer.ID))
		} else if answered {
			remark(prefix, c.nothingSelected())
		}
		if answer.Letters > result.Letters {
			result.Letters, result.ID, result.By = answer.Letters, answer.ID, answer.By
			result.Notes = append(slices.Clip(servers.selection.Notes), answer.Notes...) // JSON needs a list, even an empty one.
		}
	}
	status := servers.reportMissed()
	if result.Letters == 0 {
		status = cmp.Or(status, failing)
	} else if status != fine {
		remark("", "The decision may not have reached every replica. It is safe to repeat the command.")
	}
	if c.remote() && c.By != "" && result.By != "" && result.By != c.By {
		remark("note: ", "--by was ignored: with --server a decision is made under the login's name")
	}
	return c.finish(result, status)
}
