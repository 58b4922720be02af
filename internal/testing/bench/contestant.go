package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
)

// build compiles the floor, and dlqwatch unless one is given. Both have the same settings, and so share Go's cache.
func build(ctx context.Context, o *options) (floor string, _ error) {
	root, err := dlqwatchtest.Root()
	if err != nil {
		return "", err
	}
	floor = filepath.Join(root, "bin", "floor")
	commands := [][]string{{"go", "build", "-trimpath", "-o", floor, "./internal/testing/bench/floor"}}
	if o.Binary == "" {
		o.Binary, commands = filepath.Join(root, "bin", "dlqwatch"), append(commands, []string{"make", "build"})
	}
	for _, args := range commands {
		compile := exec.CommandContext(ctx, args[0], args[1:]...)
		compile.Dir, compile.Env = root, append(compile.Environ(), "CGO_ENABLED=0")
		if out, err := compile.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%v: %w\n%s", args, err, out)
		}
	}
	return floor, nil
}

// A contestant is a process that serves /metrics.
type contestant struct {
	*servers.Daemon
	name string
	url  string
	lag  lagMetrics
}

// lagMetrics says where a contestant reports lag: the metrics that add up to it, and their labels.
type lagMetrics struct {
	names            []string
	stream, consumer string
}

// These are dlqwatch's defaults, in its working folder.
const (
	configFile  = "dlqwatch.yml"
	stateFolder = "data"
)

// start writes the configuration to configFile in a new working folder, and returns once the process listens.
func start(name string, lag lagMetrics, prepare func(port int) (command servers.Command, config string)) (*contestant, error) {
	port, err := servers.FreePort()
	if err != nil {
		return nil, err
	}
	c := &contestant{name: name, url: "http://" + servers.Addr(port) + "/metrics", lag: lag}
	c.Daemon, err = servers.StartDaemon("bench", func(dir string) (servers.Command, error) {
		command, config := prepare(port)
		command.Ready = servers.Listening(servers.Addr(port))
		return command, os.WriteFile(filepath.Join(dir, configFile), []byte(config), 0o600)
	})
	return c, err
}

func (s *scene) startDLQWatch(config string) (*contestant, error) {
	return start("dlqwatch", lagMetrics{[]string{"dlqwatch_consumer_lag_messages"}, "stream", "consumer"}, func(port int) (servers.Command, string) {
		return servers.Command{Path: s.Binary, Args: []string{"--web.listen-address=" + servers.Addr(port)}}, config
	})
}

func (s *scene) startFloor(name string, args ...string) (*contestant, error) {
	return start(name, lagMetrics{[]string{"lag"}, "stream", "consumer"}, func(port int) (servers.Command, string) {
		return servers.Command{Path: s.floor, Args: append([]string{servers.Addr(port)}, args...)}, ""
	})
}

func (c *contestant) usage() (usage, error) { return usageOf(c.PID()) }

// stateBytes is the size of all files in dlqwatch's state folder.
func (c *contestant) stateBytes() (size float64, _ error) {
	files, err := os.ReadDir(filepath.Join(c.Dir, stateFolder))
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return 0, err
		}
		size += float64(info.Size())
	}
	return size, err
}

// scraper asks for no compression: it would measure gzip, which is the same library for all.
var scraper = &http.Client{Transport: &http.Transport{DisableCompression: true}}

func (c *contestant) fetch(ctx context.Context) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url, nil)
	if err != nil {
		return nil, err
	}
	response, err := scraper.Do(request)
	if err != nil {
		return nil, fmt.Errorf("scrape %s: %w", c.name, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("scrape %s: %s: %.200s", c.name, response.Status, body)
	}
	return body, err
}

// A scrape is the metrics by name.
type scrape map[string]*dto.MetricFamily

func (c *contestant) scrape(ctx context.Context) (scrape, error) {
	body, err := c.fetch(ctx)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(bytes.NewReader(body))
}

// await scrapes, with pauses, until the series of a metric add up to want.
func (s *scene) await(c *contestant, pause time.Duration, metric string, want int) error {
	return s.until(c, pause, fmt.Sprintf("%s to be %d", metric, want), func() (bool, error) {
		got, err := c.scrape(s.ctx)
		if got.sum(metric) > float64(want) {
			err = fmt.Errorf("%s has %s at %.0f, want %d\n%s", c.name, metric, got.sum(metric), want, c.Log())
		}
		return got[metric] != nil && got.sum(metric) == float64(want), err
	})
}

// until asks, with pauses, until the answer is yes.
func (s *scene) until(c *contestant, pause time.Duration, what string, holds func() (bool, error)) error {
	const patience = 20 * time.Minute
	for begun := time.Now(); time.Since(begun) < patience; {
		if yes, err := holds(); yes || err != nil {
			return err
		}
		if err := s.sleep(pause); err != nil {
			return err
		}
	}
	return fmt.Errorf("waited %v for %s\n%s", patience, what, c.Log())
}

func valueOf(m *dto.Metric) float64 {
	return m.GetGauge().GetValue() + m.GetCounter().GetValue() + m.GetUntyped().GetValue()
}

func (s scrape) sum(name string) (sum float64) {
	for _, m := range s[name].GetMetric() {
		sum += valueOf(m)
	}
	return sum
}

// ofBacklog adds up the series of the family that holds a backlog.
func (s scrape) ofBacklog(name string) (sum float64) {
	for _, m := range s[name].GetMetric() {
		if slices.ContainsFunc(m.GetLabel(), func(l *dto.LabelPair) bool { return l.GetName() == "family" && l.GetValue() == backlogFamily }) {
			sum += valueOf(m)
		}
	}
	return sum
}

func (s scrape) series() (count float64) {
	for _, family := range s {
		count += float64(len(family.GetMetric()))
	}
	return count
}

func (s scrape) polls() float64 { return s.sum("dlqwatch_source_polls_total") }

func (s scrape) pollDuration() time.Duration {
	return time.Duration(s.sum("dlqwatch_source_poll_duration_seconds") * float64(time.Second))
}

// lastPoll is when dlqwatch's only source was read.
func (s scrape) lastPoll() period {
	ended := time.UnixMilli(int64(s.sum("dlqwatch_source_last_success_timestamp_seconds") * 1000))
	return period{ended.Add(-s.pollDuration()), ended}
}

// A subscription is one consumer on one stream.
type subscription struct{ stream, consumer string }

func (s scrape) lags(where lagMetrics) map[subscription]float64 {
	lags := map[subscription]float64{}
	for _, name := range where.names {
		for _, m := range s[name].GetMetric() {
			var of subscription
			for _, label := range m.GetLabel() {
				switch label.GetName() {
				case where.stream:
					of.stream = label.GetValue()
				case where.consumer:
					of.consumer = label.GetValue()
				}
			}
			lags[of] += valueOf(m)
		}
	}
	return lags
}
