package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"dlqwatch/internal/api"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/journal"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/store"
)

// verification is the outcome of `report --verify`. Its JSON form is public.
type verification struct {
	Intact bool                    `json:"intact"`
	Logs   []decision.Verification `json:"logs"`
	// Missing has the kept hashes that are in none of the logs.
	Missing []decision.Hash `json:"missing_hashes"`
}

// verify checks the folder and its journal if there is a folder, and each server. A log that cannot be read is not intact.
func (c *reportCommand) verify(ctx context.Context, g *globals, folder *store.History, clients []*api.Client) error {
	var v verification
	if folder != nil {
		v.Logs = append([]decision.Verification{folder.VerifyDecisions(ctx, "ledger in "+c.StoragePath, c.kept)}, c.verifyJournal(ctx, g)...)
	}
	for _, client := range clients {
		logs, err := client.Verify(ctx, c.kept)
		if err != nil {
			return callFailed(err)
		}
		for _, log := range logs {
			log.Log += " of " + client.Name
			v.Logs = append(v.Logs, log)
		}
	}

	v.Missing = slices.DeleteFunc(append([]decision.Hash{}, c.kept...), func(kept decision.Hash) bool {
		return slices.ContainsFunc(v.Logs, func(log decision.Verification) bool { return slices.Contains(log.Found, kept) })
	})
	v.Intact = v.status() == fine
	if err := printReport(c.Output, v, verification.chapters, writeVerificationCSV); err != nil {
		return err
	}
	return v.status()
}

// verifyJournal returns nothing if the configuration has no journal, or if there is no configuration.
func (c *reportCommand) verifyJournal(ctx context.Context, g *globals) []decision.Verification {
	const name = "journal"
	if _, err := os.Stat(g.ConfigFile); errors.Is(err, fs.ErrNotExist) {
		remark("note: ", fmt.Sprintf("there is no %s, so no journal is checked: --config.file names the configuration", g.ConfigFile))
		return nil
	}
	cfg, err := config.Load(g.ConfigFile, sources.Kinds())
	switch {
	case err != nil:
		return []decision.Verification{{Log: name, Faults: []string{}, Error: "the configuration does not load: " + err.Error()}}
	case cfg.Journal == nil:
		return nil
	}
	shared := journal.OpenReadOnly(*cfg.Journal, cfg.Name)
	defer shared.Close()
	return []decision.Verification{decision.Verify(ctx, name, shared, c.kept)}
}

// status does not take a missing hash for a fault while it may be in a log that could not be read.
func (v verification) status() exitStatus {
	switch {
	case slices.ContainsFunc(v.Logs, func(log decision.Verification) bool { return len(log.Faults) > 0 }):
		return failing
	case slices.ContainsFunc(v.Logs, func(log decision.Verification) bool { return log.Error != "" }):
		return unreadable
	case len(v.Missing) > 0:
		return failing
	}
	return fine
}

// problemsOf is empty for a log that is intact.
func problemsOf(log decision.Verification) []string {
	if log.Error == "" {
		return log.Faults
	}
	return slices.Concat(log.Faults, []string{"it could not be checked: " + log.Error})
}

const missingHashFault = "is in no log: an entry up to it was changed or removed, or it is another process's"

func (v verification) chapters() []chapter {
	logs := tableOf("", v.Logs, func(log decision.Verification) []string {
		newest := ""
		if log.Entries > 0 {
			newest = moment(log.Time).text
		}
		return []string{log.Log, number(log.Entries), newest, string(log.Newest)}
	}, "Log", "Entries", "Newest entry", "Newest hash")
	findings := reportTable{headings: []string{"Log", "Finding"}}
	for _, log := range v.Logs {
		for _, fault := range problemsOf(log) {
			findings.rows = append(findings.rows, []string{log.Log, fault})
		}
		for _, found := range log.Found {
			findings.rows = append(findings.rows, []string{log.Log, fmt.Sprintf("it has the kept hash %s", found)})
		}
	}
	for _, missing := range v.Missing {
		findings.rows = append(findings.rows, []string{"", fmt.Sprintf("the kept hash %s %s", missing, missingHashFault)})
	}

	c := chapter{title: "The decisions are NOT intact", tables: []reportTable{logs, findings}}
	switch v.status() {
	case unreadable:
		c.title = "The decisions could not all be checked"
	case fine:
		c.title = "The decisions are intact"
		c.lines = []string{"Keep the newest hash elsewhere, and give it to --hash next time. Only that shows a log that was written anew."}
	}
	return []chapter{c}
}

func writeVerificationCSV(out io.Writer, v verification) {
	records := [][]string{{"log", "entries", "newest_time", "newest_hash", "result"}}
	for _, log := range v.Logs {
		records = append(records, []string{log.Log, number(log.Entries), csvTime(log.Time), string(log.Newest), cmp.Or(strings.Join(problemsOf(log), "; "), "intact")})
	}
	for _, missing := range v.Missing {
		records = append(records, []string{"", "", "", "", fmt.Sprintf("the kept hash %s %s", missing, missingHashFault)})
	}
	writeCSV(out, records)
}
