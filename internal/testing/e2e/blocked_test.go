package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/dlqwatchtest"
)

func TestNothingIsDecidedFromReadingsOlderThanAPause(t *testing.T) {
	t.Parallel()
	const timer = 5 * time.Second // for `for` and `keep_firing_for`
	s, pd := sharedJetStream(t), newPager(t)
	dlq := s.dlq()
	stream, consumer := s.stream()
	exporter := serve(t, pd.config("main: "+s.source, fmt.Sprintf(`
  %s:
    receiver: oncall
    dlqs: [{source: main, %s}]
    streams: [{source: main, %s, consumers: [%s]}]
    rules: {dlq-growth: {keep_firing_for: %[5]s}, backlog: {signal: lag_messages, above: 0, for: %[5]s}}`, booking, dlq.entry, stream.entry, consumer, timer)))
	dlq.put(event{Key: "BK-1"})
	pd.awaitOpen(bookingGrowth)

	dlq.drain()
	stream.put(event{Key: "BK-3"})
	servers.Until(t, "both timers to run", func() bool {
		status, err := exporter.Status(t.Context())
		servers.Check(t, err)
		family := status.Families[0]
		for _, rule := range family.Rules {
			if rule.Name == "backlog" && rule.Pending {
				return family.Totals.DeadLetters != nil && *family.Totals.DeadLetters == 0
			}
		}
		return false
	})
	exporter.Freeze()
	dlq.put(event{Key: "BK-4"})
	stream.drain()
	time.Sleep(timer) // the pause is the fault, and must outlast both timers
	exporter.Thaw()

	exporter.Await(t, metrics{"family_dlq_messages": 1, "family_lag_messages": 0})
	awaitPolls(t, exporter, 2)
	pd.awaitOpen(bookingGrowth)
	pd.wantHistory(bookingGrowth)
}

func TestALogThatNobodyReadsHoldsUpNeitherAPageNorTheStop(t *testing.T) {
	t.Parallel()
	for name, block := range map[string]func(reader, writer *os.File) error{
		"a closed pipe": func(reader, _ *os.File) error { return reader.Close() },
		"a full pipe": func(_, writer *os.File) error {
			err := writer.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
			if n, _ := writer.Write(make([]byte, 4<<20)); n == 0 || n == 4<<20 {
				return fmt.Errorf("the pipe took %d bytes", n)
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			pd, dlq, config := oneDLQ(t)
			binary, err := dlqwatchtest.Build()
			servers.Check(t, err)
			reader, writer, err := os.Pipe()
			servers.Check(t, err)
			defer reader.Close()
			defer writer.Close()
			servers.Check(t, block(reader, writer))

			exporter := exec.CommandContext(t.Context(), binary, "--web.listen-address=127.0.0.1:0")
			exporter.Dir, exporter.Stderr = t.TempDir(), writer
			servers.Check(t, os.WriteFile(filepath.Join(exporter.Dir, "dlqwatch.yml"), []byte(config), 0o600))
			servers.Check(t, exporter.Start())
			dlq.put(event{Key: "BK-1"})
			pd.awaitOpen(bookingGrowth)
			servers.Check(t, exporter.Process.Signal(os.Interrupt))
			defer time.AfterFunc(servers.Patience, func() { _ = exporter.Process.Kill() }).Stop()
			servers.Check(t, exporter.Wait())
		})
	}
}
