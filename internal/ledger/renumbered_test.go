package ledger_test

import (
	"testing"
	"time"

	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
)

// renumber gives the rows of a table other positions, as an edit of its expressions does.
func (w *world) renumber(edit func(*letter)) {
	w.basis += "edited"
	for i := range w.letters {
		w.letters[i].offset += 1000
		edit(&w.letters[i])
	}
	w.restart()
}

func TestASettlementFollowsARowThatAnEditGivesANewID(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		edit    func(*letter)
		pending []string
	}{
		"of id":        {func(l *letter) { l.version += 7 << 32 }, []string{"a-1", "twin", "twin"}},
		"of failed_at": {func(l *letter) { l.stamp = l.stamp.Add(-time.Hour) }, []string{"a-1", "twin"}},
		"of both":      {func(l *letter) { l.version, l.stamp = l.version+7<<32, l.stamp.Add(-time.Hour) }, []string{"a-0", "a-1", "twin", "twin"}},
		"but not if it has failed since": {
			func(l *letter) { l.stamp = l.stamp.Add(time.Hour) }, []string{"a-0", "a-1", "twin", "twin"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, entry(booking, "a", ""))
			w.table = true
			w.write("a", 4)
			for i := range w.letters {
				w.letters[i].version += int64(i) << 32
			}
			w.letters[2].key = "twin"
			w.letters[3].key = "twin" // It has the key and the time of a row that is settled, and stays pending.
			w.catchUp()
			selection := ledger.Selection{Family: booking, Passes: func(r *ledger.Record) bool { return r.At.Offset%2 == 0 }}
			log := []decision.Entry{w.decideOn(selection, discarded)}
			w.catchUp()

			w.now = w.now.Add(2 * time.Hour)
			w.renumber(test.edit)
			w.catchUp()
			equal(t, "pending", w.recorded(booking, ""), test.pending)
			equal(t, "depth", w.pending(booking), int64(len(test.pending)))

			log = append(log, w.carriedOver...)
			w.newVolume(log...)
			w.catchUp()
			equal(t, "pending on a new volume", w.recorded(booking, ""), test.pending)

			w.decide(booking, "")
			w.catchUp()
			equal(t, "pending after an undo", w.pending(booking), 4)
		})
	}
}
