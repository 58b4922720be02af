package main

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"dlqwatch/internal/audit"
	"dlqwatch/internal/config"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/snapshot"
)

type auditCommand struct {
	outputFlag
	stateFlag
	All bool `help:"List the checks that pass too. JSON always does."`
}

func (*auditCommand) Help() string {
	return `Holds the configuration and the real settings of topics, streams, consumers, buckets and tables against the policy of each family's event class, and says how to mend what falls short. It changes nothing.

Exit status: 2 when something could not be read, else 1 when a check fails, else 0. A waived check and a gap count for neither.

Examples:

    dlqwatch audit
    dlqwatch audit --family=booking-transitions --all
    dlqwatch audit --output=json | jq '.[] | select(.result == "fail")'`
}

func (c *auditCommand) Run(ctx context.Context, g *globals) error {
	loaded, err := g.loadWithAdopted(ctx, c.StoragePath, g.Families)
	if err != nil {
		return err
	}
	findings, err := auditOnce(ctx, loaded.selected.Frozen(), g.logger())
	if err != nil {
		return err
	}
	if c.wantsJSON() {
		err = printJSON(findings)
	} else {
		_, err = fmt.Print(auditTable(findings, c.All, stdoutPalette()))
	}
	remark("not read: ", loaded.unlisted...)
	has := func(result snapshot.Result) bool {
		// A login that may not list the stores has all the rights that it needs.
		return slices.ContainsFunc(findings, func(f snapshot.Finding) bool { return f.Result == result && f.Check != snapshot.UnwatchedCheck })
	}
	switch {
	case err != nil:
		return err
	case has(snapshot.Unknown) || len(loaded.unlisted) > 0:
		return unreadable
	case has(snapshot.Fail):
		return failing
	}
	return nil
}

func auditOnce(ctx context.Context, cfg *config.Config, log *slog.Logger) ([]snapshot.Finding, error) {
	var auditor audit.Auditor
	findings, letters := auditor.Run(ctx, cfg, log), &snapshot.Snapshot{}
	if dlqs := auditor.DLQsToRead(); dlqs != nil {
		var err error
		// What the engine would log is in the findings.
		if letters, err = engine.Once(ctx, dlqs, engine.EmptyState(), slog.New(slog.DiscardHandler), nil, nil); err != nil {
			return nil, err
		}
	}
	findings = append(append([]snapshot.Finding{}, findings...), audit.Letters(cfg, letters)...)
	audit.Sort(findings)
	return findings, ctx.Err()
}
