package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/discover"
)

const routingKeyVariable = "PAGERDUTY_KEY"

type discoverCommand struct {
	Kafka    kafkaFlags    `embed:"" group:"Kafka"`
	NATS     natsFlags     `embed:"" group:"NATS"`
	Postgres postgresFlags `embed:"" group:"PostgreSQL"`

	RoutingKeyFile string        `name:"pagerduty.routing-key-file" type:"existingfile" placeholder:"FILE" group:"PagerDuty" help:"Holds the integration key. The default is the variable PAGERDUTY_KEY."`
	PagerDutyURL   string        `name:"pagerduty.url" placeholder:"URL" group:"PagerDuty" help:"For an account in the EU, https://events.eu.pagerduty.com."`
	Timeout        time.Duration `default:"20s" placeholder:"DURATION" help:"How long a server may take to answer (${default})."`
}

func (*discoverCommand) Help() string {
	return `Finds dead-letter topics, streams, advisory streams and tables by their names, and groups each with the stream and consumers that it belongs to. The envelope is guessed from a few messages. It only looks. What it prints passes check, and holds no secret and no part of a message.

Exit status: 2 when something could not be read, else 0. If a source cannot be reached at all, nothing is printed.

Examples:

    dlqwatch discover --kafka=localhost:9092 > dlqwatch.yml
    KAFKA_PASSWORD=... dlqwatch discover --kafka=kafka-1:9093 --kafka.tls --kafka.username=dlqwatch
    dlqwatch discover --nats=nats://nats-1:4222 --nats.creds-file=dlqwatch.creds
    dlqwatch discover --postgres="$DATABASE_URL"`
}

func (c *discoverCommand) Validate() error {
	if len(c.Kafka.Brokers) == 0 && c.NATS.URL == "" && c.Postgres.DSN == "" {
		return errors.New("say where to look: --kafka=HOST:PORT, --nats=URL or --postgres=DSN")
	}
	if c.Timeout <= 0 {
		return errors.New("--timeout must be more than 0")
	}
	return c.Kafka.refuseSecrets()
}

func (c *discoverCommand) Run(ctx context.Context, g *globals) error {
	var notes notes
	request := discover.Request{Timeout: c.Timeout, Log: g.quietLogger(), Sources: c.sources(&notes), PagerDuty: c.receiver(&notes)}
	out := newConsole("connecting")
	request.Doing = out.say
	result, err := discover.Run(ctx, request)
	out.endProgress()
	if down, ok := errors.AsType[*discover.UnreachableError](err); ok {
		advice := fmt.Sprintf("`dlqwatch discover --help` lists the --%s flags for TLS and logging in.", down.Kind)
		if errors.Is(err, collectors.ErrHarmful) {
			advice = "To go on all the same, add --nats.allow-advisory-capture."
		}
		remark("", "not read: "+down.Error(), advice)
		return unreadable
	}
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out, result.Text); err != nil {
		return fmt.Errorf("write the configuration: %w", err)
	}
	remark("note: ", notes...)
	remark("not read: ", result.Unread...)
	if result.DLQs == 0 {
		remark("", "Found no DLQ. The comments in the configuration say what was sought, and how to name yours.")
	} else {
		remark("", fmt.Sprintf("Found %s. With this saved as dlqwatch.yml, run `dlqwatch status`, then `dlqwatch test-page %s`.",
			counted(result.DLQs, "DLQ"), result.Families[0]))
	}
	if len(result.Unread) > 0 {
		return unreadable
	}
	return nil
}

// notes is what the user has to do before the configuration works.
type notes []string

func (c *discoverCommand) sources(todo *notes) (all []discover.Source) {
	if len(c.Kafka.Brokers) > 0 {
		all = append(all, discover.Source{Kind: config.KafkaSource, Settings: c.Kafka.settings()})
	}
	if c.NATS.URL != "" {
		all = append(all, discover.Source{Kind: config.NATSSource, Settings: c.NATS.settings(todo)})
	}
	if c.Postgres.DSN != "" {
		all = append(all, discover.Source{Kind: config.PostgresSource, Settings: c.Postgres.settings(todo)})
	}
	return all
}

func (c *discoverCommand) receiver(todo *notes) []discover.Setting {
	settings := secret("routing_key", c.RoutingKeyFile, routingKeyVariable)
	if c.RoutingKeyFile == "" && os.Getenv(routingKeyVariable) == "" {
		const mend = `export the integration key as ` + routingKeyVariable + `, and set routing_key to "${` + routingKeyVariable + `}"`
		settings = []discover.Setting{discover.Text("routing_key", strings.Repeat("0", 32)).Remark("a placeholder: " + mend)}
		*todo = append(*todo, "the routing key is a placeholder, and pages nobody: "+mend)
	}
	return append(settings, given("url", c.PagerDutyURL)...)
}
