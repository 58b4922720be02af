package e2e

import (
	"testing"

	"go.uber.org/goleak"

	"dlqwatch/internal/testserver"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(testserver.Main(m)) }
