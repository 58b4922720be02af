package store

import (
	"cmp"
	"database/sql"
	"maps"
	"slices"
	"strconv"
	"time"

	"dlqwatch/internal/decision"
)

// DecisionSection has the hash of the newest decision under newestKey, which shows it if the last rows of the table are removed.
const DecisionSection Section = "decisions"

const (
	newestKey = "newest"
	orderKey  = "order" // the highest of all entries
)

// loggedDecision is an entry of the log with the stores in which it settles letters.
type loggedDecision struct {
	decision.Logged
	stores []string
}

// logIndex is what is held in memory of the log of decisions.
type logIndex struct {
	newest         decision.Number
	hash           decision.Hash
	lastSettlement map[string]decision.Number // by store
}

func (x *logIndex) note(d loggedDecision) {
	if d.Number > x.newest {
		x.newest, x.hash = d.Number, d.Hash
	}
	for _, store := range d.stores {
		x.lastSettlement[store] = max(x.lastSettlement[store], d.Number)
	}
}

func (x logIndex) clone() logIndex { return logIndex{x.newest, x.hash, maps.Clone(x.lastSettlement)} }

// Append adds an entry to the log of decisions, in the next commit. Reads see it at once. Any goroutine may call it.
// An entry without an order is given the next.
func (s *Store) Append(entry decision.Entry) decision.Number {
	s.appending.Lock()
	defer s.appending.Unlock()
	if entry.Order == 0 {
		entry.Order = s.NextOrder(entry.Time)
	}
	d := loggedDecision{decision.Encode(entry), entry.Stores()}
	d.Follow(s.NewestDecision())

	s.mu.Lock()
	defer s.mu.Unlock()
	s.current.lastID++
	d.Number = decision.Number(s.current.lastID)
	s.current.log.note(d)
	s.uncommitted.decisions = append(s.uncommitted.decisions, d)
	s.put(DecisionSection, newestKey, []byte(d.Hash))
	s.noteOrder(entry.Order)
	return d.Number
}

// NextOrder is the order of an entry that a person makes at a time.
func (s *Store) NextOrder(made time.Time) decision.Order {
	return max(decision.Order(made.UnixMicro()), s.OrderAfterLog())
}

// OrderAfterLog is the lowest order that comes after every entry of the log.
func (s *Store) OrderAfterLog() decision.Order {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.highestOrder() + 1
}

func (s *Store) noteOrder(order decision.Order) {
	s.put(DecisionSection, orderKey, strconv.AppendInt(nil, int64(max(order, s.highestOrder())), 10))
}

func (s *Store) highestOrder() decision.Order {
	order, _ := strconv.ParseInt(string(s.current.sections[DecisionSection][orderKey]), 10, 64) // An empty log has none.
	return decision.Order(order)
}

// NewestDecision is the hash of the last entry that was appended, or empty.
func (s *Store) NewestDecision() decision.Hash {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(decision.Hash(s.current.sections[DecisionSection][newestKey]), s.current.log.hash)
}

// LastSettlement implements ledger.Storage.
func (s *Store) LastSettlement(store string) decision.Number {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current.log.lastSettlement[store]
}

// Settlements implements ledger.Storage.
func (s *Store) Settlements(store string, after decision.Number) ([]decision.Logged, error) {
	return s.decisions(func(d loggedDecision) bool { return d.Number > after && slices.Contains(d.stores, store) },
		"number IN (SELECT number FROM settled_stores WHERE store = ? AND number > ?)", store, after)
}

// Silences returns the entries that settle no letter, which are those that set or lift a silence.
func (s *Store) Silences() ([]decision.Logged, error) {
	return s.decisions(func(d loggedDecision) bool { return len(d.stores) == 0 }, "number NOT IN (SELECT number FROM settled_stores)")
}

// Decisions returns the first entries after a number, so many at most.
func (s *Store) Decisions(after decision.Number, most int) ([]decision.Logged, error) {
	found, err := s.decisions(func(d loggedDecision) bool { return d.Number > after }, "number > ? ORDER BY number LIMIT ?", after, most)
	return found[:min(len(found), most)], err
}

// DecisionSizes is Decisions without their content. With an error it returns only those that are not in the file yet.
func (s *Store) DecisionSizes(after decision.Number, most int) ([]decision.Size, error) {
	var found []decision.Size
	for _, d := range s.heldDecisions(func(d loggedDecision) bool { return d.Number > after }) {
		found = append(found, decision.Size{Number: d.Number, ID: d.ID, Bytes: len(d.Body) + len(d.Letters)})
	}
	inFile, err := read(s, func(tx *sql.Tx) (sizes []decision.Size, err error) {
		var size decision.Size
		err = eachRow(tx, "SELECT number, id, octet_length(body) + length(letters) FROM decisions WHERE number > ? ORDER BY number LIMIT ?",
			[]any{after, most}, []any{&size.Number, &size.ID, &size.Bytes}, func() { sizes = append(sizes, size) })
		return sizes, err
	})
	if err == nil {
		found = append(found, inFile...)
	}
	slices.SortFunc(found, func(a, b decision.Size) int { return cmp.Compare(a.Number, b.Number) })
	found = slices.Compact(found)
	return found[:min(len(found), most)], err
}

