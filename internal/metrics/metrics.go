// Package metrics exposes a snapshot as Prometheus metrics. A scrape does no I/O on any source.
package metrics

import (
	"bufio"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"dlqwatch/internal/snapshot"
)

const namespace = "dlqwatch"

// Handler serves the metrics of the current snapshot, the build and the process, in the format and compression
// that the scraper asks for. While current returns nil, it serves only the last two. The collectors in more count as the process's.
func Handler(current func() *snapshot.Snapshot, more ...prometheus.Collector) http.Handler {
	process := prometheus.NewRegistry()
	process.MustRegister(
		version.NewCollector(namespace),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	process.MustRegister(more...)
	// No metric of the process is worth failing a scrape for.
	handler := promhttp.HandlerFor(gatherer{process, current}, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := bufio.NewWriterSize(w, writeBytes)
		handler.ServeHTTP(bufferedResponse{w, body}, r)
		_ = body.Flush() // It fails only when the scraper has gone.
	})
}

// writeBytes is how much of an answer is sent at a time. The encoder's own 4 KiB make a large scrape a fifth dearer.
const writeBytes = 64 << 10

type bufferedResponse struct {
	http.ResponseWriter
	body *bufio.Writer
}

func (b bufferedResponse) Write(data []byte) (int, error) { return b.body.Write(data) }

// DroppedLogLines exposes a count of the lines that the log's reader was too slow for.
func DroppedLogLines(count func() uint64) prometheus.Collector {
	return prometheus.NewCounterFunc(prometheus.CounterOpts{
		Namespace: namespace, Name: "log_lines_dropped_total", Help: "Log lines that were dropped because standard error did not take them.",
	}, func() float64 { return float64(count()) })
}

// gatherer adds the snapshot's series to those of the process. It is not a collector in the registry, which would
// build, check and sort the labels of every series anew, where here all the series of one resource share them.
type gatherer struct {
	process prometheus.Gatherer
	current func() *snapshot.Snapshot
}

// Gather implements prometheus.Gatherer.
func (g gatherer) Gather() ([]*dto.MetricFamily, error) {
	families, err := g.process.Gather()
	if snap := g.current(); snap != nil {
		families = append(families, expose(snap).families()...)
	}
	slices.SortFunc(families, func(a, b *dto.MetricFamily) int { return strings.Compare(a.GetName(), b.GetName()) })
	return families, err
}
