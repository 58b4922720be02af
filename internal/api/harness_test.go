package api_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/api"
	"dlqwatch/internal/config"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/history"
	"dlqwatch/internal/store"
	"dlqwatch/internal/testing/memsource"
	"dlqwatch/internal/testing/servers"
)

func TestMain(m *testing.M) { servers.VerifyMain(m) }

const (
	twoFamilies = `
sources: {main: {poll_interval: 20ms, memory: {server: bus}}}
defaults: {envelope: {key: "header:key"}}
families:
  booking: {dlqs: [{source: main, store: dlt, match: {from: "header:topic", pattern: booking}}]}
  payment: {dlqs: [{source: main, store: dlt, match: {from: "header:topic", pattern: payment}}]}
`
	// Each user's password is their name.
	threeUsers = `
access:
  users:
    ana: {password: ana, role: operator, families: [booking]}
    ben: {password: ben, role: viewer}
    root: {password: root, role: operator}
`
)

// process is an engine on a real state folder, with the API on a listener and on its socket.
type process struct {
	t       *testing.T
	bus     *memsource.Server
	engine  *engine.Engine
	folder  string
	url     string
	client  *api.Client // of the socket
	written int
	// hanging keeps the source from answering while it is locked.
	hanging sync.RWMutex
}

func parseConfig(text string) (*config.Config, error) {
	return config.Parse("dlqwatch.yml", []byte(text), []*descriptor.Kind{memsource.Kind})
}

func start(t *testing.T, configuration string) *process {
	t.Helper()
	return startIn(t, filepath.Join(t.TempDir(), "data"), configuration)
}

func startIn(t *testing.T, folder, configuration string, edits ...func(*engine.Options)) *process {
	t.Helper()
	p, log := &process{t: t, bus: memsource.NewServer(), folder: folder, client: api.LocalClient(folder)}, slog.New(slog.DiscardHandler)
	p.bus.CreateLog("dlt")
	cfg, err := parseConfig(configuration)
	servers.Check(t, err)
	stored, err := store.Open(folder, log)
	servers.Check(t, err)
	network := memsource.Network{Servers: map[string]*memsource.Server{"bus": p.bus}, Carry: p.carry}
	options := engine.Options{Store: stored, Log: log, Open: network.Open}
	for _, edit := range edits {
		edit(&options)
	}
	p.engine, err = engine.New(cfg, options)
	servers.Check(t, err)

	service, mux := api.New(p.engine, folder, log), http.NewServeMux()
	service.Mount(mux)
	listener := httptest.NewServer(mux)
	p.url = listener.URL
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	tried := make(chan struct{})
	running.Go(func() { p.engine.Run(ctx) })
	running.Go(func() { service.ServeSocket(ctx, tried) })
	<-tried
	t.Cleanup(func() {
		p.client.Close()
		listener.Close()
		stop()
		running.Wait()
		stored.Close()
	})
	return p
}

func (p *process) carry(_ context.Context, _ string, _ collectors.Lane, read func()) error {
	p.hanging.RLock()
	defer p.hanging.RUnlock()
	read()
	return nil
}

// fail writes a letter for each key, and waits for their records. A key that starts with PAY is a payment's.
func (p *process) fail(keys ...string) {
	p.t.Helper()
	for _, key := range keys {
		topic := "booking"
		if strings.HasPrefix(key, "PAY") {
			topic = "payment"
		}
		p.bus.Write("dlt", memsource.Letter{Topic: topic, Key: key})
	}
	p.written += len(keys)
	servers.Until(p.t, "the letters are recorded", func() bool { return len(p.letters()) == p.written })
}

func (p *process) letters(states ...collectors.State) []*history.Letter {
	p.t.Helper()
	var query history.Query
	query.Filter.States = states
	page, err := p.client.Letters(p.t.Context(), query, api.MaxPageSize)
	servers.Check(p.t, err)
	return page.Letters
}

// wantHistory does not wait. Each letter is written as its key, its state and who settled it.
func (p *process) wantHistory(want ...string) {
	p.t.Helper()
	var got []string
	for _, l := range p.letters() {
		got = append(got, strings.TrimSpace(fmt.Sprint(l.Key, " ", l.State, " ", l.By)))
	}
	if strings.Join(got, ", ") != strings.Join(want, ", ") {
		p.t.Errorf("the history is %q, want %q", got, want)
	}
}

// request calls the listener as a user, or as nobody. With a body it is a POST.
func (p *process) request(user, target, body string) (status int, answer string) {
	p.t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	return p.send(user, method, target, body)
}

func (p *process) send(user, method, target, body string) (status int, answer string) {
	p.t.Helper()
	r, err := http.NewRequestWithContext(p.t.Context(), method, p.url+target, strings.NewReader(body))
	servers.Check(p.t, err)
	if r.Close = true; user != "" {
		r.SetBasicAuth(user, user)
	}
	response, err := http.DefaultClient.Do(r)
	servers.Check(p.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	servers.Check(p.t, err)
	return response.StatusCode, string(text)
}
