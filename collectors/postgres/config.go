package postgres

import (
	"dlqwatch/internal/decode"
	"dlqwatch/internal/pgclient"
)

// Config says how to reach the database of a source.
type Config pgclient.Config

// Check implements decode.Checked.
func (p *Config) Check(d *decode.Decoder, n *decode.Node) { (*pgclient.Config)(p).Check(d, n) }

// Address implements descriptor.Addressed.
func (p *Config) Address() string { return (*pgclient.Config)(p).Address() }
