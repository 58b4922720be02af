package ledger

import (
	"slices"
	"time"

	"dlqwatch/collectors"
)

// greatest is the largest of the numbers that a store gives for a DLQ's entries. They may overlap, so it is not their sum.
func greatest[N int64 | uint64](d *dlq, of func(*collectors.DLQWatch) N) (most N) {
	for _, w := range d.watches {
		most = max(most, of(w))
	}
	return most
}

// countUnreadArrivals counts the arrivals of a log that may not be read. Its letters are then read as old ones, once they may be.
// A store's counts say nothing of which letters are unassigned.
func (b *book) countUnreadArrivals(counts *collectors.Counts) {
	for partition, c := range b.head.Cursors {
		for _, s := range c.demote() {
			for _, d := range b.dlqs {
				if d.family != collectors.Unassigned {
					arrived := greatest(d, func(w *collectors.DLQWatch) uint64 { return counts.Arrived(w, s.public(int32(partition))) })
					d.countArrivals(counted, arrived)
					d.unread += int64(arrived)
				}
			}
		}
	}
}

// useCounts lets the store's own counts stand in for the letters that may not be read.
func (r *bookReport) useCounts(out *collectors.DLQ, d *dlq, status *collectors.Status) {
	if d.family == collectors.Unassigned {
		return
	}
	counts := status.Counts
	settledLetters := r.index.kinds.count(func(k *kindSlot) bool { return k.dlq == d && k.Standing == settled })
	unread := max(0, greatest(d, counts.Pending)-out.Pending-settledLetters)
	if left := uint64(max(0, d.unread-unread)); left > 0 {
		var lost uint64
		if counts.Lost != nil {
			taken := greatest(d, counts.Lost)
			lost = min(left, taken-min(taken, d.events.Expired)) // Those that the book held or missed are counted already.
		}
		d.countEndings(counted, collectors.Expired, lost)
		d.countEndings(counted, collectors.Resolved, left-lost)
	}
	d.unread, out.Partial = unread, status.Partial
	if unread == 0 {
		return
	}
	r.inheritUnseen(d)
	held := out.Pending
	out.Pending, out.Unread = held+unread, true
	if held == 0 {
		out.OldestAge = nil
	}
	if counts.Oldest == nil {
		return
	}
	if oldest := millisOf(counts.Oldest(d.watches[0])); oldest != 0 && (out.OldestAge == nil || age(r.now, oldest) > *out.OldestAge) {
		out.OldestAge = new(age(r.now, oldest))
		if status.Retention > 0 {
			out.ExpiresIn = new(max(time.Duration(0), status.Retention-*out.OldestAge))
		}
	}
}

// unreadCount is how many letters of one DLQ were only counted. It is stored as JSON.
type unreadCount struct {
	Family  collectors.Family `json:"family"`
	DLQ     string            `json:"dlq"`
	Letters int64             `json:"letters"`
}

func (b *book) unreadCounts() (counts []unreadCount) {
	for _, d := range b.dlqs {
		if d.unread > 0 {
			counts = append(counts, unreadCount{d.family, d.label, d.unread})
		}
	}
	return counts
}

// restoreUnread gives the count of a family that has gone to a new one, if there is any.
func (b *book) restoreUnread() {
	newcomer := slices.IndexFunc(b.dlqs, func(d *dlq) bool {
		return d.family != collectors.Unassigned && !slices.Contains(b.head.Families, d.family)
	})
	for _, count := range b.head.Unread {
		d := b.dlqOf(kind{Family: count.Family, DLQ: count.DLQ})
		if d == nil && newcomer >= 0 {
			d = b.dlqs[newcomer]
			d.inherit(count.Family)
		}
		if d != nil {
			d.unread = max(d.unread, count.Letters) // The counts of two DLQs may overlap.
		}
	}
}
