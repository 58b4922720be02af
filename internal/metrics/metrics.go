// Package metrics exposes a snapshot as Prometheus metrics. A scrape does no I/O on any source.
package metrics

import (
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

// Handler serves the metrics of the current snapshot, the build and the process.
// While current returns nil, it serves only the last two.
func Handler(current func() *snapshot.Snapshot) http.Handler {
	process := prometheus.NewRegistry()
	process.MustRegister(
		version.NewCollector(namespace),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	// The snapshot bypasses the registry, which would sort, hash and check the labels of every series.
	gather := func() ([]*dto.MetricFamily, error) {
		families, err := process.Gather()
		if snap := current(); snap != nil {
			families = append(families, expose(snap)...)
		}
		slices.SortFunc(families, func(a, b *dto.MetricFamily) int { return strings.Compare(a.GetName(), b.GetName()) })
		return families, err
	}
	return promhttp.HandlerFor(prometheus.GathererFunc(gather), promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError,
		// Compressing a large scrape costs more than making it.
		DisableCompression: true,
	})
}
