package store

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

// Search narrows a scan. What is left empty lets all pass.
type Search struct {
	Families []collectors.Family
	// Keys is looked up in an index, by the first half of each hash. A few records of other keys may pass.
	Keys []collectors.KeyHash
	// Since and Until bound the time of the failure. Both are included.
	Since, Until time.Time
}

// blocksPerKeyRead is how many blocks one read probes for keys.
const blocksPerKeyRead = 32

// Scan gives take the records that pass, in no useful order, each valid during the call. For speed they have only their
// id, book, position, time of failure, key, traits and ending. It reads search anew before each read,
// so take may narrow it.
func (h *History) Scan(ctx context.Context, search *Search, take func(*Letter)) error {
	blocks, err := h.blocks()
	if err != nil {
		return err
	}
	perRead := 1
	if len(search.Keys) > 0 {
		perRead = blocksPerKeyRead
	}
	for some := range slices.Chunk(blocks, perRead) {
		var found scanned
		if err := h.read(func(tx *sql.Tx) error { return found.read(tx, h.lastID, search, some) }); err != nil {
			return err
		}
		var l Letter
		for _, row := range found.rows {
			l.ID, l.Failed, l.Key, l.KeyHash = ledger.RecordID(row.id), timeOf(row.failed), row.key, collectors.KeyHash(row.keyHash)
			l.Traits, l.Ending = found.traits[row.traits], found.endings[row.ending]
			l.Book, l.At = ledger.BookID(row.book), collectors.Position{Partition: int32(row.partition), Offset: uint64(row.offset)}
			take(&l)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// blocks lists the blocks of ids that hold a record, with one probe for each.
func (h *History) blocks() (blocks []int64, err error) {
	const query = `WITH RECURSIVE blocks(block) AS (SELECT min(id) >> ` + blockBits + ` FROM records UNION ALL
		SELECT (SELECT min(id) FROM records WHERE id >= (block + 1) << ` + blockBits + `) >> ` + blockBits + ` FROM blocks WHERE block NOT NULL LIMIT ?)
		SELECT block FROM blocks WHERE block NOT NULL`
	// The limit ends the query on a damaged file whose ids are out of order.
	const mostBlocks = 1 << 20
	err = h.read(func(tx *sql.Tx) error {
		var block int64
		blocks = nil
		return eachRow(tx, query, []any{mostBlocks}, []any{&block}, func() { blocks = append(blocks, block) })
	})
	return blocks, err
}

// scanned is what one read of a scan has found.
type scanned struct {
	rows    []scannedRow
	traits  map[int64]ledger.Traits
	endings map[int64]collectors.Ending
}

type scannedRow struct {
	id, failed, traits, ending, keyHash int64
	book, partition, offset             int64
	key                                 string
}

func (s *scanned) read(tx *sql.Tx, lastID int64, search *Search, blocks []int64) (err error) {
	*s = scanned{endings: map[int64]collectors.Ending{}}
	var row scannedRow
	var traits []int64
	from, args := search.from(lastID, blocks)
	into := []any{&row.id, &row.failed, &row.traits, &row.ending, &row.keyHash, &row.key, &row.book, &row.partition, &row.offset}
	err = eachRow(tx, "SELECT id, stamp + delay, traits, ending, key_hash, coalesce(key, ''), book, partition, offset FROM "+from, args, into, func() {
		s.rows, traits = append(s.rows, row), append(traits, row.traits)
	})
	if err != nil || len(s.rows) == 0 {
		return err
	}
	if s.traits, err = selectTraits(tx, traits); err != nil {
		return err
	}
	var id int64
	var name collectors.Ending
	return eachRow(tx, "SELECT id, name FROM names", nil, []any{&id, &name}, func() { s.endings[id] = name })
}

// from returns the SQL for the records that pass. It takes several blocks only for a search by key.
// A plus sign before a column keeps SQLite from choosing another index for it.
func (s *Search) from(lastID int64, blocks []int64) (from string, args []any) {
	from, args = "records WHERE id >= ?1 << "+blockBits+" AND id < (?1 + 1) << "+blockBits, []any{blocks[0]}
	if len(s.Keys) > 0 {
		var halves []int64
		for _, hash := range s.Keys {
			halves = append(halves, int64(hash)>>32)
		}
		from = "records INDEXED BY by_key WHERE key_hash <> 0 AND id >> " + blockBits + " " + inList + " AND key_hash >> 32 " + inList
		args = []any{listOf(blocks), listOf(halves)}
	}
	since, until := int64(math.MinInt64), int64(math.MaxInt64)
	if !s.Since.IsZero() {
		since = millis(s.Since)
	}
	if !s.Until.IsZero() {
		until = millis(s.Until)
	}
	// The pending records of a retired book are about to be purged.
	from += " AND stamp + delay BETWEEN ? AND ? AND +id <= ? AND (ending <> -1 OR +book IN (SELECT id FROM books WHERE head NOT NULL))"
	args = append(args, since, until, lastID)
	if len(s.Families) > 0 {
		from, args = from+" AND +family IN (SELECT id FROM names WHERE name "+inList+")", append(args, listOf(s.Families))
	}
	return from, args
}
