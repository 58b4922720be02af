package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dlqwatch/internal/config"
	"dlqwatch/internal/serve"
	"dlqwatch/internal/snapshot"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
)

func TestMain(m *testing.M) { servers.VerifyMain(m) }

type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// await waits until the patterns have appeared in this order, and returns what their groups captured.
func (s *screen) await(t *testing.T, patterns ...string) []string {
	t.Helper()
	var match []string
	for i := range patterns {
		sequence := regexp.MustCompile("(?s)" + strings.Join(patterns[:i+1], ".*?"))
		servers.Eventually(t, func() error {
			if match = sequence.FindStringSubmatch(s.String()); match == nil {
				return fmt.Errorf("no %q in its turn in:\n%s", patterns[i], s)
			}
			return nil
		})
	}
	return match[1:]
}

func triggered(f *flow, rule string) string {
	return `TRIGGERED, \w+  dlqwatch/demo/` + f.family + "/" + rule
}
func resolved(f *flow, rule string) string { return "RESOLVED  dlqwatch/demo/" + f.family + "/" + rule }

func quick() options {
	anyPort := servers.Addr(0)
	return options{WebAddress: anyPort, NATSAddress: anyPort, StandInAddress: anyPort, Pause: 10 * time.Millisecond}
}

// inBackground runs a program until the test ends, and wants it to end well.
func inBackground(t *testing.T, program func(context.Context) error) {
	t.Helper()
	var running sync.WaitGroup
	running.Go(func() {
		if err := program(t.Context()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
}

func wantNoFilesLeft(t *testing.T) {
	t.Helper()
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	t.Cleanup(func() {
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
			t.Errorf("left behind: %v, %v", left, err)
		}
	})
}

func TestTheStoryPagesAsItSaysAndStartsAgain(t *testing.T) {
	wantNoFilesLeft(t)
	out := new(screen)
	inBackground(t, func(ctx context.Context) error { return run(ctx, quick(), out) })

	shown := out.await(t, `Status page +(\S+)`, `Configuration +(\S+)`, `Booking (BK-\d+) is poison`, `business_keys +(BK-\d+)`)
	if shown[2] != shown[3] {
		t.Errorf("%s was poison, and the page names %s", shown[2], shown[3])
	}
	cfg, err := config.Load(shown[1], sources.Kinds())
	servers.Check(t, err)
	if len(cfg.Warnings) > 0 {
		t.Errorf("the configuration has warnings: %v", cfg.Warnings)
	}
	awaitVariedStates(t, shown[0])

	pages := []string{
		triggered(bookings, "dlq-growth"), resolved(bookings, "dlq-growth"),
		triggered(settlements, "dlq-growth"),
		triggered(quotes, "version-mismatch"), resolved(quotes, "version-mismatch"),
		triggered(settlements, "duplicate-suspicion"), resolved(settlements, "duplicate-suspicion"),
		resolved(settlements, "dlq-growth"),
		triggered(bookings, "dlq-growth"),
	}
	out.await(t, pages...)
	ended := out.await(t, `Booking (BK-\d+) fails too`, `HISTORY: (BK-\d+) is recovered, replayed on BOOKINGS by booking-team`, `dlqwatch settle \S+ --key=(\S+)`)
	if ended[1] != shown[2] || ended[2] != ended[0] {
		t.Errorf("%s and %s failed, but %s was recovered and %s written off", shown[2], ended[0], ended[1], ended[2])
	}
	out.await(t, "HISTORY: "+ended[0]+" is compensated, by ana")
	checkLogin(t, out, map[string]string{"recovered": shown[2], "compensated": ended[0]})
	if twice := out.await(t, `posts settlement (ST-\d+) twice`, `repeated_operations +(ST-\d+)`); twice[0] != twice[1] {
		t.Errorf("%s was posted twice, and the page names %s", twice[0], twice[1])
	}
	firstRound, _, _ := strings.Cut(out.String(), "starts again")
	if got, want := strings.Count(firstRound, "PAGERDUTY"), len(pages)-1; got != want {
		t.Errorf("the first round has %d pages, want %d:\n%s", got, want, firstRound)
	}
}

// checkLogin wants the page of letters to show the keys with the login that was printed, and to be refused without it.
func checkLogin(t *testing.T, out *screen, keyInState map[string]string) {
	t.Helper()
	login := out.await(t, `Letters +http://(\S+) +\(user (\S+), password (\w+)\)`)
	if _, err := get(t.Context(), "http://"+login[0]); !strings.Contains(fmt.Sprint(err), "401") {
		t.Errorf("without the login: %v", err)
	}
	for state, key := range keyInState {
		page, err := get(t.Context(), fmt.Sprintf("http://%s:%s@%s?family=%s&state=%s", login[1], login[2], login[0], bookings.family, state))
		servers.Check(t, err)
		if !strings.Contains(string(page), key) {
			t.Errorf("the page of %s letters lacks %s:\n%s", state, key, page)
		}
	}
}

// awaitVariedStates waits until the status has shown each state at some time.
func awaitVariedStates(t *testing.T, statusPage string) {
	t.Helper()
	hasRule := func(is func(snapshot.Rule) bool) func(*snapshot.Family) bool {
		return func(f *snapshot.Family) bool { return slices.ContainsFunc(f.Rules, is) }
	}
	unseen := map[*flow]func(*snapshot.Family) bool{
		bookings: func(f *snapshot.Family) bool {
			return slices.ContainsFunc(f.Trail, func(r snapshot.Replay) bool { return r.Actor == "booking-team" })
		},
		settlements: func(f *snapshot.Family) bool { return len(f.Incidents) > 0 },
		quotes:      func(f *snapshot.Family) bool { return f.Totals.Mismatched != nil && *f.Totals.Mismatched > 0 },
		offers:      hasRule(func(r snapshot.Rule) bool { return r.Firing && r.Suppressed }),
		catalog: func(f *snapshot.Family) bool {
			return len(f.Streams) > 0 && f.Streams[0].Traffic != nil && f.Streams[0].Traffic.Live.DuplicateEvents > 0
		},
		cases: func(f *snapshot.Family) bool { return f.Totals.LagMessages != nil && *f.Totals.LagMessages > 0 },
		usage: func(f *snapshot.Family) bool {
			return hasRule(func(r snapshot.Rule) bool { return r.Unknown })(f) &&
				slices.ContainsFunc(f.Findings, func(f snapshot.Finding) bool { return f.Check == "dlq-retention" && f.Result == snapshot.Fail })
		},
	}
	servers.Eventually(t, func() error {
		body, err := get(t.Context(), statusPage+"api/v1/status")
		if err != nil {
			return err
		}
		var status snapshot.Snapshot
		servers.Check(t, json.Unmarshal(body, &status))
		var missing error
		for f, shows := range unseen {
			if slices.ContainsFunc(status.Families, func(s *snapshot.Family) bool { return string(s.Name) == f.family && shows(s) }) {
				delete(unseen, f)
			} else {
				missing = errors.Join(missing, fmt.Errorf("%s has not shown its state", f.family))
			}
		}
		return missing
	})
}

func TestASeparateExporterWatchesTheWorkload(t *testing.T) {
	o, out := quick(), new(screen)
	o.WorkloadOnly = true
	for _, address := range []*string{&o.NATSAddress, &o.StandInAddress} {
		var err error
		*address, err = servers.FreeAddr()
		servers.Check(t, err)
	}
	t.Setenv("DEMO_NATS_URL", "nats://"+o.NATSAddress)
	t.Setenv("DEMO_STAND_IN_URL", "http://"+o.StandInAddress)
	storage := filepath.Join(t.TempDir(), "data")

	inBackground(t, func(ctx context.Context) error { return run(ctx, o, out) })
	out.await(t, "is poison")
	inBackground(t, func(ctx context.Context) error {
		return serve.Run(ctx, serve.Options{
			Load:          func() (*config.Config, error) { return config.Load("dlqwatch.yml", sources.Kinds()) },
			ListenAddress: servers.Addr(0), StoragePath: storage, Log: slog.New(slog.DiscardHandler),
		})
	})
	out.await(t, triggered(bookings, "dlq-growth"))
}

func TestATakenPortIsNamedWithItsFlag(t *testing.T) {
	wantNoFilesLeft(t)
	taken, err := servers.Listen()
	servers.Check(t, err)
	defer taken.Close()

	var o options
	for flag, address := range map[string]*string{"web": &o.WebAddress, "nats": &o.NATSAddress, "stand-in": &o.StandInAddress} {
		o = quick()
		*address = taken.Addr().String()
		err := run(t.Context(), o, io.Discard)
		if text := fmt.Sprint(err); !strings.HasPrefix(text, *address+" is taken") || !strings.Contains(text, "--"+flag+".listen-address") {
			t.Errorf("with the %s port taken: %v", flag, err)
		}
	}
}

func TestAClosedPipeEndsTheDemo(t *testing.T) {
	wantNoFilesLeft(t)
	reader, writer := io.Pipe()
	servers.Check(t, reader.Close())
	servers.Check(t, run(t.Context(), quick(), writer))
}
