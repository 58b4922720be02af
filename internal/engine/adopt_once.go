package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"dlqwatch/collectors"
	"dlqwatch/internal/adopt"
	"dlqwatch/internal/config"
	"dlqwatch/internal/store"
)

// WithStoredAdoptions returns a configuration with the families that the `serve` of a state folder has adopted.
// It connects to nothing, and a folder without a state adds none.
func WithStoredAdoptions(cfg *config.Config, folder string) *config.Config {
	all := map[collectors.SourceName][]config.Adoption{}
	for source, checkpoint := range readAdoptions(cfg, folder) {
		all[source] = adopt.RecordsIn(checkpoint).Adoptions()
	}
	next, _ := cfg.WithAdoptions(all) // A family that is left out is one that `serve` does not have either.
	return next
}

// FindAdoptions is WithStoredAdoptions that also lists the sources, and adds the families that a `serve` would adopt now.
// Beside an error, the result has those that could be found.
func FindAdoptions(ctx context.Context, cfg *config.Config, folder string, log *slog.Logger) (*config.Config, error) {
	stored, adopters := readAdoptions(cfg, folder), cfg.Listing()
	records, failures := make([]adopt.Records, len(adopters)), make([]error, len(adopters))
	var listing sync.WaitGroup
	for i, adopter := range adopters {
		listing.Go(func() {
			var err error
			if records[i], err = adopt.Find(ctx, cfg, cfg.EmptyPlan(adopter.Source.Name, log), stored[adopter.Source.Name]); err != nil {
				failures[i] = fmt.Errorf("source %s: %w", adopter.Source.Name, err)
			}
		})
	}
	listing.Wait()
	all := map[collectors.SourceName][]config.Adoption{}
	for i, adopter := range adopters {
		all[adopter.Source.Name] = records[i].Adoptions()
	}
	next, err := cfg.WithAdoptions(all)
	return next, errors.Join(append(failures, err)...)
}

// readAdoptions leaves out what was adopted on another server.
func readAdoptions(cfg *config.Config, folder string) map[collectors.SourceName]collectors.Checkpoint {
	if len(cfg.Adopters) == 0 {
		return nil
	}
	stored, err := store.OpenReadOnly(folder)
	if err != nil {
		return nil
	}
	all := map[collectors.SourceName]collectors.Checkpoint{}
	for _, adopter := range cfg.Adopters {
		if checkpoint := storedAdoptions(stored, cfg, adopter.Source); adopt.IsOf(checkpoint, adopter.Source) {
			all[adopter.Source.Name] = checkpoint
		}
	}
	return all
}
