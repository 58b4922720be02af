package ledger

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"slices"

	"dlqwatch/collectors"
)

// description is what a page says of one letter.
type description struct {
	at collectors.Position
	// shownAt orders the letters of a page. One that has just arrived comes first, whatever its stamp says.
	shownAt millis
	// record is set while the description has yet to be completed from it.
	record RecordID
	letter collectors.Letter
}

// rank is the part of a description that orders it. Every letter of a backlog is sorted once, so it is kept small.
type rank struct {
	shownAt, failed millis
	at              collectors.Position
}

func newerFirst(a, b rank) int {
	return cmp.Or(cmp.Compare(b.shownAt, a.shownAt), cmp.Compare(b.failed, a.failed), b.at.Compare(a.at))
}

// descriptions is some letters by position.
type descriptions map[collectors.Position]description

func (all descriptions) drop(at collectors.Position) { delete(all, at) }

// newest keeps the descriptions of more letters than a page lists, since the newest may be handled first.
type newest struct {
	listed  int
	letters descriptions
	// destroyed has those of the store's earlier life, until their letters have been ended.
	destroyed descriptions
}

const keptPerListed = 4

func (n *newest) of(destroyed bool) descriptions {
	if destroyed {
		return n.destroyed
	}
	return n.letters
}

func (n *newest) destroy() {
	if len(n.letters) > 0 {
		n.destroyed, n.letters = n.letters, descriptions{}
	}
}

func (n *newest) add(d description) {
	n.letters[d.at] = d
	if kept := n.listed * keptPerListed; len(n.letters) > 4*kept {
		for _, older := range n.ranked()[kept:] {
			delete(n.letters, older.at)
		}
	}
}

func (n *newest) ranked() []rank {
	ranks := make([]rank, 0, len(n.letters))
	for at, d := range n.letters {
		ranks = append(ranks, rank{d.shownAt, millisOf(d.letter.FailedAt), at})
	}
	slices.SortFunc(ranks, newerFirst)
	return ranks
}

// describe leaves the position to be worded when a page needs it.
func (b *book) describe(r *Record, key string, shownAt millis) description {
	return description{at: r.At, shownAt: shownAt, letter: collectors.Letter{
		Position: r.Where, FailedAt: r.Failed, Key: key, Type: r.Type, Reason: r.Reason, Origin: r.Origin, Consumer: r.Consumer, TraceID: r.TraceID,
	}}
}

// descriptionOf returns a letter's description if it is among the known ones. Otherwise it has only what the index knows, for completeDescriptions.
func (b *book) descriptionOf(known descriptions, at collectors.Position, e *entry) description {
	if d, ok := known[at]; ok {
		return d
	}
	return description{at, e.failed, e.record, collectors.Letter{FailedAt: e.failed.time(), Reason: b.kindOf(e).Reason}}
}

// completeDescriptions fills in what only the records have. A page without keys is better than none, so a failure is passed over.
func (b *book) completeDescriptions(list []description) []collectors.Letter {
	wanted := map[RecordID]*description{}
	for i := range list {
		if list[i].record != 0 {
			wanted[list[i].record] = &list[i]
		}
	}
	fill := func(r *Record) {
		if d := wanted[r.ID]; d != nil {
			*d = b.describe(r, shownKey(r), d.shownAt)
		}
	}
	if len(wanted) > 0 {
		records, _ := b.ledger.options.Storage.Records(slices.Sorted(maps.Keys(wanted)))
		for i := range records {
			fill(&records[i])
		}
		for i := range b.ledger.changes.Written {
			fill(&b.ledger.changes.Written[i].Record)
		}
	}
	var letters []collectors.Letter
	for i := range list {
		d := &list[i]
		d.record, d.letter.Position = 0, b.where(d.at, d.letter.Position)
		letters = append(letters, d.letter)
	}
	return letters
}

// shownKey is a record's key, or its hash where only that was kept.
func shownKey(r *Record) string {
	if r.Key != "" || r.KeyHash == 0 {
		return r.Key
	}
	return collectors.HashedKeyPrefix + hex.EncodeToString(binary.BigEndian.AppendUint64(nil, uint64(r.KeyHash)))
}

// listNewest returns the letters that a page should name, of so many that are pending.
func (b *book) listNewest(d *dlq, pending int64, now seconds) []collectors.Letter {
	if int64(len(d.newest.letters)) < min(int64(d.newest.listed), pending) {
		b.findNewest(d, now)
	}
	var list []description
	for _, r := range d.newest.ranked()[:min(len(d.newest.letters), d.newest.listed)] {
		list = append(list, d.newest.letters[r.at])
	}
	letters := b.completeDescriptions(list)
	for _, completed := range list {
		d.newest.letters[completed.at] = completed
	}
	return letters
}

// findNewest looks through the index after a restart, or when the newest letters have left.
func (b *book) findNewest(d *dlq, now seconds) {
	type candidate struct {
		*block
		newest millis
	}
	shown := func(id kindID) bool {
		k := b.index.kinds.of(id)
		return k.dlq == d && k.Standing == counted && k.Reading != unread
	}
	var candidates []candidate
	for blk := range b.index.all() {
		newest := millis(-1)
		for _, g := range b.index.summaryOf(blk, now).groups {
			if shown(g.kind) {
				newest = max(newest, g.newest)
			}
		}
		if newest >= 0 && !blk.destroyed {
			candidates = append(candidates, candidate{blk, newest})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.newest, a.newest), cmp.Compare(b.partition, a.partition), cmp.Compare(b.first, a.first))
	})
	// Each block has at least one letter, so the newest letters lie in as many of the newest blocks.
	for _, c := range candidates[:min(len(candidates), d.newest.listed)] {
		for _, e := range b.index.read(c.block) {
			if shown(e.kind) {
				d.newest.add(b.descriptionOf(d.newest.letters, collectors.Position{Partition: c.partition, Offset: e.offset}, &e))
			}
		}
	}
}
