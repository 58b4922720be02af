package api_test

import (
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dlqwatch/internal/api"
	"dlqwatch/internal/history"
	"dlqwatch/internal/testing/memsource"
	"dlqwatch/internal/testing/servers"
)

func TestTheSocketWorksInAFolderWithALongPath(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		t.Skip("a long path needs /proc")
	}
	p := startIn(t, filepath.Join(t.TempDir(), strings.Repeat("long", 50)), twoFamilies)
	p.fail("BK-1")
	p.wantHistory("BK-1 pending")
}

func TestASocketThatAKilledProcessLeftIsReplaced(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	short := filepath.Join(t.TempDir(), "s")
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: short})
	servers.Check(t, err)
	servers.Check(t, os.Rename(short, filepath.Join(folder, api.SocketName)))
	servers.Check(t, stale.Close())
	for _, place := range []string{folder, filepath.Join(folder, "absent")} {
		if _, err := api.LocalClient(place).Letters(t.Context(), history.Query{}, 1); !errors.Is(err, api.ErrNotRunning) {
			t.Errorf("%s: got %v, want that serve is not running", place, err)
		}
	}
	startIn(t, folder, twoFamilies).wantHistory()
}

func TestADeletedSocketComesBack(t *testing.T) {
	t.Parallel()
	p := start(t, twoFamilies)
	servers.Check(t, os.Remove(filepath.Join(p.folder, api.SocketName)))
	servers.Eventually(t, func() error {
		_, err := p.client.Letters(t.Context(), history.Query{}, 1)
		return err
	})
}

func TestWithoutAFolderLettersCountAndNothingIsDecided(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	servers.Check(t, os.WriteFile(file, nil, 0o600))
	p := startIn(t, filepath.Join(file, "data"), twoFamilies+threeUsers)
	p.bus.Write("dlt", memsource.Letter{Topic: "booking", Key: "BK-1"})
	const request = `{"family": "booking", "as": "fixed", "why": "x", "all": true`
	servers.Until(t, "the letter counts", func() bool {
		_, answer := p.request("ana", "/api/v1/decisions", request+`, "dry_run": true}`)
		return strings.Contains(answer, `"letters":1`)
	})
	if status, answer := p.request("ana", "/api/v1/decisions", request+"}"); status != http.StatusServiceUnavailable || !strings.Contains(answer, "cannot be written") {
		t.Errorf("got %d %s, want a refusal that names the folder", status, answer)
	}
}
