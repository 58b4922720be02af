package memsource

import (
	"slices"
	"sync"
	"time"
)

// Letter is a dead letter. Topic and Key are its headers `topic` and `key`.
type Letter struct {
	Topic, Key string
}

type storedLetter struct {
	Letter
	offset uint64
	stamp  time.Time
}

// store is a log or a table.
type store struct {
	isTable bool
	// unreadable stores fail by themselves, on a server that answers.
	unreadable bool
	// dropped stores no longer exist.
	dropped bool
	// generation rises when the store is destroyed and made anew.
	generation int
	letters    []storedLetter // by offset
	start, end uint64
	// renumbered is added to the position of each row of a table.
	renumbered uint64
	commits    map[string]uint64 // by resolver
}

type consumerID struct{ stream, name string }

type backlog struct {
	messages int64
	since    time.Time
}

// Server is a broker and a database in one. It is safe for concurrent use.
// Its methods panic when they are given a store that was not created.
type Server struct {
	mu         sync.Mutex
	stores     map[string]*store
	backlogs   map[consumerID]backlog
	duplicates map[string]uint64 // by stream, since the server started
	answers    map[string]float64
	repaired   map[string]time.Time // by key
}

// NewServer returns a server without stores, on which no consumer lags and every query gives 0.
func NewServer() *Server {
	return &Server{
		stores: map[string]*store{}, backlogs: map[consumerID]backlog{}, duplicates: map[string]uint64{}, answers: map[string]float64{},
		repaired: map[string]time.Time{},
	}
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// CreateLog adds a store like a Kafka topic: its letters stay until they expire, and a resolver's commit marks them as handled.
func (s *Server) CreateLog(name string) {
	defer s.lock()()
	s.stores[name] = &store{commits: map[string]uint64{}}
}

// CreateTable adds a store whose letters leave no trace once they are handled.
func (s *Server) CreateTable(name string) {
	defer s.lock()()
	s.stores[name] = &store{isTable: true}
}

// Write adds a letter that has just failed.
func (s *Server) Write(name string, letter Letter) {
	defer s.lock()()
	to := s.stores[name]
	to.letters = append(to.letters, storedLetter{letter, to.end, time.Now()})
	to.end++
}

// Commit moves a resolver to the end of a log.
func (s *Server) Commit(log, resolver string) {
	defer s.lock()()
	s.stores[log].commits[resolver] = s.stores[log].end
}

// Delete removes a table's rows that have a key.
func (s *Server) Delete(table, key string) {
	defer s.lock()()
	from := s.stores[table]
	from.letters = slices.DeleteFunc(from.letters, func(l storedLetter) bool { return l.Key == key })
}

// Renumber gives the rows of a table other positions, as an edit of its `id` does.
func (s *Server) Renumber(table string) {
	defer s.lock()()
	s.stores[table].renumbered += 1 << 32
}

// Expire applies a retention to a log, once: it removes the letters that are at least so old.
func (s *Server) Expire(log string, retention time.Duration) {
	defer s.lock()()
	from := s.stores[log]
	for len(from.letters) > 0 && time.Since(from.letters[0].stamp) >= retention {
		from.start, from.letters = from.letters[0].offset+1, from.letters[1:]
	}
}

// Destroy deletes a store with its letters and commits, and creates it anew.
func (s *Server) Destroy(name string) {
	defer s.lock()()
	old := s.stores[name]
	s.stores[name] = &store{isTable: old.isTable, generation: old.generation + 1, commits: map[string]uint64{}}
}

// Drop deletes a store with its letters.
func (s *Server) Drop(name string) {
	defer s.lock()()
	s.stores[name].dropped = true
}

// SetUnreadable says whether reading one store fails.
func (s *Server) SetUnreadable(name string, unreadable bool) {
	defer s.lock()()
	s.stores[name].unreadable = unreadable
}

// SetLag says how many messages a consumer is behind. Their age counts from when it was last not behind.
func (s *Server) SetLag(stream, consumer string, messages int64) {
	defer s.lock()()
	id := consumerID{stream, consumer}
	waiting := s.backlogs[id]
	if waiting.messages == 0 {
		waiting.since = time.Now()
	}
	waiting.messages = messages
	s.backlogs[id] = waiting
}

// PublishDuplicates publishes messages that repeat the id of an earlier one.
func (s *Server) PublishDuplicates(stream string, messages uint64) {
	defer s.lock()()
	s.duplicates[stream] += messages
}

// SetAnswer says what a query gives.
func (s *Server) SetAnswer(query string, value float64) {
	defer s.lock()()
	s.answers[query] = value
}

// Repair puts a key in order now. Every `done_when` then returns it, if it is asked about an earlier failure.
func (s *Server) Repair(key string) {
	defer s.lock()()
	s.repaired[key] = time.Now()
}
