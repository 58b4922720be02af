package e2e

import (
	"testing"

	"dlqwatch/internal/testserver"
)

func TestMain(m *testing.M) { testserver.VerifyMain(m) }
