// Command dlqwatch-demo shows dlqwatch at work with nothing else installed. It runs a NATS server, the
// services of a small booking platform, the real exporter and a stand-in for PagerDuty, and breaks things.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type options struct {
	WebAddress     string        `name:"web.listen-address" default:"127.0.0.1:10942" placeholder:"HOST:PORT" help:"Where the status page and the metrics are served (${default})."`
	NATSAddress    string        `name:"nats.listen-address" default:"127.0.0.1:0" placeholder:"HOST:PORT" help:"Where NATS listens, without authentication (a free loopback port)."`
	StandInAddress string        `name:"stand-in.listen-address" default:"127.0.0.1:0" placeholder:"HOST:PORT" help:"Where the stand-in for PagerDuty and Prometheus listens (a free loopback port)."`
	WorkloadOnly   bool          `help:"Run no exporter. Start your own on cmd/dlqwatch-demo/dlqwatch.yml."`
	Pause          time.Duration `default:"10s" help:"The story's usual pause between two steps (${default})."`
}

func main() {
	var o options
	kong.Parse(&o, kong.Name("dlqwatch-demo"), kong.Description("Runs dlqwatch on simulated traffic and failures, until Ctrl-C."))

	// A closed pipe must fail a write, not end the process before it has cleaned up.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "dlqwatch-demo:", err)
		os.Exit(1)
	}
}
