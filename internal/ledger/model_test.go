package ledger_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
	"dlqwatch/internal/testing/norace"
)

var (
	families  = []collectors.Family{"booking", "settlement", "renamed"}
	topics    = []string{"a", "b", "c"}
	resolvers = []string{"", "redrive", "archiver"}
)

// model says what a world's ledger has to show, from nothing but the store and the configuration.
type model struct {
	*world
	// unseen has the keys of the letters that were written since the ledger last caught up.
	unseen map[string]bool
	// arrivals is how many arrivals each family must have had by the next time that it does.
	arrivals map[collectors.Family]uint64
	// paged has the families in which each letter has arrived, or which have taken it over from one of those.
	paged map[string][]collectors.Family
	// mayLackRecords is set once there has been no room for records, or the storage has lost them.
	mayLackRecords bool
	// edited is set while the letters are read again after an edit.
	edited bool
}

func drawEntries(t *rapid.T, table bool) []collectors.DLQWatch {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) collectors.DLQWatch {
		w := entry(rapid.SampledFrom(families).Draw(t, "family"), rapid.SampledFrom([]string{"a", "b", "a|b", "."}).Draw(t, "topics"), "")
		w.Alias = rapid.SampledFrom([]string{"", "one", "two"}).Draw(t, "name")
		if !table {
			w.ResolvedBy = rapid.SampledFrom(resolvers).Draw(t, "resolver")
		}
		return w
	}), 1, 3).Draw(t, "entries")
}

// claims returns, for each family that claims a letter, whether it is pending there.
func (m *model) claims(l letter) map[collectors.Family]bool {
	claims, shared := map[collectors.Family]bool{}, m.plan.DLQs[0].ResolvedBy
	for _, w := range m.plan.DLQs {
		if w.Match.Finds(&message.Message{Headers: []message.Named{{Name: "topic", Value: []byte(l.topic)}}}) {
			claims[w.Family] = claims[w.Family] || l.offset >= m.commits[w.ResolvedBy]
		}
		if w.ResolvedBy != shared {
			shared = ""
		}
	}
	if len(claims) == 0 {
		claims[collectors.Unassigned] = l.offset >= m.commits[shared]
	}
	return claims
}

func (m *model) check(t *rapid.T) {
	m.inherited = nil
	m.catchUp()
	pending := map[collectors.Family][]string{}
	for _, l := range m.letters {
		claims := m.claims(l)
		for family, isPending := range claims {
			if isPending {
				pending[family] = append(pending[family], l.key)
			}
			if m.unseen[l.id] {
				m.arrivals[family]++
			}
		}
		m.checkTakeover(t, l, claims)
	}
	clear(m.unseen)
	for _, family := range append(slices.Clone(families), collectors.Unassigned) {
		equal(t, string(family)+" arrivals", m.eventsOf(family).Arrived, m.arrivals[family])
		equal(t, string(family)+" pending", m.pending(family), int64(len(pending[family])))
		var keys []collectors.KeySet
		for _, d := range m.reading.DLQs {
			if equal(t, "partial", d.Partial, false); d.Family == family {
				keys = append(keys, d.Keys)
			}
		}
		equal(t, string(family)+" keys", collectors.DistinctKeys(keys...), len(pending[family]))
		recorded := m.recorded(family, "")
		if m.mayLackRecords {
			pending[family] = slices.DeleteFunc(pending[family], func(key string) bool { return !slices.Contains(recorded, key) })
		}
		equal(t, string(family)+" pending records", recorded, slices.Sorted(slices.Values(pending[family])))
	}
}

// checkTakeover demands that a family which is given a letter that paged elsewhere is told so.
func (m *model) checkTakeover(t *rapid.T, l letter, claims map[collectors.Family]bool) {
	before := m.paged[l.id]
	delete(m.paged, l.id)
	for _, family := range slices.Sorted(maps.Keys(claims)) {
		if !claims[family] {
			continue
		}
		told := slices.ContainsFunc(before, func(earlier collectors.Family) bool {
			return slices.Contains(m.inherited, string(family+"<"+earlier))
		})
		switch {
		case m.unseen[l.id] || slices.Contains(before, family) || told:
			m.paged[l.id] = append(m.paged[l.id], family)
		case len(before) > 0 && m.edited:
			t.Fatalf("%s has taken over %s from %v, and was told only %v", family, l.key, before, m.inherited)
		}
	}
}

