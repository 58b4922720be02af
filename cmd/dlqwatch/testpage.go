package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"dlqwatch/alerts"
	"dlqwatch/alerts/notify"
	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/serve"
	"dlqwatch/rules"
)

const (
	resolveAttempts = 4
	longestRetry    = 10 * time.Second
)

type testPageCommand struct {
	Name collectors.Family `arg:"" name:"family" help:"A family of the configuration, an adopted one, or adopt:SOURCE for those to come."`
	linkFlags
	stateFlag

	Hold     time.Duration   `placeholder:"DURATION" help:"Keep the incident open this long, so that a phone rings. Ctrl-C resolves it sooner."`
	Receiver string          `placeholder:"NAME" help:"Try only this receiver, such as one that a rule names."`
	Severity *rules.Severity `enum:"critical,error,warning,info" placeholder:"LEVEL" help:"The default is the highest with which the family reaches each receiver."`
}

func (*testPageCommand) Help() string {
	return `Opens an incident that is marked as a test at each of the family's receivers, and resolves it. It has a key of its own, so it touches no real incident. It does wake whoever is on call.

Exit status: 0 when every receiver accepted both events; 1 when one refused an event, or the family pages nobody; 2 when one could not be reached.

Examples:

    dlqwatch test-page booking-transitions
    dlqwatch test-page booking-transitions --hold=2m
    dlqwatch test-page booking-transitions --receiver=chat`
}

// testIncident is the trigger and the resolve for one receiver.
type testIncident struct {
	client           *alerts.Client
	kind             *notify.Kind
	trigger, resolve alerts.Delivery
}

func (c *testPageCommand) Run(ctx context.Context, g *globals) error {
	loaded, err := g.loadWithAdopted(ctx, c.StoragePath, []string{string(c.Name)})
	if err != nil {
		return err
	}
	cfg := loaded.selected
	family := cfg.Family(c.Name)
	names, err := c.receiversOf(cfg, family)
	if err != nil {
		return err
	}
	client, err := alerts.NewClient(cfg.Receivers, g.quietLogger())
	if err != nil {
		return err
	}
	defer client.Close()
	incidents := make([]testIncident, len(names))
	for i, name := range names {
		if incidents[i], err = c.prepare(cfg, family, client, name); err != nil {
			return err
		}
	}

	// Neither a closed terminal nor a closed pipe may leave an incident open.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	if status := c.run(ctx, incidents); status != fine {
		return status
	}
	return nil
}

// receiversOf does not wake several teams on a guess: of the receivers that only rules name, it takes one that pages at most.
func (c *testPageCommand) receiversOf(cfg *config.Config, family *config.Family) ([]string, error) {
	if _, known := cfg.Receivers[c.Receiver]; known {
		return []string{c.Receiver}, nil
	} else if c.Receiver != "" {
		return nil, fmt.Errorf("there is no receiver %q: the configuration has %v", c.Receiver, slices.Sorted(maps.Keys(cfg.Receivers)))
	}
	if len(family.Receivers) > 0 {
		return family.Receivers, nil
	}
	var ofRules []string
	for _, rule := range family.Rules {
		if rule.IsEnabled() {
			ofRules = append(ofRules, rule.Receivers...)
		}
	}
	slices.Sort(ofRules)
	ofRules = slices.Compact(ofRules)
	paging := slices.DeleteFunc(slices.Clone(ofRules), func(name string) bool { return !cfg.Receivers[name].Kind.Pages() })
	switch {
	case len(ofRules) == 0:
		return nil, fmt.Errorf("family %s pages nobody: add an entry under `receivers`, and name it as the family's `receiver`", family.Name)
	case len(paging) > 1:
		return nil, fmt.Errorf("the rules of %s page %s: choose one with --receiver", family.Name, strings.Join(paging, " and "))
	}
	return ofRules, nil
}

func (c *testPageCommand) prepare(cfg *config.Config, family *config.Family, client *alerts.Client, name string) (testIncident, error) {
	receiver := cfg.Receivers[name]
	route, err := client.Route(name)
	if err != nil {
		return testIncident{}, err
	}
	if route.Key == receiver.Kind.Placeholder {
		return testIncident{}, fmt.Errorf("the routing key of receiver %s is a placeholder: %s", name, receiver.Kind.Advice.Refused)
	}
	severity, now := highestSeverity(family, name), time.Now()
	if severity == "" || !severity.AtLeast(receiver.MinSeverity) {
		remark("note: ", fmt.Sprintf("no rule of %s would page %s, whose min_severity is %s", c.Name, name, receiver.MinSeverity))
	}
	facts := engine.ConfiguredFacts(cfg, family, serve.Links{External: c.ExternalURL}, rules.Verdict{Since: now})
	trigger, resolve := alerts.NewTestIncident(now, cfg.Name, c.Name, route, *cmp.Or(c.Severity, &severity), facts)
	return testIncident{client, receiver.Kind, trigger, resolve}, nil
}

