package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"dlqwatch/internal/api"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/store"
)

// verification is the outcome of `report --verify`. Its JSON form is public.
type verification struct {
	Intact bool                    `json:"intact"`
	Logs   []decision.Verification `json:"logs"`
	// Missing has the kept hashes that are in none of the logs.
	Missing []decision.Hash `json:"missing_hashes"`
}

// verify checks the folder if there is one, and each server.
func (c *reportCommand) verify(ctx context.Context, folder *store.History, clients []*api.Client) error {
	var v verification
	if folder != nil {
		own, err := folder.VerifyDecisions(ctx, "ledger in "+c.StoragePath, c.kept)
		if err != nil {
			return callFailed(err)
		}
		v.Logs = append(v.Logs, own)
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
	v.Intact = len(v.Missing) == 0 && !slices.ContainsFunc(v.Logs, func(log decision.Verification) bool { return len(log.Faults) > 0 })
	if err := printReport(c.Output, v, verification.chapters, writeVerificationCSV); err != nil || v.Intact {
		return err
	}
	return failing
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
		for _, fault := range log.Faults {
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
	if v.Intact {
		c.title = "The decisions are intact"
		c.lines = []string{"Keep the newest hash elsewhere, and give it to --hash next time. Only that shows a log that was written anew."}
	}
	return []chapter{c}
}

func writeVerificationCSV(out io.Writer, v verification) {
	records := [][]string{{"log", "entries", "newest_time", "newest_hash", "result"}}
	for _, log := range v.Logs {
		records = append(records, []string{log.Log, number(log.Entries), csvTime(log.Time), string(log.Newest), cmp.Or(strings.Join(log.Faults, "; "), "intact")})
	}
	for _, missing := range v.Missing {
		records = append(records, []string{"", "", "", "", fmt.Sprintf("the kept hash %s %s", missing, missingHashFault)})
	}
	writeCSV(out, records)
}
