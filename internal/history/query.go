package history

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/decode"
	"dlqwatch/internal/inspect"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/store"
)

// Query says which letters are wanted.
type Query struct {
	Families []collectors.Family // empty for all
	// Filter's keys are compared by their hashes, so they are found however they were recorded.
	// A key may also be given as the hash that a page or the history shows.
	Filter inspect.Filter
	// After is where a list goes on, or nil for its start. A grouping ignores it.
	After *Cursor
}

// parameters has the names of a Query's parts in a URL, which are those of the flags of `history`.
var parameters = []string{"family", "key", "state", "cause", "reason", "type", "since", "until", "after"}

// ParseQuery reads a Query from the parameters of a URL. An empty value, as a form sends for a blank field, asks for nothing.
func ParseQuery(values url.Values, now time.Time) (q Query, err error) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(parameters, name) {
			return q, fmt.Errorf("%s is not a parameter: %s", decode.Quote(name), decode.Advise(name, parameters))
		}
	}
	q.Families = given[collectors.Family](values["family"])
	q.Filter = inspect.Filter{
		Keys: given[string](values["key"]), Reasons: given[string](values["reason"]), Types: given[string](values["type"]),
		Causes: given[cause.ID](values["cause"]), States: given[collectors.State](values["state"]),
	}
	if err := CheckStates(q.Filter.States); err != nil {
		return q, fmt.Errorf("state: %w", err)
	}
	if q.Filter.Since, err = inspect.ParseMoment(values.Get("since"), now); err != nil {
		return q, fmt.Errorf("since: %w", err)
	}
	if q.Filter.Until, err = inspect.ParseMoment(values.Get("until"), now); err != nil {
		return q, fmt.Errorf("until: %w", err)
	}
	if after := values.Get("after"); after != "" {
		q.After = new(Cursor)
		err = q.After.UnmarshalText([]byte(after))
	}
	return q, err
}

func given[T ~string](values []string) (all []T) {
	for _, value := range values {
		if value != "" {
			all = append(all, T(value))
		}
	}
	return all
}

// Values is the reverse of ParseQuery.
func (q Query) Values() url.Values {
	values := url.Values{
		"family": decode.Words(q.Families...), "key": q.Filter.Keys, "reason": q.Filter.Reasons, "type": q.Filter.Types,
		"cause": decode.Words(q.Filter.Causes...), "state": decode.Words(q.Filter.States...),
	}
	maps.DeleteFunc(values, func(_ string, list []string) bool { return len(list) == 0 })
	for name, at := range map[string]time.Time{"since": q.Filter.Since, "until": q.Filter.Until} {
		if !at.IsZero() {
			values.Set(name, at.UTC().Format(time.RFC3339Nano))
		}
	}
	if q.After != nil {
		values.Set("after", q.After.String())
	}
	return values
}

// CheckStates refuses a word that is not a state, which would otherwise just match nothing.
func CheckStates(asked []collectors.State) error {
	states := append([]collectors.State{collectors.Pending}, collectors.EndStates[:]...)
	for _, state := range asked {
		if !slices.Contains(states, state) {
			return fmt.Errorf("%q is not a state: %s", state, decode.Advise(string(state), decode.Words(states...)))
		}
	}
	return nil
}

func (q Query) search() store.Search {
	search := store.Search{Families: q.Families, Since: q.Filter.Since, Until: q.Filter.Until}
	for _, key := range q.Filter.Keys {
		search.Keys = append(search.Keys, KeyHashes(key)...)
	}
	slices.Sort(search.Keys)
	return search
}

// KeyHashes returns what a key that a person gave may be recorded as. It may itself be a hash that a page or the history shows.
func KeyHashes(key string) []collectors.KeyHash {
	hashes := []collectors.KeyHash{ledger.HashKey([]byte(key))}
	if digits, isHash := strings.CutPrefix(key, collectors.HashedKeyPrefix); isHash {
		if hash, err := strconv.ParseUint(digits, 16, 64); err == nil {
			hashes = append(hashes, collectors.KeyHash(hash))
		}
	}
	return hashes
}

// passes returns what filters and groupings see of a record, and whether the query wants it. keys is from search.
func (q Query) passes(record *store.Letter, keys []collectors.KeyHash) (inspect.Letter, bool) {
	letter, filter := traitsOf(record), q.Filter
	filter.Keys = nil
	_, hasKey := slices.BinarySearch(keys, record.KeyHash)
	return letter, (len(keys) == 0 || hasKey) && filter.Passes(&letter)
}