// highestSeverity is empty where no rule has the receiver.
func highestSeverity(family *config.Family, receiver string) (highest rules.Severity) {
	for _, rule := range family.Rules {
		if rule.IsEnabled() && slices.Contains(rule.Receivers, receiver) && rule.SeverityOrDefault().AtLeast(highest) {
			highest = rule.SeverityOrDefault()
		}
	}
	return highest
}

// run tries every receiver, whatever becomes of the others, and returns the worst status.
func (c *testPageCommand) run(ctx context.Context, incidents []testIncident) (worst exitStatus) {
	lasting := context.WithoutCancel(ctx)
	var open []testIncident
	for _, t := range incidents {
		status := t.open(lasting)
		if worst = max(worst, status); status == fine {
			open = append(open, t)
		}
	}
	if c.Hold > 0 && len(open) > 0 {
		fmt.Printf("Holding it open for %s. Ctrl-C resolves it now.\n", c.Hold)
		select {
		case <-ctx.Done():
		case <-time.After(c.Hold):
		}
	}
	paged := false
	for _, t := range open {
		status := t.close(lasting)
		worst, paged = max(worst, status), paged || (status == fine && t.kind.Pages())
	}
	if paged && c.Hold <= 0 {
		fmt.Println("It may have closed before anyone was notified. To hear a phone ring, add --hold=2m.")
	} else if paged {
		fmt.Println("If no phone rang, check that the service is enabled and not in maintenance, and its urgency and escalation policy.")
	}
	return worst
}

func (t testIncident) open(ctx context.Context) exitStatus {
	verb := "Posting to"
	if t.kind.Pages() {
		verb = "Paging"
	}
	fmt.Printf("%s receiver %s for %s, with severity %s.\n", verb, t.trigger.Route.Receiver, t.trigger.Page.Component, t.trigger.Page.Severity)
	outcome := t.client.Send(ctx, t.trigger)
	if outcome.Result == notify.Accepted {
		fmt.Println(t.kind.Subject(), "accepted the trigger:", t.trigger.DedupKey)
		return fine
	}
	status := t.explain(t.trigger, outcome)
	if t.kind.Role != notify.Chat && outcome.Result == notify.Failed && t.client.Send(ctx, t.resolve).Result == notify.Accepted {
		remark("", "The trigger may have arrived all the same, so it was resolved.")
	}
	return status
}

func (t testIncident) close(ctx context.Context) exitStatus {
	time.Sleep(t.kind.Pace.Interval)
	outcome := t.client.Send(ctx, t.resolve)
	for attempt := 1; attempt < resolveAttempts && outcome.Result != notify.Accepted && outcome.Result != notify.Refused; attempt++ {
		remark("", "Trying the resolve again: "+outcome.Reason)
		time.Sleep(min(longestRetry, max(outcome.RetryAfter, time.Duration(attempt)*time.Second/2)))
		outcome = t.client.Send(ctx, t.resolve)
	}
	if outcome.Result == notify.Accepted {
		fmt.Println(t.kind.Subject(), "accepted the resolve.")
		return fine
	}
	status := t.explain(t.resolve, outcome)
	if t.kind.Pages() {
		remark("", "The test incident is still open: resolve it in "+t.kind.Title+".")
	}
	return status
}

func (t testIncident) explain(event alerts.Delivery, outcome notify.Outcome) exitStatus {
	name := event.Route.Receiver
	if outcome.Result == notify.Failed {
		remark("", fmt.Sprintf("The %s did not reach %s: %s", event.Action(), t.kind.Title, outcome.Reason),
			fmt.Sprintf("Check the `url` of receiver %s, and the proxy and the CA under its `http_config`.", name))
		return unreadable
	}
	advice := t.kind.Advice.Refused
	if outcome.Result == notify.Throttled {
		advice = t.kind.Advice.Throttled
	}
	remark("", fmt.Sprintf("%s refused the %s: %s", t.kind.Subject(), event.Action(), outcome.Reason), fmt.Sprintf("For receiver %s: %s.", name, advice))
	return failing
}
