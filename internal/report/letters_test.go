package report

import (
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"dlqwatch/collectors"
	"dlqwatch/internal/cause"
	"dlqwatch/internal/decision"
	"dlqwatch/internal/ledger"
	"dlqwatch/internal/store"
)

var origin = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func at(second int) time.Time { return origin.Add(time.Duration(second) * time.Second) }

// fact is a letter as one process knows it. Its times are seconds from origin.
type fact struct {
	offset        uint64
	family        collectors.Family
	cause         cause.ID
	failed, ended int
	ending        collectors.Ending
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T any](tb rapid.TB, what string, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// record has a store write the facts, as those of a new source.
func record(s *store.Store, facts []fact) {
	book := ledger.Book{ID: ledger.BookID(s.NextID()), Source: "main", Store: "dlt", Wording: "offset {offset}", Head: []byte{1}}
	for some := range slices.Chunk(facts, 10_000) {
		changes := ledger.Changes{Books: []ledger.Book{book}}
		for _, f := range some {
			r := ledger.Record{
				ID: ledger.RecordID(s.NextID()), Book: book.ID, At: collectors.Position{Offset: f.offset}, Stamp: at(f.failed), Failed: at(f.failed),
				Key: fmt.Sprint("BK-", f.offset), Traits: ledger.Traits{Family: f.family, Cause: cause.Cause{ID: f.cause}},
			}
			changes.Written = append(changes.Written, ledger.Written{Record: r})
			if f.ending != "" {
				changes.Ended = append(changes.Ended, ledger.Ended{ID: r.ID, Ending: f.ending, Time: at(f.ended)})
			}
		}
		s.Queue(changes)
		<-s.Commit()
	}
}

func folderWith(tb testing.TB, write func(*store.Store)) Folder {
	tb.Helper()
	path := tb.TempDir()
	s, err := store.Open(path, slog.New(slog.DiscardHandler))
	must(tb, err)
	write(s)
	s.Close()
	recorded, err := store.OpenHistory(path)
	must(tb, err)
	return Folder{recorded}
}

// foldersOf writes a folder for each list. On synctest's clock a busy disk never passes for one that hangs.
func foldersOf(t *testing.T, processes ...[]fact) (ledgers []Ledger) {
	t.Helper()
	parent := t
	synctest.Test(t, func(*testing.T) {
		for _, facts := range processes {
			ledgers = append(ledgers, folderWith(parent, func(s *store.Store) { record(s, facts) }))
		}
	})
	return ledgers
}

// estate is the truth about some letters, and what each of three processes knows of it. The first two are replicas, of which
// one knows each letter as it is, while the other may lack it, hold it pending or have seen it end late. The third is a shard.
func estate(random *rand.Rand, letters int) (truth []fact, processes [3][]fact) {
	endings := []collectors.Ending{"", collectors.Resolved, collectors.Deleted, collectors.Expired, collectors.Destroyed}
	for i := range letters {
		// Each offset is claimed by two families. A letter may seem to end before it failed, by a clock that is behind.
		f := fact{uint64(i / 2), "booking", cause.ID(fmt.Sprint("c", random.IntN(4))), random.IntN(100), 0, endings[random.IntN(len(endings))]}
		f.ended = f.failed - 2 + random.IntN(60)
		if i%2 == 1 {
			f.family = []collectors.Family{"payments", "refunds"}[random.IntN(2)]
		}
		truth = append(truth, f)
		if f.family == "refunds" {
			processes[2] = append(processes[2], f)
			continue
		}
		knows, other := random.IntN(2), f
		processes[knows] = append(processes[knows], f)
		switch random.IntN(4) {
		case 0:
			continue
		case 1:
			other.ending = ""
		case 2:
			other.ended += 3 + random.IntN(50)
		}
		processes[1-knows] = append(processes[1-knows], other)
	}
	return truth, processes
}

// expected counts a family's letters in the plainest way. It also gives the times to end in order.
func expected(truth []fact, family collectors.Family, since, until int) (totals Totals, timesToEnd []float64) {
	for _, f := range truth {
		ended := max(f.ended, f.failed)
		if f.ending == "" {
			ended = math.MaxInt
		}
		count := func(into *int64, holds bool) {
			if holds && f.family == family {
				*into++
			}
		}
		count(&totals.PendingAtStart, f.failed < since && since <= ended)
		count(&totals.Arrived, since <= f.failed && f.failed < until)
		count(&totals.Ended, since <= ended && ended < until)
		count(&totals.Lost, since <= ended && ended < until && f.ending.State() == collectors.Lost)
		count(&totals.PendingAtEnd, f.failed < until && until <= ended)
		if len(timesToEnd) < int(totals.Ended) {
			timesToEnd = append(timesToEnd, float64(ended-f.failed))
		}
	}
	slices.Sort(timesToEnd)
	return totals, timesToEnd
}

func TestTotalsAddUpAndCountEachLetterOnceOverReplicasAndShards(t *testing.T) {
	defer func(usual int64) { lettersPerPass = usual }(lettersPerPass)
	lettersPerPass = 150
	truth, processes := estate(rand.New(rand.NewPCG(1, 2)), 300)
	ledgers := foldersOf(t, truth, processes[0], processes[1], processes[2])

	rapid.Check(t, func(t *rapid.T) {
		since := rapid.IntRange(-1, 170).Draw(t, "since")
		until := since + rapid.IntRange(1, 170).Draw(t, "length")
		asked := ledgers[:1]
		if rapid.Bool().Draw(t, "merged") {
			asked = rapid.Permutation(ledgers[1:]).Draw(t, "order")
		}
		query := Query{Families: []collectors.Family{"booking", "payments", "refunds"}, Since: at(since), Until: at(until), Listed: 3}
		r, err := Build(t.Context(), query, asked...)
		equal(t, "the error", err, nil)
		equal(t, "both sides of the sum", r.Totals.PendingAtStart+r.Totals.Arrived, r.Totals.Ended+r.Totals.PendingAtEnd)
		equal(t, "families", len(r.Families), 3)
		for _, f := range r.Families {
			want, timesToEnd := expected(truth, f.Name, since, until)
			equal(t, "totals", f.Totals, want)
			checkParts(t, f)
			if n := len(timesToEnd); n > 0 {
				equal(t, "median and worst", []float64{float64(f.TimeToEnd.Median), float64(f.TimeToEnd.Worst)},
					[]float64{(timesToEnd[(n-1)/2] + timesToEnd[n/2]) / 2, timesToEnd[n-1]})
			}
		}
	})
}

func checkParts(t *rapid.T, f *Family) {
	var causes Totals
	for _, c := range f.Causes {
		causes.add(c.Totals)
	}
	equal(t, "the sum of the causes", causes, f.Totals)
	var ended int64
	for _, e := range f.Endings {
		ended += e.Letters
	}
	equal(t, "the sum of the endings", ended, f.Totals.Ended)
	equal(t, "listed letters", []int{len(f.Pending), len(f.Lost)}, []int{min(3, int(f.Totals.PendingAtEnd)), min(3, int(f.Totals.Lost))})
}

func TestMoreLettersThanAPageAndMoreCausesThanRows(t *testing.T) {
	const letters = 1<<15 + 10
	facts := make([]fact, letters)
	for i := range facts {
		facts[i] = fact{offset: uint64(i), family: "booking", cause: cause.ID(fmt.Sprint("c", i%(maxRows+5))), failed: letters - i}
	}
	r, err := Build(t.Context(), Query{Listed: 2}, foldersOf(t, facts)...)
	must(t, err)
	f := r.Families[0]
	equal(t, "totals", f.Totals, Totals{Arrived: letters, PendingAtEnd: letters})
	equal(t, "rows, and the largest", fmt.Sprint(len(f.Causes), " ", f.Causes[0].Cause, " ", f.Causes[0].Arrived), "1001 other 160")
	equal(t, "the oldest", []string{f.Pending[0].Key, f.Pending[1].Key}, []string{"BK-32777", "BK-32776"})
}

func TestTwoSourcesThatMirrorEachOtherHaveALetterEach(t *testing.T) {
	mirrored := []fact{{offset: 1, family: "booking"}, {offset: 1, family: "booking"}}
	r, err := Build(t.Context(), Query{}, foldersOf(t, mirrored, mirrored)...)
	must(t, err)
	equal(t, "arrived", r.Totals.Arrived, 2)
}

func TestAPurgedLetterIsMissedInEachPeriodInWhichItWasPending(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := folderWith(t, func(s *store.Store) {
			record(s, []fact{{family: "booking", failed: 10, ended: 100, ending: collectors.Resolved}})
			s.SetRetention(store.Retention{Default: time.Minute, MaxSize: 1 << 30})
			time.Sleep(5 * time.Minute)
		})
		r, err := Build(t.Context(), Query{Since: at(50), Until: at(60)}, folder)
		must(t, err)
		equal(t, "missing records", r.Families[0].Missing, []Missing{{at(100), LettersPurged}})
		r, err = Build(t.Context(), Query{Since: at(101)}, folder)
		must(t, err)
		equal(t, "families of which nothing is left", len(r.Families), 0)
	})
}

