// Package memsource is a kind of source that lives in memory, for tests. It has logs and tables of dead letters,
// consumers with lag, counts of traffic and answers to queries and to `done_when`, and it reports to the ledger as the real kinds do.
//
//	sources:
//	  main: {memory: {server: bus}}
//	families:
//	  booking:
//	    dlqs: [{source: main, store: dlt, resolved_by: redrive, match: {from: "header:topic", pattern: booking}}]
//
// It reads the time from package time and starts no goroutine, so it works inside a synctest bubble.
package memsource

import (
	"context"
	"errors"
	"fmt"

	"dlqwatch/collectors"
	"dlqwatch/collectors/descriptor"
	"dlqwatch/collectors/discovery"
	"dlqwatch/internal/config"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/message"
)

// Kind is to be added to the list that config.Parse is given.
var Kind = &descriptor.Kind{
	Name:     "memory",
	Settings: (*settings)(nil),
	Entries: &descriptor.Entries{
		Streams:   true,
		Target:    (*targetKeys)(nil),
		StoreKeys: []string{"store"},
		Usage:     "`store`",
		Formats:   descriptor.HeaderFormats(),
	},
	Queries:    true,
	KeyQueries: true,
	Places:     []message.Place{message.InHeader},
	Binding:    message.KafkaBinding,
	// Its stores can be adopted. With nothing proposed for one, the whole of it is taken.
	Discovery: &discovery.Conventions{
		IsDLQ: func(s *discovery.Store) bool {
			_, naming := s.Words.Naming()
			return naming == discovery.NamedLikeDLQ
		},
		Propose: func(context.Context, *discovery.Survey, *discovery.Store) {},
	},
}

type settings struct {
	Server string `yaml:"server" config:"required"`
}

// Open fails, since a name in a file cannot lead to a value in a test.
func (*settings) Open(collectors.Plan) (collectors.Source, error) {
	return nil, errors.New("a memory source is opened with memsource.Network.Open")
}

type targetKeys struct {
	Store string `yaml:"store"`
}

func (k *targetKeys) Target(*decode.Decoder, *decode.Node) collectors.Target {
	return collectors.Target{Store: k.Store}
}

// Network is the servers as one process reaches them.
type Network struct {
	Servers map[string]*Server
	// Carry takes one request to a server, where read answers it, and brings the answer back. It may wait before
	// and after, or fail instead of calling read. Nil is a network without delays or faults.
	Carry func(ctx context.Context, server string, lane collectors.Lane, read func()) error
}

// Open prepares a source of this kind, and can be an engine's Options.Open.
func (n Network) Open(from config.Source, plan collectors.Plan) (collectors.Source, error) {
	own, isMemory := from.Settings.(*settings)
	if !isMemory || n.Servers[own.Server] == nil {
		return nil, fmt.Errorf("%s is not one of the test's servers", from.Name)
	}
	return &source{network: n, serverName: own.Server, server: n.Servers[own.Server], plan: plan, dlqs: plan.DLQs, books: map[string]collectors.Book{}}, nil
}
