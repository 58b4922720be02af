package engine

import (
	"maps"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

// warnOfFilesThatWent logs the open incidents of the families that have gone with their included file, since a file is easily
// left out or emptied by accident. It compares with the stored instance, and so also notices a file that went while the process was stopped.
func (e *Engine) warnOfFilesThatWent() {
	before, _ := storedInstance(e.options.Store) // At a first start there is none, and nothing has gone.
	remaining := slices.Concat(e.config.Families, e.config.Elsewhere)
	for _, path := range slices.Sorted(maps.Keys(before.Included)) {
		if slices.ContainsFunc(remaining, func(f *config.Family) bool { return f.IncludedFrom == path }) {
			continue
		}
		for _, name := range before.Included[path] {
			if open := e.openIncidents(name); len(open) > 0 && !e.config.HasFamily(name) {
				e.options.Log.Warn("An included file has gone or has no families left, and one of them has open incidents: they will be resolved",
					"file", path, "family", name, "incidents", open)
			}
		}
	}
}

// openIncidents returns the dedup keys of a family's incidents.
func (e *Engine) openIncidents(name collectors.Family) (keys []string) {
	for _, incident := range e.pager.Incidents(name) {
		keys = append(keys, incident.DedupKey)
	}
	return slices.Compact(keys)
}
