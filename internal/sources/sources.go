// Package sources is the one place that knows every kind of source.
package sources

import (
	"fmt"

	"dlqwatch/collectors"
	"dlqwatch/collectors/jetstream"
	"dlqwatch/collectors/kafka"
	"dlqwatch/collectors/postgres"
	"dlqwatch/collectors/prometheus"
	"dlqwatch/internal/config"
)

// Open prepares a source for a plan, without connecting.
func Open(settings config.Source, plan collectors.Plan) (collectors.Source, error) {
	switch settings.Kind {
	case config.KafkaSource:
		return kafka.Open(*settings.Kafka, plan)
	case config.NATSSource:
		return jetstream.Open(*settings.NATS, plan)
	case config.PostgresSource:
		return postgres.Open(*settings.Postgres, plan)
	case config.PrometheusSource:
		return prometheus.Open(*settings.Prometheus, plan)
	default:
		return nil, fmt.Errorf("there is no collector for a %s source", settings.Kind)
	}
}
