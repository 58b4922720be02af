package fault_test

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"

	"dlqwatch/internal/fault"
)

func choke() { panic("a bad message") }

func TestAPanicInNestedGroupsIsLoggedWithItsOwnStack(t *testing.T) {
	var log strings.Builder
	othersEnded := false
	err := fault.Catch(slog.New(slog.NewTextHandler(&log, nil)), func() error {
		var outer fault.Group
		outer.Go(func() {
			var inner fault.Group
			inner.Go(choke)
			inner.Wait()
		})
		outer.Go(func() { othersEnded = true })
		outer.Wait()
		return nil
	})
	if !errors.Is(err, fault.ErrPanic) || !othersEnded || !strings.Contains(log.String(), "choke") || !strings.Contains(log.String(), "a bad message") {
		t.Errorf("got %v, the other work ended: %t, and the log %q", err, othersEnded, log.String())
	}
}

func TestAnErrorPassesThrough(t *testing.T) {
	if err := fault.Catch(slog.New(slog.DiscardHandler), func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}
