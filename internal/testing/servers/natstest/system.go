package natstest

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"dlqwatch/internal/testing/servers"
)

var program = servers.Program{Name: "nats-server", Install: "apt-get install nats-server"}

// A SystemServer is the system's nats-server binary: 2.9 on Debian 12, the
// oldest that dlqwatch supports.
type SystemServer struct {
	*servers.Daemon
	Addr string // host:port
	URL  string
}

// SharedSystem returns the system server that a package's tests share; see
// [servers.Share].
var SharedSystem = servers.Share(func() (*SystemServer, error) { return StartSystem("") })

// NewSystem is [StartSystem] for the length of a test.
func NewSystem(tb testing.TB, config string) *SystemServer {
	tb.Helper()
	return servers.ForTest(tb, func() (*SystemServer, error) { return StartSystem(config) })
}

// StartSystem starts the system's binary with JetStream on. config is extra text
// for its configuration file.
func StartSystem(config string) (*SystemServer, error) {
	path, err := program.Find()
	if err != nil {
		return nil, err
	}
	port, err := servers.FreePort()
	if err != nil {
		return nil, err
	}
	addr := servers.Addr(port)
	// The time to log in can be set only inside this block.
	config = strings.Replace(config, "authorization {", fmt.Sprintf("authorization {timeout: %.0f, ", servers.Patience.Seconds()), 1)
	daemon, err := servers.StartDaemon("nats", func(dir string) (servers.Command, error) {
		return servers.Command{
			Path:  path,
			Args:  []string{"-c", "nats.conf", "-js", "-sd", dir, "-a", servers.Loopback, "-p", strconv.Itoa(port)},
			Ready: servers.Listening(addr),
		}, os.WriteFile(filepath.Join(dir, "nats.conf"), []byte("port: "+strconv.Itoa(port)+"\n"+config+"\n"), 0o600)
	})
	if err != nil {
		return nil, err
	}
	return &SystemServer{Daemon: daemon, Addr: addr, URL: "nats://" + addr}, nil
}

// StoredAcks returns a consumer's ack floor as the disk has it, or 0. The server writes it after it has answered
// an ack, and even a clean stop loses what it has not written.
func (s *SystemServer) StoredAcks(stream, consumer string) uint64 {
	const header = 2
	state, _ := os.ReadFile(filepath.Join(s.Dir, "jetstream", "$G", "streams", stream, "obs", consumer, "o.dat"))
	floor, _ := binary.Uvarint(state[min(header, len(state)):])
	return floor
}
