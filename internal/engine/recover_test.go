package engine_test

import (
	"testing"
	"time"
)

var withDoneWhen = edited(usualRules, shortRules, "families:", journalKey+"families:", "    envelope:", "    done_when: {source: main, query: '$1 $2'}\n    envelope:")

// twoPolls is long enough for `done_when` to be asked, and for its answer to end a letter in every replica.
const twoPolls = 25 * time.Second

func (r replica) wantPending(when string, letters int64, replicas ...replica) {
	r.Helper()
	for _, each := range replicas {
		equal(r.T, "pending "+when, each.pending(), letters)
	}
}

func TestARecoveryReachesAReplicaWithinTwoSeconds(t *testing.T) {
	inReplicas(t, func(one, two replica) {
		one.start(withDoneWhen)
		two.start(withJournal)
		one.fail("BK-1")
		one.pass(twoPolls)
		one.bus.Repair("BK-1")
		for waited := time.Duration(0); one.pending() != 0 && waited < twoPolls; waited += 10 * time.Millisecond {
			one.pass(10 * time.Millisecond)
		}
		one.pass(2 * time.Second)
		one.wantPending("after the recovery", 0, one, two)
	})
}

func TestEvidenceFromBeforeAnUndoEndsNothingInAnyReplica(t *testing.T) {
	nothing := func(replica) {}
	// Each story says what happens to the second replica before the recovery, and after the undo.
	for name, story := range map[string]struct{ before, after func(replica) }{
		"that has followed it all": {nothing, nothing},
		"that was down":            {func(r replica) { r.stop() }, func(r replica) { r.start(withDoneWhen) }},
		"on a new volume":          {nothing, func(r replica) { r.folder = r.TempDir(); r.start(withDoneWhen) }},
		"that recovers the letter without the journal, before the undo": {
			func(r replica) { r.cutOff.Store(true) }, func(r replica) { r.cutOff.Store(false) },
		},
		"that recovers the letter without the journal, after the undo": {
			func(r replica) { r.stop(); r.cutOff.Store(true) },
			func(r replica) { r.start(withDoneWhen); r.pass(twoPolls); r.cutOff.Store(false) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			inReplicas(t, func(one, two replica) {
				one.start(withDoneWhen)
				two.start(withDoneWhen)
				one.fail("BK-1")
				one.pass(twoPolls)
				story.before(two)
				one.bus.Repair("BK-1")
				one.pass(twoPolls)
				one.wantPending("after the recovery", 0, one)
				one.settleAll("orders", "")
				story.after(two)
				one.pass(twoPolls)
				one.wantPending("after the undo", 1, one, two)

				one.stop()
				one.bus.Repair("BK-1")
				one.pass(twoPolls)
				one.wantPending("after a later repair", 0, two)
			})
		})
	}
}

func TestALetterThatWaitsForTheJournalPagesThoughItsKeyIsInOrder(t *testing.T) {
	inReplicas(t, func(one, _ replica) {
		one.fail("BK-1")
		one.pass(time.Second)
		one.bus.Repair("BK-1")
		one.cutOff.Store(true)
		one.start(withDoneWhen)
		one.expect(32*time.Second, "trigger "+ordersGrowth)
		one.pass(twoPolls)
		one.wantPending("afterwards", 0, one)
	})
}
