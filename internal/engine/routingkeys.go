package engine

import (
	"time"

	"dlqwatch/alerts"
	"dlqwatch/alerts/notify"
	"dlqwatch/internal/config"
)

// keyInterval is how soon a rotated routing key, address or signing secret is noticed.
const keyInterval = 5 * time.Second

type routingKeys struct {
	readAt  time.Time
	reading bool
	last    map[string]keyReading // by receiver
}

type keyReading struct {
	route notify.Route
	err   error
}

func readRoutingKeys(client *alerts.Client, cfg *config.Config) map[string]keyReading {
	readings := map[string]keyReading{}
	for name := range cfg.Receivers {
		route, err := client.Route(name)
		readings[name] = keyReading{route, err}
	}
	return readings
}

// refreshRoutingKeys reads the keys beside the engine, so that a file that does not answer holds up no page.
func (e *Engine) refreshRoutingKeys(now time.Time) {
	keys, client, cfg := &e.routingKeys, e.client, e.config
	if keys.reading || now.Sub(keys.readAt) < keyInterval {
		return
	}
	keys.reading, keys.readAt = true, now
	e.start(func() func() {
		readings := readRoutingKeys(client, cfg)
		return func() {
			keys.reading = false
			if e.client == client { // otherwise a reload has read newer ones
				e.setRoutingKeys(readings)
			}
		}
	})
}

// setRoutingKeys leaves a receiver its last key while the file cannot be read.
func (e *Engine) setRoutingKeys(readings map[string]keyReading) {
	for name, reading := range readings {
		if reading.err == nil {
			e.pager.SetRoute(reading.route)
		} else if e.routingKeys.last[name].err == nil {
			e.options.Log.Error("A receiver's secret cannot be read; the last one, if any, stays in use", "err", reading.err)
		}
	}
	e.routingKeys.last = readings
}
