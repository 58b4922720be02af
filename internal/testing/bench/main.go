// Command bench measures the built dlqwatch beside its peers and the bare requests, all as real processes.
// It prints a Markdown table for each scenario. docs/reference/performance.md has the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"dlqwatch/internal/testing/servers"
)

type options struct {
	Scenarios    []string      `name:"run" default:"${usual}" enum:"all,${names}" placeholder:"NAME" help:"Some of ${names}; or all. The default is ${usual}."`
	KMinion      string        `name:"kminion" type:"existingfile" placeholder:"PATH" help:"The binary of KMinion."`
	NATSExporter string        `name:"nats-exporter" type:"existingfile" placeholder:"PATH" help:"The binary of prometheus-nats-exporter."`
	Binary       string        `type:"existingfile" placeholder:"PATH" help:"The dlqwatch to measure. The default is what make build gives."`
	Rounds       int           `default:"3" help:"How many samples go into a median of costs."`
	Interval     time.Duration `default:"2s" help:"The poll interval where cost is measured for each poll. Pages and idling always use dlqwatch's default."`
	Stores       []string      `default:"${stores}" enum:"${stores},jetstream-no-direct" placeholder:"NAME" help:"Some of ${stores}, for the scenarios that repeat on each. jetstream-no-direct is a backlog in a stream without allow_direct."`
	Consumers    []string      `default:"${consumers}" enum:"${consumers}" placeholder:"NAME" help:"Some of ${consumers}, for the estates. On Kafka, moving is through an old backlog and then a watched one."`
	Letters      int           `default:"1000000" help:"The size of a backlog, a multiple of 100. letters-10m takes ten times as many. The targets are for the default."`
	Chart        string        `type:"path" placeholder:"FILE" help:"Draw the comparisons with the peers as SVG."`
}

func (o *options) Validate() error {
	if o.Rounds < 1 || o.Interval < time.Second {
		return errors.New("--rounds must be at least 1, and --interval at least 1s")
	}
	return nil
}

const consumerStates = "still,moving,keeping-up"

type scenario struct {
	name  string
	usual bool
	run   func(*scene) error
}

var scenarios = []scenario{
	{"kafka", true, compareOnFakeKafka},
	{"jetstream", true, compareOnJetStream},
	{"traffic", true, readTraffic},
	{"payloads", true, readPayloads},
	{"causes", true, workOutCauses},
	{"page", true, timePages},
	{"letters", true, holdLetters},
	{"busy", true, pageWhileBusy},
	{"adopt", true, adoptDLQs},
	{"idle", false, idle},
	{"real-kafka", false, compareOnRealKafka},
	{"postgres", false, pollLargeTable},
	{"letters-10m", false, holdTenTimesTheLetters},
	{"steady", false, holdSteady},
	{"flood", false, pageUnderFlood},
	{"ids", false, rememberIDs},
	{"distance", false, pollFromAfar},
	{"scale", false, scaleUp},
	{"churn", false, churn},
}

// A scene is one scenario's run.
type scene struct {
	options
	ctx   context.Context
	size  sizes
	floor string // the binary
	table *table
}

func main() {
	var names, usual []string
	for _, s := range scenarios {
		if names = append(names, s.name); s.usual {
			usual = append(usual, s.name)
		}
	}
	var o options
	command := kong.Parse(&o, kong.Name("bench"), kong.Vars{
		"names": strings.Join(names, ","), "usual": strings.Join(usual, ","), "stores": "kafka,real-kafka,jetstream,postgres",
		"consumers": consumerStates,
	})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	size := fullSize
	size.letters = o.Letters
	_, err := run(ctx, o, size, os.Stdout)
	stop()
	command.FatalIfErrorf(err)
}

// run fails when a scenario cannot be measured, or a contestant gives a wrong value. A missed target is only reported.
func run(ctx context.Context, o options, size sizes, out io.Writer) ([]*table, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("the benchmark reads /proc, so it needs Linux")
	}
	floor, err := build(ctx, &o)
	if err != nil {
		return nil, err
	}
	for _, binary := range slices.DeleteFunc([]string{o.Binary, o.KMinion, o.NATSExporter, floor}, func(path string) bool { return path == "" }) {
		if err := uncache(binary); err != nil {
			return nil, err
		}
	}
	fmt.Fprintln(out, machine())
	var tables []*table
	for _, chosen := range scenarios {
		if ctx.Err() != nil || !slices.Contains(o.Scenarios, chosen.name) && !slices.Contains(o.Scenarios, "all") {
			continue
		}
		fmt.Fprintf(out, "\n## %s\n\n", chosen.name)
		s := &scene{options: o, ctx: ctx, size: size, floor: floor, table: &table{}}
		if failure := s.unlessMissing(chosen.run(s)); failure != nil {
			s.table.note("FAILED: %v", failure)
			err = errors.Join(err, fmt.Errorf("%s: %w", chosen.name, failure))
		}
		s.table.note("Load average at the end: %s.", loadAverage())
		fmt.Fprint(out, s.table)
		tables = append(tables, s.table)
	}
	fmt.Fprintf(out, "\n%s\n", summary(tables))
	if o.Chart != "" && err == nil {
		err = os.WriteFile(o.Chart, []byte(chart(tables)), 0o644)
	}
	return tables, err
}

// unlessMissing turns the lack of a program into a note.
func (s *scene) unlessMissing(err error) error {
	if missing, ok := errors.AsType[*servers.MissingError](err); ok {
		s.table.note("Skipped a part: %v.", missing)
		return nil
	}
	return err
}

func (s *scene) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
	case <-s.ctx.Done():
	}
	return s.ctx.Err()
}
