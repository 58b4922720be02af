package serve

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestWatch(t *testing.T) {
	// The file starts as "old", and has each text for one look.
	for name, c := range map[string]struct{ texts, reloads []string }{
		"a file that is written again as it was": {[]string{"old", "old", "old"}, nil},
		"a change is loaded once":                {[]string{"new", "new", "new", "new"}, []string{"new"}},
		"half a file is passed over":             {[]string{"ne", "new", "new"}, []string{"new"}},
		"a failure is tried again":               {[]string{"bad", "bad", "bad"}, []string{"bad", "bad"}},
		"going back clears a failure":            {[]string{"bad", "bad", "old", "old", "old"}, []string{"bad", "old"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "dlqwatch.yml")
				write := func(text string) {
					if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
						t.Fatal(err)
					}
				}
				write("old")
				var reloads []string
				w := NewWatch(path, time.Second)
				go w.run(t.Context(), func() error {
					if reloads = append(reloads, w.read()); w.read() == "bad" {
						return errors.New("invalid")
					}
					return nil
				})
				for _, text := range c.texts {
					write(text)
					time.Sleep(time.Second)
					synctest.Wait()
				}
				if !slices.Equal(reloads, c.reloads) {
					t.Errorf("reloaded %q, want %q", reloads, c.reloads)
				}
			})
		})
	}
}
