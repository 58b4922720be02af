// These tests fail, so that the output shows in which pass each one ran.
package deferring

import (
	"testing"

	"dlqwatch/internal/testing/norace"
)

func TestAtOnce(t *testing.T) { t.Fail() }

func TestDeferred(t *testing.T) {
	norace.Defer(t)
	t.Fail()
}

func TestPartlyDeferred(t *testing.T) {
	t.Run("late", func(t *testing.T) {
		norace.Defer(t)
		t.Fail()
	})
}
