package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"dlqwatch/internal/config"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/journal"
	"dlqwatch/internal/store"
)

// stateFlag is for the commands that read what serve has stored.
type stateFlag struct {
	StoragePath string `name:"storage.path" default:"data" placeholder:"DIR" help:"The state folder of serve, which is only read (${default})."`
}

// readState copies the state of serve into memory, and adds the decisions that only the journal has.
// unread has a line if the journal could not be read.
func (f stateFlag) readState(ctx context.Context, cfg *config.Config, log *slog.Logger) (state engine.State, unread []string) {
	state = engine.ReadState(f.StoragePath, cfg)
	if cfg.Journal == nil {
		return state, nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	follower := journal.NewFollower(journal.OpenReadOnly(*cfg.Journal, cfg.Name), decisionCopy{state.Store}, true, log)
	follower.Run(ctx, func(first journal.Round) {
		stop()
		if first.Err != nil && !errors.Is(first.Err, journal.ErrNoSchema) {
			unread = []string{fmt.Sprintf("the journal, so letters that have been settled may count as pending: %v", first.Err)}
		}
	})
	return state, unread
}

// decisionCopy is a journal.Copy in the memory of a command.
type decisionCopy struct{ *store.Store }

func (decisionCopy) Generation() uint64 { return 0 }

func (c decisionCopy) Record(_ context.Context, entries ...decision.Entry) error {
	for _, entry := range entries {
		if known, _ := c.Decision(entry.ID); known == nil { // An entry that is added twice changes no outcome.
			c.Append(entry)
		}
	}
	return nil
}

// noteLack says what may differ from serve, if its state could not be used.
func noteLack(state engine.State, what string) {
	if state.Lack != nil {
		remark("note: ", fmt.Sprintf("%v, so this may differ from serve in %s. --storage.path names its folder", state.Lack, what))
	}
}
