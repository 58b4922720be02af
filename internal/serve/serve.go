// Package serve runs the exporter: the state folder, the engine and the listener, from start to shutdown.
package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/common/version"
	toolkit "github.com/prometheus/exporter-toolkit/web"

	"dlqwatch/alerts"
	"dlqwatch/internal/api"
	"dlqwatch/internal/audit"
	"dlqwatch/internal/config"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/journal"
	"dlqwatch/internal/metrics"
	"dlqwatch/internal/store"
	"dlqwatch/internal/web"
)

const (
	requestTimeout  = 30 * time.Second
	idleTimeout     = 5 * time.Minute
	shutdownTimeout = time.Second
	// socketTimeout is how long a start or a stop waits for the socket, whose disk may hang.
	socketTimeout = 500 * time.Millisecond
)

// Options mirrors the flags of `dlqwatch serve`.
type Options struct {
	// Load reads the configuration, at start and for each reload.
	Load func() (*config.Config, error)
	// Reloads asks for a reload. It may be nil.
	Reloads <-chan os.Signal
	// Watch reloads the configuration when its file changes. It may be nil.
	Watch           *Watch
	ListenAddress   string
	WebConfigFile   string
	ExternalURL     *url.URL // nil for this host's own address
	EnableLifecycle bool
	StoragePath     string
	DryRun          bool
	Log             *slog.Logger
	// DroppedLogLines counts the lines that Log has lost. It is nil for a log that loses none.
	DroppedLogLines func() uint64
}

// Run serves until ctx ends, and returns with the state saved. A source that is down is no error.
func Run(ctx context.Context, o Options) error {
	cfg, err := o.load()
	if err != nil {
		return err
	}
	if err := toolkit.Validate(o.WebConfigFile); err != nil {
		return fmt.Errorf("--web.config.file: %w", err)
	}
	stored, err := store.Open(o.StoragePath, o.Log)
	if err != nil {
		return err
	}
	defer stored.Close()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.ListenAddress)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --web.listen-address", err)
	}
	defer listener.Close()
	if o.ExternalURL == nil {
		o.ExternalURL = ownURL(listener.Addr().(*net.TCPAddr))
	}

	options := engine.Options{Store: stored, Log: o.Log, Open: config.Source.Open, DryRun: o.DryRun, Links: Links{External: o.ExternalURL}}
	options.OpenJournal = journal.Open
	options.Audit = &engine.Audit{Settings: new(audit.Auditor).Run, Letters: audit.Letters}
	if o.DryRun {
		options.Sender = alerts.DryRun{Log: o.Log}
	}
	e, err := engine.New(cfg, options)
	if err != nil {
		return err
	}
	o.Log.Info("dlqwatch has started", "version", version.Version, "name", cfg.Name, "status_page", o.ExternalURL.Redacted(), "dry_run", o.DryRun)
	o.warnOfClearPasswords(cfg, listener.Addr())
	return o.serve(ctx, e, listener)
}

func (o Options) load() (*config.Config, error) {
	cfg, err := o.Load()
	if err != nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings {
		o.Log.Warn("The configuration may not be what was meant", "warning", warning.String())
	}
	return cfg, nil
}

func (o Options) serve(ctx context.Context, e *engine.Engine, listener net.Listener) error {
	service := api.New(e, o.StoragePath, o.Log)
	reload := func(ctx context.Context) error {
		err := e.Reload(ctx, o.load)
		if err == nil {
			o.warnOfClearPasswords(e.Config(), listener.Addr())
		}
		return err
	}
	routes := web.Options{Current: e.Current, Hung: e.Hung, ExternalURL: o.ExternalURL, API: service}
	if o.DroppedLogLines != nil {
		routes.Collectors = append(routes.Collectors, metrics.DroppedLogLines(o.DroppedLogLines))
	}
	if o.EnableLifecycle {
		routes.Reload = reload
	}
	server := &http.Server{
		ErrorLog:    slog.NewLogLogger(o.Log.Handler(), slog.LevelDebug),
		ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: idleTimeout,
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running sync.WaitGroup
	running.Go(func() { e.Run(ctx) })
	if o.Watch != nil {
		running.Go(func() { o.Watch.run(ctx, func() error { return reload(ctx) }) })
	}
	running.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-o.Reloads:
				_ = reload(ctx) // the engine logs the outcome
			case <-ctx.Done():
			}
		}
		o.Log.Info("dlqwatch is stopping")
		deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		if server.Shutdown(deadline) != nil {
			_ = server.Close() // cuts off the slow clients
		}
	})
	socketTried, socketClosed := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(socketClosed)
		service.ServeSocket(ctx, socketTried)
	}()
	awaitSocket(socketTried)
	err := o.serveListener(listener, server, web.Handler(routes), service.Guard)
	stop()
	running.Wait()
	awaitSocket(socketClosed)
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func awaitSocket(done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(socketTimeout):
	}
}

func ownURL(address *net.TCPAddr) *url.URL {
	host := address.IP.String()
	if name, err := os.Hostname(); err == nil && address.IP.IsUnspecified() {
		host = name
	}
	return &url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(address.Port))}
}
