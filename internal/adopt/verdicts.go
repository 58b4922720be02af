package adopt

import (
	"strings"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
)

// verdicts remembers what one adopter makes of each store. Judging thousands of names would otherwise be most of a poll's cost.
type verdicts struct {
	adopter *config.Adopter
	taken   map[storeID]bool
	kept    map[string]bool
	// failures says why stores that are wanted have no valid family. They are tried again after a reload.
	failures map[string]error
}

// storeID has all of a store that a verdict can depend on.
type storeID struct{ name, details string }

func newVerdicts(adopter *config.Adopter) verdicts {
	return verdicts{adopter: adopter, taken: map[storeID]bool{}, kept: map[string]bool{}, failures: map[string]error{}}
}

func (v verdicts) takes(found collectors.FoundStore) bool {
	id := storeID{name: found.Name}
	if found.Details != nil {
		id.details = strings.Join(found.Details.Names(), " ")
	}
	taken, judged := v.taken[id]
	if !judged {
		taken = v.adopter.Takes(config.CandidateOf(v.adopter.Source.Kind, found))
		v.taken[id] = taken
	}
	return taken
}

// keeps judges a store as it was when it was adopted, so that only an edit of the configuration can take its family away.
func (v verdicts) keeps(record Record) bool {
	if !v.kept[record.Store] && v.adopter.Takes(record.Candidate) {
		v.kept[record.Store] = true
	}
	return v.kept[record.Store]
}

// trim forgets all once most verdicts are of stores that have gone.
func (v verdicts) trim(stores int) {
	if len(v.taken) > 2*stores {
		clear(v.taken)
		clear(v.kept)
	}
}
