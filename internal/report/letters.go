package report

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

const (
	// familiesPerQuery keeps a request below the API's limit for a body.
	familiesPerQuery = 2000
	// notEnded is the end time of a pending letter.
	notEnded = math.MaxInt64
)

// lettersPerPass bounds the memory for merging replicas, to about 300 MiB. Each pass takes one scan of each ledger.
var lettersPerPass int64 = 1 << 20

// letter is a Row with its group, and the number of the ledger that it came from.
type letter struct {
	group         *Group
	failed, ended int64
	record        ledger.RecordID
	ledger        int
}

// countLetters gives each letter to its family's tally once. Only the families that several ledgers have letters of need merging.
func (b *builder) countLetters(ctx context.Context) error {
	own, shared := make([][]collectors.Family, len(b.ledgers)), make([][]collectors.Family, len(b.ledgers))
	var sharedLetters int64
	for name, t := range b.families {
		var withRecords []int
		var most int64
		for i, outline := range t.outlines {
			if outline.Records > 0 {
				withRecords, most = append(withRecords, t.ledgers[i]), max(most, outline.Records)
			}
		}
		lists := own
		if len(withRecords) > 1 {
			lists, sharedLetters = shared, sharedLetters+most
		}
		for _, i := range withRecords {
			lists[i] = append(lists[i], name)
		}
	}

	count := func(_ int64, l letter) { b.families[l.group.Family].add(l) }
	for i, families := range own {
		if err := b.eachLetter(ctx, i, families, PageQuery{}, count); err != nil {
			return err
		}
	}
	passes := uint64((sharedLetters + lettersPerPass - 1) / lettersPerPass)
	for pass := range passes {
		// Replicas may put a letter's ending in different periods, so all their letters are compared.
		copies := letterCopies{}
		for i, families := range shared {
			if err := b.eachLetter(ctx, i, families, PageQuery{AnyTime: true, Pass: pass, Passes: passes}, copies.add); err != nil {
				return err
			}
		}
		for identity, merged := range copies {
			count(identity, merged.letter)
		}
	}
	return nil
}

var errWrongPage = errors.New("a server answered with letters that were not asked for")

// eachLetter reads every page of one ledger for some families. The period is the builder's.
func (b *builder) eachLetter(ctx context.Context, from int, families []collectors.Family, query PageQuery, take func(identity int64, l letter)) error {
	query.Query = b.query
	for some := range slices.Chunk(families, familiesPerQuery) {
		query.Families, query.After = some, 0
		for more := true; more; {
			page, err := b.ledgers[from].Page(ctx, query)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if !page.answers(query) {
				return errWrongPage
			}
			for _, row := range page.Rows {
				// A clock that is behind the broker's cannot end a letter before it has failed.
				ended := max(row[rowFailed], cmp.Or(row[rowEnded], notEnded))
				take(row[rowIdentity], letter{&page.Groups[row[rowGroup]], row[rowFailed], ended, ledger.RecordID(row[rowRecord]), from})
			}
			query.After, more = page.Next, page.Next != 0
		}
	}
	return nil
}

// answers checks what a server sent: the page moves on, has only the families asked for, and has every group that a row names.
func (p *Page) answers(query PageQuery) bool {
	return (p.Next == 0 || p.Next > query.After) &&
		!slices.ContainsFunc(p.Groups, func(g Group) bool { return !slices.Contains(query.Families, g.Family) }) &&
		!slices.ContainsFunc(p.Rows, func(row Row) bool { return row[rowGroup] < 0 || row[rowGroup] >= int64(len(p.Groups)) })
}

// letterCopies merges what several ledgers say of each letter. They must be added one ledger after the other.
type letterCopies map[int64]mergedLetter

type mergedLetter struct {
	letter
	lastLedger int
}

// add keeps the earliest failure and the earliest ending, since a replica that was down learns of both late.
func (c letterCopies) add(identity int64, l letter) {
	known, exists := c[identity]
	// One ledger has two letters of one id if two of its sources mirror each other.
	for exists && known.lastLedger == l.ledger {
		identity++
		known, exists = c[identity]
	}
	merged := mergedLetter{l, l.ledger}
	if exists {
		if known.ended <= l.ended {
			merged.letter = known.letter
		}
		merged.failed = min(known.failed, l.failed)
	}
	c[identity] = merged
}
