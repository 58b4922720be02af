package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
	statefile "dlqwatch/internal/store"
)

// backlogFamily is the family that holds a backlog, and the kind of its letters.
const backlogFamily = "backlog"

// A backlog is the many pending letters of one store.
type backlog struct {
	*scene
	store store
	// raised lifts the limits that the backlog would pass by default.
	raised  bool
	pending int
	// probes are the keys of some letters from first to last, which stand for all when the history is asked.
	probes []string
	// starts counts the cold starts. Each has a family of its own for one new letter.
	starts int
}

func (b *backlog) title(kind storeKind) string {
	return fmt.Sprintf("%d letters on %s: ", b.pending, kind.name)
}

func (b *backlog) growTo(pending int) error {
	const probesPerGrowth = 16
	more, before := pending-b.pending, b.store.added()
	if err := b.store.add(b.ctx, backlogFamily, more, longAgo()); err != nil {
		return err
	}
	for i, probes := 1, min(probesPerGrowth, more); i <= probes; i++ {
		b.probes = append(b.probes, bookingKey(before+more*i/probes))
	}
	b.pending = pending
	return nil
}

// config ends where the families begin. PostgreSQL must read all pending rows within the timeout.
func (b *backlog) config(p *pager) string {
	if !b.raised {
		return p.config("main: {" + b.store.source() + "}")
	}
	return "limits: {pending_letters: 20000000}\nhistory: {max_size: 8GiB}" + p.config("main: {timeout: 1m, "+b.store.source()+"}")
}

// firstReads has the figures of some cold starts, each until every letter is counted and recorded.
type firstReads struct{ seconds, cpuSeconds, page, peak sample }

// readFirst starts dlqwatch on an empty state folder, adds its figures to reads, and hands it to next.
// A second family shares the store, and gets a letter just after the start.
func (b *backlog) readFirst(reads *firstReads, next func(ours *contestant) error) error {
	p, err := startPager()
	if err != nil {
		return err
	}
	defer p.Close()
	b.starts++
	family := fmt.Sprint("booking-", b.starts)
	runtime.GC() // or the server's garbage from filling is collected during the read
	begun := time.Now()
	ours, err := b.startDLQWatch(b.config(p) + bookingFamily(b.store, family) + bookingFamily(b.store, backlogFamily))
	if err != nil {
		return err
	}
	defer ours.Close()
	if err := b.sleep(100 * time.Millisecond); err != nil { // so that the letter is not simply there at the first look
		return err
	}
	page, err := b.timePage(p, b.store, family)
	if err != nil {
		return err
	}
	if err := b.awaitComplete(ours, 100*time.Millisecond); err != nil {
		return err
	}
	if err := b.awaitRecorded(ours, len(b.probes)); err != nil {
		return err
	}
	reads.seconds = append(reads.seconds, time.Since(begun).Seconds())
	used, err := ours.usage()
	if err != nil {
		return err
	}
	reads.page, reads.cpuSeconds, reads.peak = append(reads.page, page), append(reads.cpuSeconds, used.cpu.Seconds()), append(reads.peak, used.peak)
	return next(ours)
}

// awaitComplete returns once dlqwatch says that it has read the whole backlog, and fails unless its numbers are then right.
func (b *backlog) awaitComplete(ours *contestant, pause time.Duration) error {
	var got scrape
	err := b.until(ours, pause, "the backlog to be complete", func() (_ bool, err error) {
		got, err = ours.scrape(b.ctx)
		return got.ofBacklog("dlqwatch_family_complete") == 1 && got.ofBacklog(familyLetters) >= float64(b.pending), err
	})
	if err != nil {
		return err
	}
	// Past two million letters the number of keys is an estimate.
	const exactKeys, estimateError = 2_000_000, 0.01
	want, tolerance := float64(b.pending), 0.0
	if b.pending > exactKeys {
		tolerance = estimateError * want
	}
	letters, keys := got.ofBacklog(familyLetters), got.ofBacklog(familyKeys)
	if letters != want || math.Abs(keys-want) > tolerance {
		return fmt.Errorf("dlqwatch has %.0f letters with %.0f keys, want %d of each", letters, keys, b.pending)
	}
	return nil
}

const (
	familyLetters = "dlqwatch_family_dlq_messages"
	familyKeys    = "dlqwatch_family_affected_keys"
)

// recorded returns how many of the probes have a record on the disk.
func (b *backlog) recorded(ours *contestant) (int, error) {
	return b.recordedAs(ours, func(*statefile.Letter) bool { return true })
}

// recordedAs counts only the records that pass a test.
func (b *backlog) recordedAs(ours *contestant, passes func(*statefile.Letter) bool) (found int, _ error) {
	history, err := statefile.OpenHistory(filepath.Join(ours.Dir, stateFolder))
	if err != nil {
		return 0, err
	}
	search, wanted := statefile.Search{Families: []collectors.Family{backlogFamily}}, map[string]bool{}
	for _, key := range b.probes {
		search.Keys, wanted[key] = append(search.Keys, ledger.HashKey([]byte(key))), true
	}
	err = history.Scan(b.ctx, &search, func(l *statefile.Letter) {
		if wanted[l.Key] && passes(l) {
			found++
		}
	})
	return found, err
}

func (b *backlog) awaitRecorded(ours *contestant, probes int) error {
	return b.until(ours, 50*time.Millisecond, fmt.Sprintf("%d of the probes to have a record", probes), func() (bool, error) {
		found, err := b.recorded(ours)
		return found == probes, err
	})
}

// timeSearches runs `history --key` beside the server for each probe, and returns the times in ms.
func (b *backlog) timeSearches(ours *contestant) (took sample, _ error) {
	for _, key := range b.probes {
		command := exec.CommandContext(b.ctx, b.Binary, "history", "--key="+key, "--output=json")
		command.Dir = ours.Dir
		begun := time.Now()
		out, err := command.Output()
		took = append(took, millis(time.Since(begun)))
		if err != nil {
			return nil, fmt.Errorf("history --key=%s: %w", key, err)
		}
		var found []struct{ Key, State string }
		if json.Unmarshal(out, &found) != nil || len(found) != 1 || found[0].Key != key || found[0].State != "pending" {
			return nil, fmt.Errorf("history --key=%s gave %s, want one pending letter", key, out)
		}
	}
	return took, nil
}
