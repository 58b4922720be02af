package serve

import (
	"context"
	"time"

	"dlqwatch/internal/config"
)

// A Watch notices changes to the configuration file, and to those that it includes, where nobody can send a signal, as in a Kubernetes pod.
type Watch struct {
	path     string
	interval time.Duration
	loaded   string
}

// NewWatch must be called before the file is first loaded. It returns nil without an interval.
func NewWatch(path string, interval time.Duration) *Watch {
	if interval <= 0 {
		return nil
	}
	w := &Watch{path: path, interval: interval}
	w.loaded = w.read()
	return w
}

func (w *Watch) read() string { return config.Contents(w.path) }

// run reloads new text once it has seen it twice, because half a file can be valid, and would resolve the
// incidents of the families in the other half. It repeats a failed reload, whose secret files may yet arrive.
func (w *Watch) run(ctx context.Context, reload func() error) {
	previous, failed := w.loaded, false
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(w.interval):
		}
		text := w.read()
		if text == previous && (text != w.loaded || failed) {
			w.loaded, failed = text, reload() != nil
		}
		previous = text
	}
}
