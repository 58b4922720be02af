package main

import (
	"context"
	"errors"
	"net/url"
	"os"
	"os/signal"
	"syscall"
	"time"

	"dlqwatch/internal/serve"
)

type serveCommand struct {
	linkFlags

	ListenAddress   string `name:"web.listen-address" default:":10942" placeholder:"HOST:PORT" help:"Where the metrics and the status page are served (${default})."`
	WebConfigFile   string `name:"web.config.file" placeholder:"FILE" help:"TLS and basic authentication for the listener, as other Prometheus exporters take them."`
	EnableLifecycle bool   `name:"web.enable-lifecycle" help:"Reload the configuration on POST /-/reload. SIGHUP always does."`
	StoragePath     string `name:"storage.path" default:"data" placeholder:"DIR" help:"The folder for the state: positions, incidents, decisions and the history of letters (${default})."`
	DryRun          bool   `name:"dry-run" help:"Log pages instead of sending them, and take no decisions."`

	AutoReloadInterval time.Duration `name:"config.auto-reload-interval" placeholder:"DURATION" help:"Look at the configuration file this often, such as 10s, and reload it when it has changed."`
}

// linkFlags is for the commands that write pages.
type linkFlags struct {
	ExternalURL *url.URL `name:"web.external-url" placeholder:"URL" help:"Where people reach the status page, for the links in pages. A path in it is served too. The default is this host's name and port."`
}

func (f *linkFlags) Validate() error {
	if u := f.ExternalURL; u != nil && (u.Host == "" || (u.Scheme != "http" && u.Scheme != "https")) {
		return errors.New("--web.external-url must be a whole address, such as https://dlqwatch.example.com")
	}
	return nil
}

func (*serveCommand) Help() string {
	return `Examples:

    dlqwatch --config.file=dlqwatch.yml --dry-run
    dlqwatch --storage.path=/var/lib/dlqwatch --web.external-url=https://dlqwatch.example.com
    dlqwatch --family=booking-transitions --family=settlement-reconciliation`
}

func (c *serveCommand) Run(ctx context.Context, g *globals) error {
	serve.PaceGarbage()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // or Go would end the process when the reader of its log has gone
	log := serve.NewLog(os.Stderr, g.loggerTo)
	defer log.Close()
	return serve.Run(ctx, serve.Options{
		Load: g.loadConfig, Reloads: hangups, Log: log.Logger, DroppedLogLines: log.Dropped,
		Watch:         serve.NewWatch(g.ConfigFile, c.AutoReloadInterval),
		ListenAddress: c.ListenAddress, WebConfigFile: c.WebConfigFile, ExternalURL: c.ExternalURL,
		EnableLifecycle: c.EnableLifecycle, StoragePath: c.StoragePath, DryRun: c.DryRun,
	})
}