// Decision returns the entry with an id, or nil.
func (s *Store) Decision(id decision.ID) (*decision.Logged, error) {
	found, err := s.decisions(func(d loggedDecision) bool { return d.ID == id }, "id = ?", id)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// decisions returns in order the entries in memory that are wanted, and those in the file that meet the same condition.
// With an error it returns the first alone.
func (s *Store) decisions(wanted func(loggedDecision) bool, condition string, args ...any) (found []decision.Logged, err error) {
	found = s.heldDecisions(wanted)
	inFile, err := read(s, func(tx *sql.Tx) ([]decision.Logged, error) { return selectDecisions(tx, "letters", condition, args...) })
	if err == nil {
		found = append(found, inFile...)
	}
	slices.SortFunc(found, func(a, b decision.Logged) int { return cmp.Compare(a.Number, b.Number) })
	return slices.CompactFunc(found, func(a, b decision.Logged) bool { return a.Number == b.Number }), err
}

// heldDecisions returns the wanted entries that are in memory. It comes before a read of the file, so that none is missed on its way there.
func (s *Store) heldDecisions(wanted func(loggedDecision) bool) (found []decision.Logged) {
	s.mu.Lock()
	held := [][]loggedDecision{s.writing.decisions, s.committed.decisions, s.uncommitted.decisions}
	if s.memory != nil {
		held = append(held, s.memory.decisions)
	}
	s.mu.Unlock()
	for _, some := range held {
		for _, d := range some {
			if wanted(d) {
				found = append(found, d.Logged)
			}
		}
	}
	return found
}

// selectDecisions returns what it has read so far with an error. letters is that column, or NULL to leave it out.
func selectDecisions(tx *sql.Tx, letters, condition string, args ...any) (found []decision.Logged, err error) {
	var d decision.Logged
	into := []any{&d.Number, &d.ID, &d.Previous, &d.Hash, &d.Body, &d.Letters}
	err = eachRow(tx, "SELECT number, id, previous, hash, body, "+letters+" FROM decisions WHERE "+condition, args, into, func() { found = append(found, d) })
	return found, err
}

func selectLogIndex(tx *sql.Tx, x *logIndex) error {
	err := eachRow(tx, "SELECT number, hash FROM decisions ORDER BY number DESC LIMIT 1", nil, []any{&x.newest, &x.hash}, func() {})
	var store string
	var last decision.Number
	return cmp.Or(err, eachRow(tx, "SELECT store, max(number) FROM settled_stores GROUP BY store", nil, []any{&store, &last}, func() {
		x.lastSettlement[store] = last
	}))
}

func (t *transaction) writeDecisions(decisions []loggedDecision) {
	for _, d := range decisions {
		t.exec("REPLACE INTO decisions VALUES (?, ?, ?, ?, ?, ?)", d.Number, d.ID, d.Previous, d.Hash, string(d.Body), d.Letters)
		for _, store := range d.stores {
			t.exec("REPLACE INTO settled_stores VALUES (?, ?)", store, d.Number)
		}
	}
}

// salvageDecisions has the intact decisions of a damaged file written to the one that takes its place. Nothing else can bring them back.
func (s *Store) salvageDecisions(path string) {
	var found []decision.Logged
	_ = readOnce(path, func(tx *sql.Tx) (err error) { // What was read before an error is salvaged all the same.
		found, err = selectDecisions(tx, "letters", "TRUE")
		return err
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, logged := range found {
		if entry, err := logged.Entry(); err == nil {
			d := loggedDecision{logged, entry.Stores()}
			s.current.log.note(d)
			s.noteOrder(entry.Order)
			s.current.lastID = max(s.current.lastID, int64(d.Number))
			s.committed.decisions = append(s.committed.decisions, d)
		}
	}
}

// Decisions returns the first entries after a number, whole, so many at most.
func (h *History) Decisions(after decision.Number, most int) (found []decision.Logged, err error) {
	err = h.read(func(tx *sql.Tx) (err error) {
		found, err = selectDecisions(tx, "letters", "number > ? ORDER BY number LIMIT ?", after, most)
		return err
	})
	return found, err
}

// addDecisions gives each letter the entry that has ended it, without its letters. numbers has that entry's for each letter, or 0.
func addDecisions(tx *sql.Tx, letters []Letter, numbers []decision.Number) error {
	distinct := slices.Compact(slices.Sorted(slices.Values(numbers)))
	if slices.Equal(distinct, []decision.Number{0}) {
		return nil
	}
	found, err := selectDecisions(tx, "NULL", "number "+inList, listOf(distinct))
	entries := map[decision.Number]*decision.Entry{}
	for i := range found {
		if entry, err := found[i].Summary(); err == nil {
			entries[found[i].Number] = &entry
		}
	}
	for i := range letters {
		letters[i].Decision = entries[numbers[i]]
	}
	return err
}
