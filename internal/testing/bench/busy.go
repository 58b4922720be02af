package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

var busyPageTarget = atMost(500, 100)

// bulkWork is something that dlqwatch has to do for every letter of a backlog.
type bulkWork struct {
	name  string
	begin func() error
	// progress goes from 0 to 1.
	progress func() (float64, error)
}

// pageWhileBusy times pages from one store, while another store of the same source fills, is settled and unsettled,
// empties and is purged from the history.
func pageWhileBusy(s *scene) error {
	return s.eachStore(func(kind storeKind, quiet store) error {
		other, err := quiet.another(s.ctx)
		if err != nil {
			return err
		}
		p, err := startPager()
		if err != nil {
			return err
		}
		defer p.Close()
		b := &busyStore{backlog: &backlog{scene: s, store: other}, quiet: quiet, pager: p}
		var families strings.Builder
		for i := range len(b.works()) * s.size.pages {
			families.WriteString(bookingFamily(quiet, fmt.Sprint("booking-", i)))
		}
		b.configText = p.config("main: {"+quiet.source()+"}") + families.String() + bookingFamily(other, backlogFamily)
		if b.ours, err = s.startDLQWatch(b.configText); err != nil {
			return err
		}
		defer b.ours.Close()
		if err := b.awaitComplete(b.ours, 100*time.Millisecond); err != nil {
			return err
		}
		for _, work := range b.works() {
			if err := b.timePagesDuring(work, kind); err != nil {
				return fmt.Errorf("while letters are %s: %w", work.name, err)
			}
		}
		used, err := b.ours.usage()
		s.table.add(row{what: b.title(kind) + "peak MiB through all of that", ours: sample{used.peak}, target: peakTarget})
		return err
	}, backlogKinds...)
}

// busyStore is a backlog beside a quiet store, whose families each get one letter.
type busyStore struct {
	*backlog
	quiet      store
	pager      *pager
	configText string
	ours       *contestant
	paged      int
}

func (b *busyStore) works() []bulkWork {
	var endedBefore float64
	ended := func() (float64, error) {
		got, err := b.ours.scrape(b.ctx)
		return got.ofBacklog("dlqwatch_dlq_ended_total"), err
	}
	return []bulkWork{
		{"taken in", func() error { return b.growTo(b.size.letters) }, b.takenIn},
		b.settling("settled", "discarded"),
		b.settling("made pending again", "pending"),
		{"ended", func() (err error) {
			if endedBefore, err = ended(); err != nil {
				return err
			}
			return b.store.empty(b.ctx)
		}, func() (float64, error) {
			count, err := ended()
			return (count - endedBefore) / float64(b.pending), err
		}},
		{"purged", b.shortenRetention, func() (float64, error) {
			share, err := b.recordedShare()
			return 1 - share, err
		}},
	}
}

// takenIn goes by the arrivals, which are counted while the depth is still withheld, and ends with the last record.
func (b *busyStore) takenIn() (float64, error) {
	got, err := b.ours.scrape(b.ctx)
	if err != nil {
		return 0, err
	}
	recorded, err := b.recordedShare()
	return (got.ofBacklog("dlqwatch_dlq_arrivals_total")/float64(b.pending) + recorded) / 2, err
}

func (b *busyStore) recordedShare() (float64, error) {
	found, err := b.recorded(b.ours)
	return float64(found) / float64(len(b.probes)), err
}

func (b *busyStore) shortenRetention() error {
	if err := os.WriteFile(filepath.Join(b.ours.Dir, configFile), []byte(b.configText+"history: {retention: 1s}\n"), 0o600); err != nil {
		return err
	}
	b.ours.Signal(syscall.SIGHUP)
	return nil
}

// timePagesDuring sends letters at random moments, from the first sign of the work to its end.
func (b *busyStore) timePagesDuring(work bulkWork, kind storeKind) error {
	await := func(what string, reached func(progress float64) bool) error {
		return b.until(b.ours, 100*time.Millisecond, what, func() (bool, error) {
			progress, err := work.progress()
			return reached(progress), err
		})
	}
	before, err := b.ours.usage()
	if err != nil {
		return err
	}
	if err := work.begin(); err != nil {
		return err
	}
	if err := await("the work to begin", func(progress float64) bool { return progress > 0 }); err != nil {
		return err
	}
	var took sample
	overtook := 0
	for len(took) == overtook && len(took) < b.size.pages {
		if err := b.sleep(50*time.Millisecond + rand.N(300*time.Millisecond)); err != nil {
			return err
		}
		ms, err := b.timePage(b.pager, b.quiet, fmt.Sprint("booking-", b.paged))
		if err != nil {
			return err
		}
		took, b.paged = append(took, ms), b.paged+1
		if progress, err := work.progress(); err != nil {
			return err
		} else if progress < 1 {
			overtook++
		}
	}
	if err := await("the work to end", func(progress float64) bool { return progress == 1 }); err != nil {
		return err
	}
	after, err := b.ours.usage()
	title := fmt.Sprintf("%d letters on %s are %s", b.pending, kind.name, work.name)
	b.table.add(
		row{what: title + ": letter to page from another store, ms", ours: took, target: busyPageTarget},
		row{what: title + ": CPU s", ours: sample{(after.cpu - before.cpu).Seconds()}},
	)
	b.table.note("%s: %d of %d pages came before that was over.", title, overtook, len(took))
	return err
}
