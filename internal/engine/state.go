package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/config"
	"dlqwatch/internal/store"
)

// instanceKey is in processSection.
const instanceKey = "instance"

// instance says what a state is about, so that a command does not take another estate's for its own. It is stored as JSON.
type instance struct {
	Name string `json:"name"`
	// Sources has a hash of the address of each source that is watched.
	Sources  map[collectors.SourceName]uint64 `json:"sources"`
	Families []collectors.Family              `json:"families"`
	// Included has, for each included file, those of the families that it defines.
	Included map[string][]collectors.Family `json:"included,omitempty"`
}

func instanceOf(cfg *config.Config, plans []collectors.Plan) instance {
	described := instance{Name: cfg.Name, Sources: map[collectors.SourceName]uint64{}, Included: map[string][]collectors.Family{}}
	for _, plan := range plans {
		described.Sources[plan.Source] = cfg.Sources[plan.Source].AddressHash()
	}
	for _, f := range cfg.Families {
		described.Families = append(described.Families, f.Name)
		if f.IncludedFrom != "" {
			described.Included[f.IncludedFrom] = append(described.Included[f.IncludedFrom], f.Name)
		}
	}
	return described
}

func storedInstance(from *store.Store) (stored instance, err error) {
	err = json.Unmarshal(from.Get(processSection, instanceKey), &stored)
	return stored, err
}

func (e *Engine) storeInstance(plans []collectors.Plan) {
	encoded, _ := json.Marshal(instanceOf(e.config, plans)) // It holds only text and whole numbers.
	e.options.Store.Put(processSection, instanceKey, encoded)
}

// State is what a command starts from: a copy of the state of `serve`, or else an empty one. Its changes stay in memory.
type State struct {
	*store.Store
	// Lack says why the state of `serve` is not used, or what it does not cover. It is nil if it covers all that is wanted.
	Lack error
}

// EmptyState is that of a first start.
func EmptyState() State { return State{Store: store.InMemory()} }

// ReadState copies the state in a folder, whether or not a `serve` is using it, if it is about the sources that cfg watches.
// It creates and changes nothing.
func ReadState(folder string, cfg *config.Config) State {
	stored, err := store.OpenReadOnly(folder)
	if err != nil {
		return State{store.InMemory(), err}
	}
	theirs, err := storedInstance(stored)
	if err != nil {
		err = errors.New("was written by an earlier version")
	} else {
		err = theirs.differsFrom(instanceOf(cfg, cfg.Plans()))
	}
	if err != nil {
		return State{store.InMemory(), fmt.Errorf("the state in %s %w", folder, err)}
	}
	for _, f := range cfg.Families {
		if f.Configured && !slices.Contains(theirs.Families, f.Name) {
			return State{stored, fmt.Errorf("the state in %s has nothing of family %s", folder, f.Name)}
		}
	}
	return State{Store: stored}
}

// differsFrom says why a stored state must not be used. Compared with another server, all its letters would pass for lost.
func (stored instance) differsFrom(wanted instance) error {
	if stored.Name != wanted.Name {
		return fmt.Errorf("is that of the instance %q, and not of %q", stored.Name, wanted.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(wanted.Sources)) {
		if address, watched := stored.Sources[name]; !watched {
			return fmt.Errorf("has nothing of source %s", name)
		} else if address != wanted.Sources[name] {
			return fmt.Errorf("has another address for source %s", name)
		}
	}
	return nil
}

// Checkpoint is where a lane of a source had got to.
func (s State) Checkpoint(source config.Source, lane collectors.Lane) collectors.Checkpoint {
	return s.Entries(checkpointSection(source, lane))
}
