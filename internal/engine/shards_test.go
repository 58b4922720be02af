package engine_test

import (
	"testing"
	"time"

	"dlqwatch/internal/config"
)

func TestAShardOpensAnIncidentForLettersThatPagedOnAnother(t *testing.T) {
	// shard runs only sales, which watches one store while another process runs orders on the other.
	shard := func(ordersStore, sales, salesStore string) func() (*config.Config, error) {
		return func() (*config.Config, error) {
			cfg, err := edited("store: dlt", "store: "+ordersStore, "families:",
				"families:\n  "+sales+": {receiver: oncall, dlqs: [{source: main, store: "+salesStore+", resolved_by: redrive}], rules: {dlq-age: {enabled: false}}}")()
			if err != nil {
				return nil, err
			}
			return cfg.Select([]string{sales})
		}
	}
	for name, arrived := range map[string]bool{"a letter that came while the other watched": true, "one from before its first start": false} {
		t.Run(name, func(t *testing.T) {
			inLedgerWorld(t, func(w ledgerWorld) {
				w.bus.CreateLog("empty")
				w.fail("BK-1")
				w.pass(time.Hour)
				w.start(shard("dlt", "sales", "empty"))
				var opens, moves, closes []string
				if arrived {
					w.fail("BK-2")
					const renamedGrowth = "dlqwatch/default/renamed/dlq-growth"
					opens, closes = []string{"trigger " + salesGrowth}, []string{"resolve " + renamedGrowth}
					moves = []string{"trigger " + renamedGrowth, "resolve " + salesGrowth}
				}
				w.expect(20 * time.Minute)
				w.start(shard("empty", "sales", "dlt"))
				w.expect(time.Minute, opens...)
				w.start(shard("empty", "renamed", "dlt"))
				w.expect(time.Minute, moves...)
				w.handleAll()
				w.expect(2*time.Minute, closes...)
			})
		})
	}
}
