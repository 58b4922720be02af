package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"dlqwatch/internal/api"
	"dlqwatch/internal/config"
	"dlqwatch/internal/serve"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/natstest"
)

//go:embed dlqwatch.yml
var configuration string

// stateFolder is the default of --storage.path, so that commands in the demo's folder need no flag.
const stateFolder = "data"

const welcome = `dlqwatch is watching a simulated booking platform on NATS JetStream. Nothing leaves this machine.

  Status page    http://%[1]s/
  Letters        http://%[1]s/letters   (user %[4]s, password %[5]s)
  Metrics        http://%[1]s/metrics
  Configuration  %[2]s

Its pages go to a stand-in for PagerDuty, which prints them here. In another terminal, try:

  make build && PATH="$PWD/bin:$PATH" && cd %[3]s
  dlqwatch status
  dlqwatch inspect booking-transitions
  dlqwatch history
  dlqwatch report
  dlqwatch audit

Ctrl-C stops the demo and removes its files.
`

// user is the one login of the demo's own exporter. Its password is new for each run.
const (
	user        = "demo"
	accessBlock = "\naccess:\n  users:\n    " + user + ": {password: %q, role: operator}\n"
)

const workloadWelcome = `A simulated booking platform is running on NATS JetStream. Watch it with cmd/dlqwatch-demo/dlqwatch.yml and:

  DEMO_NATS_URL=%s
  DEMO_STAND_IN_URL=%s

The pages of that dlqwatch are printed here. Ctrl-C stops the demo and removes its files.
`

// run plays the demo until ctx ends or out is closed. Neither is an error.
func run(ctx context.Context, o options, out io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	terminal := &terminal{out: out, closed: stop}
	if err := play(ctx, o, terminal); ctx.Err() == nil {
		return err
	}
	terminal.print("\nThe demo has stopped, and its files are removed.\n")
	return nil
}

func play(ctx context.Context, o options, terminal *terminal) error {
	listener, err := listen(ctx, "stand-in.listen-address", o.StandInAddress)
	if err != nil {
		return err
	}
	defer listener.Close()
	broker, err := startNATS(ctx, o.NATSAddress)
	if err != nil {
		return err
	}
	defer broker.Close()
	conn, err := nats.Connect("", nats.InProcessServer(broker.NATS), nats.Timeout(servers.Patience))
	if err != nil {
		return err
	}
	defer conn.Close()
	platform, err := newPlatform(ctx, conn)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "dlqwatch-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	natsURL, standInURL := broker.NATS.ClientURL(), "http://"+listener.Addr().String()
	standIn := newStandIn(terminal)
	story := story{platform: platform, standIn: standIn, terminal: terminal, pause: o.Pause, failed: map[*flow][]businessKey{}}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return standIn.serve(ctx, listener) })
	group.Go(func() error { return platform.run(ctx) })
	group.Go(func() error {
		if o.WorkloadOnly {
			terminal.print(fmt.Sprintf(workloadWelcome, natsURL, standInURL))
			return story.tell(ctx)
		}
		file, password := filepath.Join(folder, "dlqwatch.yml"), strings.ToLower(rand.Text()[:12])
		// The file's silence must hold whenever Compose runs it. Here it can be short enough for `check` not to warn.
		text := strings.NewReplacer("${DEMO_NATS_URL}", natsURL, "${DEMO_STAND_IN_URL}", standInURL,
			"2099-01-01T00:00:00Z", time.Now().Add(7*day).UTC().Format(time.RFC3339)).Replace(configuration)
		if err := os.WriteFile(file, fmt.Appendf([]byte(text), accessBlock, password), 0o600); err != nil {
			return err
		}
		address, err := startExporter(ctx, group, file, o.WebAddress)
		if err != nil {
			return err
		}
		story.exporter = api.LocalClient(filepath.Join(folder, stateFolder))
		defer story.exporter.Close()
		terminal.print(fmt.Sprintf(welcome, address, file, folder, user, password))
		return story.tell(ctx)
	})
	return group.Wait()
}

// startExporter runs dlqwatch in group, with its state beside the configuration, and returns once it is ready.
func startExporter(ctx context.Context, group *errgroup.Group, file, wanted string) (net.Addr, error) {
	address, err := vacant(ctx, "web.listen-address", wanted)
	if err != nil {
		return nil, err
	}
	group.Go(func() error {
		return serve.Run(ctx, serve.Options{
			Load:          func() (*config.Config, error) { return config.Load(file, sources.Kinds()) },
			ListenAddress: address.String(),
			StoragePath:   filepath.Join(filepath.Dir(file), stateFolder),
			Log:           slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
		})
	})
	return address, servers.Wait(ctx, func(ctx context.Context) error {
		_, err := get(ctx, "http://"+address.String()+"/-/ready")
		return err
	})
}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

func startNATS(ctx context.Context, wanted string) (*natstest.Server, error) {
	address, err := vacant(ctx, "nats.listen-address", wanted)
	if err != nil {
		return nil, err
	}
	return natstest.Start(natstest.Options{Configure: func(o *server.Options) { o.Host, o.Port = address.IP.String(), address.Port }})
}

func listen(ctx context.Context, flag, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is taken, perhaps by another demo or by dlqwatch. Stop that, or take a free port:\n"+
			"  make demo DEMO_ARGS=--%s=127.0.0.1:0", address, flag)
	}
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	return listener, nil
}

// vacant tries an address for a server that opens its own listener, and fills in a port of 0.
func vacant(ctx context.Context, flag, address string) (*net.TCPAddr, error) {
	listener, err := listen(ctx, flag, address)
	if err != nil {
		return nil, err
	}
	return listener.Addr().(*net.TCPAddr), listener.Close()
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// every calls step after each interval, until it fails or ctx ends.
func every(ctx context.Context, interval time.Duration, step func() error) error {
	for {
		if err := sleep(ctx, interval); err != nil {
			return err
		}
		if err := step(); err != nil {
			return err
		}
	}
}
