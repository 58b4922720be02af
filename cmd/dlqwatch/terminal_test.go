package main

import (
	"bufio"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"dlqwatch/internal/testing/servers"
	"dlqwatch/internal/testing/servers/pgtest"
)

func TestATerminalGetsProgressAndColour(t *testing.T) {
	t.Parallel()
	e, db := postgresEstate(t)
	for _, c := range []struct{ args, progress, result string }{
		{"status", "connecting", "\x1b[1;31merror\x1b[0m"},
		{"inspect booking", "reading booking", "\x1b[2mDLQ\x1b[0m"},
		{"discover --timeout=1m --postgres=DSN", "listing what postgres holds", "# Proposed"},
	} {
		network := servers.NewProxy(t, pgtest.Shared(t).Addr)
		network.Freeze()
		dsn := db.Via(network.Addr)
		command := dlqwatch(t, strings.ReplaceAll(e.config, db.DSN, dsn), strings.Fields(strings.ReplaceAll(c.args, "DSN", dsn))...)
		terminal, err := pty.Start(command)
		servers.Check(t, err)
		screen := bufio.NewReader(terminal)
		var shown string
		for !strings.Contains(shown, c.progress) {
			more, err := screen.ReadString('\r')
			if shown += more; err != nil {
				t.Fatalf("%s showed %q, want %q", c.args, shown, c.progress)
			}
		}
		network.Restore()
		rest, _ := io.ReadAll(screen) // Linux ends a terminal with an error
		_ = command.Wait()            // the scripts test exit statuses
		servers.Check(t, terminal.Close())
		before, _, found := strings.Cut(shown+string(rest), c.result)
		if last := before[strings.LastIndex(before, eraseLine):]; !found || strings.Contains(last, c.progress) {
			t.Errorf("%s showed %q, want the progress erased and then %q", c.args, shown+string(rest), c.result)
		}
	}
}

func TestAPipeGetsNeitherAndItsTerminalNoProgress(t *testing.T) {
	t.Parallel()
	e, db := postgresEstate(t)
	network := servers.NewProxy(t, pgtest.Shared(t).Addr)
	network.Delay(progressStep)
	screen, terminal, err := pty.Open()
	servers.Check(t, err)
	defer screen.Close()
	command := dlqwatch(t, strings.ReplaceAll(e.config, db.DSN, db.Via(network.Addr)), "inspect", "booking")
	var piped strings.Builder
	command.Stdout, command.Stderr = &piped, terminal
	servers.Check(t, command.Start())
	servers.Check(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // Linux ends a terminal with an error
	servers.Check(t, command.Wait())
	onlyLines := regexp.MustCompile(`^note: the folder [ -~]+\r\n4 pending letters\.\r\n(  \d with cause [ -~]+\r\n){3}$`)
	if !onlyLines.Match(shown) || strings.Contains(piped.String(), "\x1b") {
		t.Errorf("the terminal got %q and the pipe %q", shown, piped.String())
	}
}

func TestColumnsLineUpWhateverTheScript(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	table := newGrid("KEY", "STATE")
	for _, key := range []string{"予約-7", "cafe\u0301"} {
		table.add("", uncut(key), uncut("pending"))
	}
	var got strings.Builder
	servers.Check(t, table.flush(&got))
	if want := "KEY     STATE\n予約-7  pending\ncafe\u0301    pending\n"; got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}