func TestRecoveriesOfOneReplayAreOneEndingAndNoDecision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := folderWith(t, func(s *store.Store) {
			record(s, []fact{{offset: 1, family: "booking"}, {offset: 2, family: "booking"}})
			for _, id := range []ledger.RecordID{2, 3} {
				evidence := &decision.Evidence{Source: "main", Stream: "events", From: at(int(id)), Consumers: []string{"projector"}, Actor: "script", Reason: "INC-7"}
				number := s.Append(decision.Entry{
					ID: decision.NewID(), Time: at(9), Settlement: &decision.Settlement{Family: "booking", Ending: collectors.ReplayPassed, Count: 1, Evidence: evidence},
				})
				s.Queue(ledger.Changes{Ended: []ledger.Ended{{ID: id, Ending: collectors.ReplayPassed, Time: at(9), Decision: number}}})
			}
		})
		r, err := Build(t.Context(), Query{}, folder)
		must(t, err)
		equal(t, "endings", r.Families[0].Endings, []*Ending{
			{collectors.Recovered, Outcome{collectors.ReplayPassed, "script", "INC-7", "replayed on events, passed by projector"}, 2},
		})
		equal(t, "decisions", r.Families[0].Decisions, []Decision{})
	})
}

func TestTheMedianIsRightToFourDigits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(rapid.Int64Range(0, 1e10), 1, 50).Draw(t, "milliseconds")
		var d durations
		for _, millis := range all {
			d.add(millis)
		}
		slices.Sort(all)
		want := float64(all[(len(all)-1)/2]+all[len(all)/2]) / 2
		if got := d.median(); math.Abs(float64(got)-want) > 1+want/2000 || got > d.worst {
			t.Fatalf("the median is %d, want %v", got, want)
		}
	})
}

func BenchmarkAMillionLetters(b *testing.B) {
	facts := make([]fact, 1_000_000)
	for i := range facts {
		facts[i] = fact{uint64(i), "booking", cause.ID(fmt.Sprint("c", i%20)), i, i/1000*1000 + 2000, collectors.Resolved}
	}
	folder := folderWith(b, func(s *store.Store) { record(s, facts) })
	for name, ledgers := range map[string][]Ledger{"one ledger": {folder}, "two replicas": {folder, folder}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r, err := Build(b.Context(), Query{Listed: DefaultListed}, ledgers...)
				must(b, err)
				equal(b, "ended", r.Totals.Ended, int64(len(facts)))
			}
		})
	}
}
