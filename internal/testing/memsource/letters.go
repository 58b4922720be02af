package memsource

import (
	"math"
	"slices"
	"strconv"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/message"
)

func (s *source) readLetters(collectors.Checkpoint) (collectors.Reading, collectors.Checkpoint) {
	var names []string
	for _, watch := range s.dlqs {
		names = append(names, watch.Store)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		from := s.server.stores[name]
		book := s.book(name, from)
		if from.dropped {
			if book.Memo() != nil {
				book.Destroyed()
				book.SetMemo(nil)
			}
			book.Trouble(collectors.Missing, "the store does not exist")
			continue
		}
		if from.unreadable {
			book.Trouble(collectors.Unreadable, "the store does not answer")
			continue
		}
		generation := strconv.Itoa(from.generation)
		if memo := book.Memo(); memo != nil && string(memo) != generation {
			book.Destroyed()
		}
		book.SetMemo([]byte(generation))
		if from.isTable {
			from.survey(book.(collectors.TableBook))
		} else {
			from.readLog(book.(collectors.LogBook))
		}
		book.Describe(collectors.Status{})
	}
	return collectors.Reading{}, nil
}

func (s *source) book(name string, of *store) collectors.Book {
	if s.books[name] == nil {
		// Ages go by the server's clock, which a test does not set.
		described := collectors.Store{Name: name, Wording: "offset {offset}", NeedsResolver: !of.isTable, Now: time.Now}
		if of.isTable {
			s.books[name] = s.plan.Ledger.OpenTable(described)
		} else {
			s.books[name] = s.plan.Ledger.OpenLog(described)
		}
	}
	return s.books[name]
}

func (s *store) readLog(book collectors.LogBook) {
	book.SetPartitions(1)
	missed := book.Measure(collectors.Range{From: s.start, To: s.end})
	for _, watch := range book.Watches() {
		book.Resolve(watch.ResolvedBy, collectors.Position{Offset: s.commits[watch.ResolvedBy]})
	}
	for _, r := range missed {
		book.Missed(r, r.Len(), collectors.Expired, nil)
	}
	book.RemoveBelow(collectors.Position{Offset: s.start}, collectors.Because(collectors.Expired))
	for stretch, more := book.Next(0); more; stretch, more = book.Next(0) {
		for _, l := range s.letters[stretch.From-s.start : stretch.To-s.start] {
			book.Add(l.seenAt(collectors.Position{Offset: l.offset}))
		}
		book.Reached(stretch.Range)
	}
}

func (s *store) survey(book collectors.TableBook) {
	book.SetBasis(strconv.FormatUint(s.renumbered, 10), "")
	var held []collectors.HeldLetter
	for bucket, digest := range book.Digests() {
		if digest.Rows > 0 {
			held = append(held, book.Letters(collectors.Whole(int32(bucket)), math.MaxInt)...)
		}
	}
	for _, l := range s.letters {
		at := collectors.RowPosition(l.offset + s.renumbered)
		i := slices.IndexFunc(held, func(h collectors.HeldLetter) bool { return h.At == at })
		if i < 0 || held[i].Stale {
			book.Add(l.seenAt(at))
		}
		if i >= 0 {
			held = slices.Delete(held, i, i+1)
		}
	}
	for _, gone := range held {
		book.Remove(gone.At, collectors.Because(collectors.NoLongerPending))
	}
	book.Surveyed(time.Now())
}

func (l storedLetter) seenAt(at collectors.Position) collectors.SeenLetter {
	headers := []message.Named{{Name: "topic", Value: []byte(l.Topic)}, {Name: "key", Value: []byte(l.Key)}}
	return collectors.SeenLetter{At: at, Message: &message.Message{Time: l.stamp, Headers: headers}}
}
