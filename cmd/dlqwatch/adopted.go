package main

import (
	"context"
	"slices"
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/engine"
	"dlqwatch/internal/sources"
)

// loadedConfig is the configuration of a command, with the adopted families.
type loadedConfig struct {
	whole, selected *config.Config
	// unlisted says why some DLQs may have been left without a family.
	unlisted []string
}

// loadWithAdopted selects some families, or all. It knows those that serve has adopted from its state folder.
// Unless that is enough to find each name, it also lists the sources, as serve would.
func (g *globals) loadWithAdopted(ctx context.Context, storagePath string, names []string) (loaded loadedConfig, err error) {
	if loaded.whole, err = config.Load(g.ConfigFile, sources.Kinds()); err != nil {
		return loaded, err
	}
	loaded.whole = engine.WithStoredAdoptions(loaded.whole, storagePath)
	needsListing := func(name string) bool {
		family := loaded.whole.Family(collectors.Family(name))
		return family == nil || family.Adopts != ""
	}
	if len(names) == 0 || slices.ContainsFunc(names, needsListing) {
		if loaded.whole, err = engine.FindAdoptions(ctx, loaded.whole, storagePath, g.quietLogger()); err != nil {
			loaded.unlisted = strings.Split(err.Error(), "\n")
		}
	}
	if loaded.selected, err = loaded.whole.Select(names); err != nil && len(loaded.unlisted) > 0 {
		remark("dlqwatch: ", err.Error())
		remark("not read: ", loaded.unlisted...)
		return loaded, unreadable
	}
	return loaded, err
}
