package journal_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dlqwatch/internal/journal"
	"dlqwatch/internal/testing/memjournal"
	"dlqwatch/internal/testing/servers"
)

// promised is the time in which an entry reaches every process.
const promised = 2 * time.Second

func passPromisedTime() {
	time.Sleep(promised)
	synctest.Wait()
}

// link is a network that can be cut, or can lose the answers.
type link struct{ cut, deaf atomic.Bool }

func (l *link) carry(_ context.Context, do func()) error {
	if l.cut.Load() {
		return errors.New("connection refused")
	}
	if do(); l.deaf.Load() {
		return journal.ErrNoAnswer
	}
	return nil
}

func TestEveryEntryReachesEveryReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var db memjournal.Database
		var network link
		one, two := newReplica("earlier 1").follow(t, db.Connect(nil), false), newReplica("earlier 2").follow(t, db.Connect(network.carry), false)
		trial := newReplica("of a dry run").follow(t, db.Connect(nil), true)
		passPromisedTime()
		wantIDs(t, one.ids(), "earlier 1", "earlier 2")

		network.cut.Store(true)
		passPromisedTime()
		two.Append(settlement("recovery"))
		wantError(t, two.Decide(t.Context(), settlement("refused")), "connection refused")
		servers.Check(t, one.Decide(t.Context(), settlement("meanwhile")))
		wantIDs(t, one.ids(), "earlier 1", "earlier 2", "meanwhile")
		if _, round := two.state(); round.Err == nil {
			t.Error("the journal counts as up while it is cut off")
		}

		network.deaf.Store(true)
		network.cut.Store(false)
		if err := two.Decide(t.Context(), settlement("unanswered")); !errors.Is(err, journal.ErrNoAnswer) {
			t.Errorf("got %v, want an unknown outcome", err)
		}
		network.deaf.Store(false)
		servers.Check(t, two.Decide(t.Context(), settlement("unanswered")))
		passPromisedTime()
		all := []string{"earlier 1", "earlier 2", "meanwhile", "recovery", "unanswered"}
		wantIDs(t, one.ids(), all...)
		wantIDs(t, two.ids(), all...)
		if entries, copied := len(chainOf(t, db.Connect(nil))), len(trial.ids()); entries != len(all) || copied != len(all)+1 {
			t.Errorf("the journal has %d entries, and the dry run %d", entries, copied)
		}
	})
}

func TestARestoreIsNoticedThoughTheJournalHasGrownAsLongAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var db memjournal.Database
		r := newReplica("a", "b").follow(t, db.Connect(nil), false)
		passPromisedTime()
		db.Restore(1)
		servers.Check(t, db.Connect(nil).Append(t.Context(), encoded("c")))
		passPromisedTime()
		wantIDs(t, r.ids(), "a", "b", "c")
		wantIDs(t, chainOf(t, db.Connect(nil)), "a", "c", "b")
	})
}

func TestALogThatTakesManyCallsIsCopiedWholeAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var db memjournal.Database
		ids := make([]string, 5100)
		for i := range ids {
			ids[i] = fmt.Sprintf("%05d", i)
		}
		newReplica(ids...).follow(t, db.Connect(nil), false)
		synctest.Wait()
		wantIDs(t, chainOf(t, db.Connect(nil)), ids...)
		fresh := newReplica().follow(t, db.Connect(nil), false)
		synctest.Wait()
		wantIDs(t, fresh.ids(), ids...)
	})
}

func TestAFollowersMemoryDoesNotGrowWithTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var db memjournal.Database
		var calls atomic.Int64
		one := newReplica().follow(t, db.Connect(func(_ context.Context, do func()) error { calls.Add(1); do(); return nil }), false)
		two := newReplica().follow(t, db.Connect(nil), false)
		for i := range 100 {
			one.Append(settlement(fmt.Sprint("one ", i)))
			two.Append(settlement(fmt.Sprint("two ", i)))
			time.Sleep(300 * time.Millisecond)
		}
		if remembered := one.RememberedIDs(); remembered > 10 {
			t.Errorf("it holds %d ids while entries keep coming", remembered)
		}
		passPromisedTime()
		wantIDs(t, one.ids(), two.ids()...)
		before := calls.Load()
		passPromisedTime()
		if entries, idle := len(one.ids()), calls.Load()-before; entries != 200 || idle != 4 {
			t.Errorf("it has %d entries, and then makes %d calls in four rounds", entries, idle)
		}
	})
}
