package prometheus

import (
	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/internal/clientconfig"
)

// Config says how to reach a Prometheus-compatible query API.
type Config struct {
	// URL is the address before `/api/v1/query`.
	URL string `yaml:"url" config:"required,url"`
	// HTTP holds its [HTTP settings](#http-clients).
	HTTP *clientconfig.HTTP `yaml:"http_config"`
}

// Open implements descriptor.Settings.
func (c *Config) Open(plan collectors.Plan) (collectors.Source, error) { return Open(*c, plan) }

// Kind describes a source that only answers queries.
var Kind = &descriptor.Kind{Name: "prometheus", Settings: (*Config)(nil), Queries: true}
