package kafkatest

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"dlqwatch/internal/testserver"
)

// A Fake is a kfake cluster, of one node unless its options say otherwise.
type Fake struct {
	// Cluster is nil while stopped, and a new one after Restart.
	*kfake.Cluster
	// Addr is the host:port of the first node.
	Addr string

	options []kfake.Opt
	seeds   []string
	dir     string
}

// NewFake is [StartFake] for the length of a test.
func NewFake(tb testing.TB, options ...kfake.Opt) *Fake {
	tb.Helper()
	return testserver.ForTest(tb, func() (*Fake, error) { return StartFake(options...) })
}

// StartFake starts a fake that keeps its port and its data across a Restart.
func StartFake(options ...kfake.Opt) (*Fake, error) {
	port, err := testserver.FreePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "dlqwatch-kfake-")
	if err != nil {
		return nil, err
	}
	f := &Fake{dir: dir, options: slices.Concat([]kfake.Opt{kfake.Ports(port), kfake.DataDir(dir)}, options)}
	if err := f.Restart(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Seeds returns the address of every node.
func (f *Fake) Seeds() []string { return f.seeds }

// Stop shuts the cluster down and keeps its data.
func (f *Fake) Stop() {
	if f.Cluster != nil {
		f.Cluster.Close()
		f.Cluster = nil
	}
}

// Restart stops the cluster if it runs, and starts it again without its control
// functions and faults.
func (f *Fake) Restart() error {
	f.Stop()
	cluster, err := kfake.NewCluster(f.options...)
	if err != nil {
		return err
	}
	f.Cluster, f.seeds = cluster, cluster.ListenAddrs()
	f.Addr = f.seeds[0]
	return nil
}

// Close stops the cluster and removes its data.
func (f *Fake) Close() error {
	f.Stop()
	return os.RemoveAll(f.dir)
}
