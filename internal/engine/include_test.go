package engine_test

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dlqwatch/internal/config"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/sources"
	"dlqwatch/internal/testing/servers"
)

func TestTheLogWarnsWhenAFileGoesWithOpenIncidents(t *testing.T) {
	main, team, _ := strings.Cut(base, "families:")
	for name, c := range map[string]struct {
		letter, restart, emptied bool
		movedTo                  string
		wantWarning              bool
	}{
		"by a reload":          {letter: true, wantWarning: true},
		"while it was stopped": {letter: true, restart: true, wantWarning: true},
		"or is emptied":        {letter: true, emptied: true, wantWarning: true},
		"with nothing open":    {},
		"but is only renamed":  {letter: true, movedTo: "team-sales.yml"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				dir := w.TempDir()
				path := filepath.Join(dir, "team-booking.yml")
				servers.Check(w, os.WriteFile(path, []byte("families:"+team), 0o600))
				from := func() (*config.Config, error) {
					return config.Parse(filepath.Join(dir, "dlqwatch.yml"), []byte(main+"include: team-*.yml"), sources.Kinds())
				}
				var log bytes.Buffer
				logged := func(o *engine.Options) { o.Log = slog.New(slog.NewTextHandler(&log, nil)) }
				w.start(from, logged)
				if c.letter {
					w.deadLetter()
					w.expect(time.Minute, "trigger "+growth)
				}
				switch {
				case c.movedTo != "":
					servers.Check(w, os.Rename(path, filepath.Join(dir, c.movedTo)))
				case c.emptied:
					servers.Check(w, os.WriteFile(path, nil, 0o600))
				default:
					servers.Check(w, os.Remove(path))
				}
				if c.restart {
					w.start(from, logged)
				} else {
					servers.Check(w, w.reload(from))
				}
				w.stop()
				equal(t, "whether it warned", strings.Contains(log.String(), "An included file has gone"), c.wantWarning)
				equal(t, "whether it named them", strings.Contains(log.String(), "team-booking.yml family="+booking+" incidents=["+growth+"]"), c.wantWarning)
			})
		})
	}
}