func (m *model) actions() map[string]func(*rapid.T) {
	// Each change is read before the next that could hide it, so that the model need not guess what the ledger saw.
	return map[string]func(*rapid.T){
		"write": func(t *rapid.T) {
			from := len(m.letters)
			m.now = m.now.Add(time.Second)
			m.write(rapid.SampledFrom(topics).Draw(t, "topic"), rapid.IntRange(1, 5).Draw(t, "letters"))
			for _, l := range m.letters[from:] {
				m.unseen[l.id] = true
			}
		},
		"restart": func(*rapid.T) { m.restart() },
		"let it rest": func(t *rapid.T) {
			m.now = m.now.Add(time.Duration(rapid.IntRange(1, 60).Draw(t, "minutes")) * time.Minute)
		},
		"read a little and crash": func(t *rapid.T) {
			m.collect(rapid.IntRange(0, 3).Draw(t, "letters"))
			m.restart()
			m.check(t)
		},
		"edit": func(t *rapid.T) {
			m.restart(drawEntries(t, m.table)...)
			m.edited = true
			m.check(t)
			m.edited = false
		},
		"handle": func(t *rapid.T) {
			if !m.table {
				m.commits[rapid.SampledFrom(resolvers[1:]).Draw(t, "resolver")] = rapid.Uint64Range(0, m.end).Draw(t, "commit")
			} else if m.check(t); len(m.letters) > 0 {
				i := rapid.IntRange(0, len(m.letters)-1).Draw(t, "row")
				m.letters = slices.Delete(m.letters, i, i+1)
			}
			m.check(t)
		},
		"lose": func(t *rapid.T) { m.lose(t) },
		"set the limit": func(t *rapid.T) {
			m.plan.Limits.PendingLetters, m.mayLackRecords = rapid.SampledFrom([]int{1, 4, 1000}).Draw(t, "limit"), true
			m.restart()
		},
		"lose the storage's parts": func(t *rapid.T) {
			m.check(t)
			m.storage.condition.Generation++
			m.collect(0)
			clear(m.paged)
			m.check(t)
		},
		"check": m.check,
	}
}

// lose has retention or a recreation take letters, and demands that each pending one is counted and recorded as lost.
func (m *model) lose(t *rapid.T) {
	m.check(t)
	ending, below := collectors.Destroyed, m.end
	if !m.table && rapid.Bool().Draw(t, "by retention") {
		ending, below = collectors.Expired, rapid.Uint64Range(0, m.end).Draw(t, "start")
	}
	lost, records := map[collectors.Family]uint64{}, map[collectors.Family]int{}
	for _, family := range append(slices.Clone(families), collectors.Unassigned) {
		lost[family], records[family] = m.eventsOf(family).Expired, len(m.recorded(family, ending))
	}
	for _, l := range m.letters {
		for family, pending := range m.claims(l) {
			if pending && l.offset < below {
				lost[family]++
				records[family]++
			}
		}
	}
	if ending == collectors.Expired {
		m.expireBelow(below)
	} else {
		m.recreate()
	}
	if rapid.Bool().Draw(t, "while down") {
		m.restart()
	}
	m.check(t)
	for family := range lost {
		if equal(t, string(family)+" lost", m.eventsOf(family).Expired, lost[family]); !m.mayLackRecords {
			equal(t, string(family)+" lost records", len(m.recorded(family, ending)), records[family])
		}
	}
}

// The invariants: only new data makes an arrival, depth and records are exact under any overlap or limit,
// every ending has its reason, and a letter that paged is handed to whichever family takes it over.
func TestAnyHistoryGivesTheModelsNumbers(t *testing.T) {
	norace.Defer(t)
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		table := rapid.Bool().Draw(t, "table")
		m := &model{
			world:  newWorld(t, drawEntries(t, table)...),
			unseen: map[string]bool{}, arrivals: map[collectors.Family]uint64{}, paged: map[string][]collectors.Family{},
		}
		m.table = table
		m.catchUp()
		t.Repeat(m.actions())
		m.check(t)
	})
}
