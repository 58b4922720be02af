package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"dlqwatch/collectors"
	"dlqwatch/internal/api"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/snapshot"
	"dlqwatch/rules"
)

type silenceCommand struct {
	Names  []collectors.Family   `arg:"" optional:"" name:"family" help:"The families, or '*' for all."`
	Source collectors.SourceName `placeholder:"NAME" help:"Instead of families, every family that reads from this source."`
	Rule   []rules.Name          `placeholder:"RULE" sep:"none" help:"Only this rule. May be repeated; the default is all."`
	For    string                `placeholder:"DURATION" help:"For how long, such as 30m or 2d. The default is 1h."`
	Why    string                `placeholder:"TEXT" help:"The reason. It is kept for good, and shown without a login beside a rewind that it announces, so leave keys and personal data out of it."`
	byFlag

	List   bool         `help:"List the silences that have not ended, those of the file too."`
	Lift   *decision.ID `placeholder:"ID" help:"End this silence now."`
	Output string       `short:"o" enum:"table,json,csv" default:"table" placeholder:"FORMAT" help:"table (the default), json or csv."`
	serverFlags
}

func (*silenceCommand) Help() string {
	return `Holds back the pages of a running serve for a time. Open incidents still resolve, and a rule that is firing when the silence ends pages then. A rewind of a consumer under it counts as announced.

Exit status: 1 when serve refuses the request; 2 when it could not be asked or could not store the decision; else 0.

Examples:

    dlqwatch silence booking-transitions --rule=lag-age --for=2h --why='Rebuilding the projection'
    dlqwatch silence --source=main --for=30m --why='Broker upgrade'
    dlqwatch silence --list
    dlqwatch silence --lift=K7Q2ZC4MXW3BN5TD`
}

func (c *silenceCommand) Validate() error {
	if err := c.serverFlags.Validate(); err != nil {
		return err
	}
	describesOne := c.For != "" || len(c.Rule) > 0 || c.Source != ""
	switch {
	case c.List && (c.Lift != nil || describesOne || c.Why != ""):
		return errors.New("--list takes only families")
	case c.Lift != nil && (describesOne || len(c.Names) > 0):
		return errors.New("--lift takes only the id, and ends the whole silence")
	case c.List || c.Lift != nil:
		return nil
	case strings.TrimSpace(c.Why) == "":
		return errors.New("--why is missing: say why, for whoever finds the silence")
	}
	_, err := c.length()
	return err
}

func (c *silenceCommand) length() (model.Duration, error) {
	text := cmp.Or(strings.TrimSpace(c.For), "1h")
	length, err := model.ParseDuration(text)
	if err != nil || time.Duration(length) < time.Second {
		return 0, fmt.Errorf("--for: %q is not a length of a second or more: write whole numbers with units, such as 30m, 1h30m or 2d", text)
	}
	return length, nil
}

func (c *silenceCommand) Run(ctx context.Context, g *globals) error {
	for _, name := range g.Families {
		c.Names = append(c.Names, collectors.Family(name))
	}
	c.Names = splitAtCommas(c.Names)
	clients, err := c.clients()
	switch {
	case err != nil:
		return callFailed(err)
	case c.List:
		return c.list(ctx, clients)
	case c.Lift != nil:
		id := decision.ID(strings.TrimSpace(string(*c.Lift)))
		return c.decide(clients, "Lifted the silence of", func(client *api.Client) (api.Silenced, error) { return client.Lift(ctx, id, c.by(), c.Why) })
	case len(c.Names) == 0 && c.Source == "":
		remark("dlqwatch: ", "say what to silence: one or more families, '*' for all, or --source")
		return unreadable
	}
	length, _ := c.length() // Validate has refused a wrong one.
	// Every server gets the same id, so that one --lift ends it everywhere, and a journal takes it once.
	request := api.SilenceRequest{Families: c.Names, Source: c.Source, Rules: splitAtCommas(c.Rule), For: length, Why: c.Why, By: c.by(), ID: decision.NewID()}
	return c.decide(clients, "Silenced", func(client *api.Client) (api.Silenced, error) { return client.Silence(ctx, request) })
}

// askEach is askAll with the answers and the failures apart.
func askEach[T any](clients []*api.Client, ask func(*api.Client) (T, error)) (answers []T, failures []error) {
	all, errs := askAll(clients, ask)
	for i, err := range errs {
		if err != nil {
			failures = append(failures, err)
		} else {
			answers = append(answers, all[i])
		}
	}
	return answers, failures
}

// decide asks every server. Once one has agreed, a shard that has nothing to do with the silence is no failure.
func (c *silenceCommand) decide(clients []*api.Client, done string, ask func(*api.Client) (api.Silenced, error)) error {
	answers, failures := askEach(clients, ask)
	if len(answers) > 0 {
		failures = slices.DeleteFunc(failures, func(err error) bool { return api.StatusOf(err) == http.StatusNotFound })
		if err := c.tell(done, answers); err != nil {
			return err
		}
	}
	status := reportFailures(failures)
	if slices.ContainsFunc(failures, outcomeIsUnknown) {
		remark("", "The decision may or may not hold: `dlqwatch silence --list` tells. It is safe to repeat the command.")
	}
	return status
}

func reportFailures(failures []error) (worst exitStatus) {
	for _, err := range failures {
		worst = max(worst, callFailed(err))
	}
	return worst
}

func (c *silenceCommand) tell(done string, answers []api.Silenced) error {
	result := answers[0]
	for _, other := range answers[1:] {
		result.Notes = append(result.Notes, other.Notes...)
	}
	slices.Sort(result.Notes)
	result.Notes = slices.Compact(result.Notes)
	remark("note: ", result.Notes...)
	switch c.Output {
	case jsonOutput:
		return printJSON(result)
	case csvOutput:
		return c.print([]snapshot.Silence{result.Silence})
	}
	sentence := fmt.Sprintf("%s %s (%s)", done, scopeOf(result.Silence), rulesOf(result.Silence))
	if c.Lift == nil {
		sentence += fmt.Sprintf(" until %s. To end it sooner: dlqwatch silence --lift=%s", moment(result.Until).text, result.ID)
	}
	_, err := fmt.Println(plain(sentence, maxNoteBytes).text)
	return err
}
