package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"dlqwatch/internal/api"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/report"
)

type reportCommand struct {
	Names []string `arg:"" optional:"" name:"family" help:"Families, present or past. The default is all."`

	Since  string   `placeholder:"TIME" help:"When the period begins: 90m, 2d, yesterday, today, a date, or RFC 3339. The default is the beginning of the records."`
	Until  string   `placeholder:"TIME" help:"When the period ends. A day means its start, in local time. The default is now."`
	Limit  uint     `default:"20" placeholder:"N" help:"List this many pending letters and this many lost ones for each family (${default}). All are counted."`
	Output string   `short:"o" enum:"table,json,csv,markdown" default:"table" placeholder:"FORMAT" help:"table (the default), json, csv or markdown."`
	Verify bool     `help:"Check instead that no decision was changed or removed, and print the newest hash."`
	Hashes []string `name:"hash" placeholder:"HASH" sep:"none" help:"Verify, and check that this hash from an earlier --verify is still in the log. May be repeated."`
	serverFlags

	query report.Query
	kept  []decision.Hash
}

func (*reportCommand) Help() string {
	return `Sums up a period for each family: what failed and why, how the letters ended and by whom, what is pending or was lost, the incidents, replays and silences, and when dlqwatch did not watch. It reads the state folder, whether or not serve is running, and changes nothing.

Exit status: 1 for an unknown family, or when --verify finds a fault; 2 when the state or a server cannot be read; else 0.

Examples:

    dlqwatch report booking-transitions --since=yesterday --output=markdown
    dlqwatch report --since=2027-01-01 --until=2027-02-01 --output=csv > january.csv
    dlqwatch report --server=https://dlqwatch-0.example.com --server=https://dlqwatch-1.example.com --user=finance
    dlqwatch report --verify --hash="$(cat january.hash)"`
}

func (c *reportCommand) Validate() (err error) {
	c.query, c.Verify = report.Query{Listed: int(c.Limit)}, c.Verify || len(c.Hashes) > 0
	if c.query.Since, c.query.Until, err = parsePeriod(c.Since, c.Until); err != nil {
		return err
	}
	if err := c.query.CheckPeriod(time.Now()); err != nil {
		return err
	}
	if c.kept, err = decision.ParseHashes(c.Hashes); err != nil {
		return fmt.Errorf("--hash: %w", err)
	}
	if c.Limit > report.MaxLetters {
		return fmt.Errorf("--limit may be %d at most: `dlqwatch history` lists any number of letters", report.MaxLetters)
	}
	return c.serverFlags.Validate()
}

func (c *reportCommand) Run(ctx context.Context, g *globals) error {
	signal.Ignore(syscall.SIGPIPE) // so that `| head` ends it in good order
	folder, clients, err := c.folderOrClients()
	if err != nil {
		return callFailed(err)
	}
	for _, client := range clients {
		defer client.Close()
	}
	if c.Verify {
		return c.verify(ctx, g, folder, clients)
	}

	ledgers := each(clients, (*api.Client).Ledger)
	if folder != nil {
		ledgers = append(ledgers, report.Folder{History: folder})
	}
	c.query.Families = g.familiesWith(c.Names)
	progress := newConsole("reading the history")
	built, err := report.Build(ctx, c.query, ledgers...)
	progress.endProgress()
	switch {
	case errors.Is(err, report.ErrUnknownFamily):
		return err
	case err != nil:
		return callFailed(err)
	}
	return printReport(c.Output, built, chaptersOf, writeReportCSV)
}

// printReport writes a value to standard output in one of the formats of `report`.
func printReport[T any](format string, value T, chapters func(T) []chapter, writeRows func(io.Writer, T)) (err error) {
	out := bufio.NewWriter(os.Stdout)
	switch format {
	case jsonOutput:
		err = printJSON(value)
	case csvOutput:
		writeRows(out, value)
	case markdownOutput:
		writeMarkdown(out, chapters(value))
	default:
		writeChapters(out, chapters(value))
	}
	if err = errors.Join(err, out.Flush()); err != nil && !errors.Is(err, syscall.EPIPE) {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}
