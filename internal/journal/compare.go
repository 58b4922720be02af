package journal

import (
	"context"
	"errors"
	"slices"

	"dlqwatch/internal/decision"
)

const (
	marksPerCall = 5000
	// One call moves so many entries, and stops early after the one that passes so many bytes.
	entriesPerCall = 500
	bytesPerCall   = 4 << 20
)

// comparison is what a Follower knows of the two logs. It is not stored, so each start compares all ids, and finds
// whatever either log has lost in the meantime.
type comparison struct {
	// inCopy and inJournal have the ids that have been seen in each log, until they have been seen in both.
	inCopy, inJournal map[decision.ID]bool
	// read is the last of the journal's entries that has been looked at.
	read Mark
	// listed is the last of the Copy's entries that has been, and newest is the Copy's newest hash from before that.
	listed     decision.Number
	newest     decision.Hash
	generation uint64
	// unshared has, in order, the Copy's entries that may not be in the journal.
	unshared []decision.Size
}

func newComparison(generation uint64) *comparison {
	return &comparison{inCopy: map[decision.ID]bool{}, inJournal: map[decision.ID]bool{}, generation: generation}
}

// listCopy notes the entries that the Copy has gained, and reports whether it has them all.
// While its disk fails some are left out, and are looked for again.
func (f *Follower) listCopy(c *comparison) (complete bool) {
	newest := f.own.NewestDecision()
	for after := c.listed; newest != c.newest; {
		sizes, err := f.own.DecisionSizes(after, marksPerCall)
		for _, size := range sizes {
			if after = size.Number; !c.inCopy[size.ID] && !c.inJournal[size.ID] {
				c.unshared = append(c.unshared, size)
			}
			c.inCopy[size.ID] = true
		}
		if err != nil {
			return false
		}
		if c.listed = after; len(sizes) < marksPerCall {
			c.newest = newest
		}
	}
	return true
}

// forgetShared follows a pull. It drops the ids that neither log will list again, so that memory does not grow with the logs.
func (f *Follower) forgetShared(c *comparison) {
	complete := f.listCopy(c)
	c.unshared = slices.DeleteFunc(c.unshared, func(size decision.Size) bool { return c.inJournal[size.ID] })
	if !complete || len(c.inJournal) == 0 {
		return
	}
	c.inCopy, c.inJournal, c.unshared = map[decision.ID]bool{}, map[decision.ID]bool{}, append([]decision.Size(nil), c.unshared...)
	for _, size := range c.unshared {
		c.inCopy[size.ID] = true
	}
}

// pull gives the Copy the entries that only the journal has.
func (f *Follower) pull(ctx context.Context, c *comparison) error {
	for {
		if generation := f.own.Generation(); generation != c.generation {
			*c = *newComparison(generation)
		}
		f.listCopy(c)
		listing, cancel := context.WithTimeout(ctx, listTimeout)
		marks, err := f.journal.Marks(listing, c.read.Number, marksPerCall)
		cancel()
		if err != nil {
			return err
		}
		// A hash covers every entry before it, so the last one that was read vouches for them all.
		if c.read.Number != 0 && (len(marks) == 0 || marks[0].Number != c.read.Number || marks[0].Hash != c.read.Hash) {
			f.log.Error("The journal has lost entries, as after a restore, and is filled again from this process's copy",
				"entries_before", c.read.Number, "newest_hash_before", c.read.Hash)
			*c = *newComparison(c.generation)
			continue
		}
		unread := marks
		if c.read.Number != 0 {
			unread = marks[1:]
		}
		if err := f.copyMissing(ctx, c, unread); err != nil || len(marks) < marksPerCall {
			return err
		}
	}
}

// copyMissing goes through marks in order, and fetches a batch wherever the Copy lacks one.
func (f *Follower) copyMissing(ctx context.Context, c *comparison, marks []Mark) error {
	for len(marks) > 0 {
		count := 1
		if id := marks[0].ID; !c.inCopy[id] && !c.inJournal[id] {
			count = batchOf(marks, func(m Mark) int { return m.Bytes })
			if err := f.fetch(ctx, marks[:count]); err != nil {
				return err
			}
		}
		for _, m := range marks[:count] {
			c.inJournal[m.ID], c.read = true, m
		}
		marks = marks[count:]
	}
	return nil
}

// batchOf is how many of the first items one call moves.
func batchOf[T any](items []T, bytesOf func(T) int) (count int) {
	for bytes := 0; count < min(len(items), entriesPerCall) && bytes < bytesPerCall; count++ {
		bytes += bytesOf(items[count])
	}
	return count
}

func (f *Follower) fetch(ctx context.Context, marks []Mark) error {
	fetching, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	fetched, err := f.journal.After(fetching, marks[0].Number-1, len(marks))
	if err != nil {
		return err
	}
	if !slices.EqualFunc(marks, fetched, func(m Mark, l decision.Logged) bool { return m.Hash == l.Hash }) {
		return errors.New("its entries changed while they were read, as in a restore")
	}
	var entries []decision.Entry
	for i := range fetched {
		if entry, err := fetched[i].Entry(); err != nil || entry.ID != fetched[i].ID {
			f.log.Error("An entry of the journal has been changed, and is ignored: `dlqwatch report --verify` tells more", "number", fetched[i].Number)
		} else {
			entries = append(entries, entry)
		}
	}
	return f.own.Record(ctx, entries...)
}

// push gives the journal the entries that only the Copy has, in the Copy's order. It follows forgetShared.
// An entry counts as shared only once it has been read back, so that no loss of it can go unnoticed.
func (f *Follower) push(ctx context.Context, c *comparison) error {
	for rest := slices.Clone(c.unshared); len(rest) > 0; {
		count := batchOf(rest, func(size decision.Size) int { return size.Bytes })
		entries, readable := f.load(c, rest[:count])
		if !readable {
			break // The disk's failure is no failure of the journal, and the next round tries again.
		}
		appending, cancel := context.WithTimeout(ctx, copyTimeout)
		err := f.journal.Append(appending, entries)
		cancel()
		if err != nil {
			return err
		}
		rest = rest[count:]
	}
	return nil
}

// load leaves out an entry that is damaged, since the journal would give it a good hash.
func (f *Follower) load(c *comparison, sizes []decision.Size) (entries []decision.Logged, readable bool) {
	for _, size := range sizes {
		switch logged, err := f.own.Decision(size.ID); {
		case err != nil:
			return nil, false
		case logged != nil && logged.Intact():
			entries = append(entries, *logged)
		default:
			f.log.Error("A stored decision is damaged, and is not given to the journal", "decision", size.ID)
			c.unshared = slices.DeleteFunc(c.unshared, func(other decision.Size) bool { return other == size })
		}
	}
	return entries, true
}
