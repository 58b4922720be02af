package audit

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/fault"
)

func TestAPanicInASourceIsAnErrorAndALoggedStack(t *testing.T) {
	var log strings.Builder
	auditor := Auditor{config: &config.Config{}}
	_, err := auditor.describe(t.Context(), collectors.Plan{Log: slog.New(slog.NewTextHandler(&log, nil))},
		func(config.Source, collectors.Plan) (collectors.Source, error) { panic("a fault") })
	if !errors.Is(err, fault.ErrPanic) || !strings.Contains(log.String(), "fault_test.go") {
		t.Errorf("got %v, and the log %q", err, log.String())
	}
}
