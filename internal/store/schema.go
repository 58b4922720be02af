package store

import (
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"
)

// never is the end time of a pending record, as SQL. It takes the six bytes that a real time takes,
// so that a record ends in place and its page is not split.
const never = "140737488355327"

// isEnded is the condition of the partial indexes. A query uses them only if it has these very words.
const isEnded = "ended < " + never

// blockBits makes blocks of 32,768 ids. The index of keys is led by the block, so a transaction dirties only the
// few pages of the last one however large the file is. A search probes every block.
const blockBits = "15"

// schema is the whole of format 2. A file whose statements differ from these counts as damaged. Times are Unix milliseconds.
var schema = []string{
	// meta has one row. checksum covers entries and books. No record before first_plain_key holds a business key.
	`CREATE TABLE meta (format INTEGER, checksum INTEGER, last_id INTEGER, last_step INTEGER, part_bytes INTEGER, first_plain_key INTEGER, unwiped_purges INTEGER)`,
	`CREATE TABLE entries (section TEXT, key TEXT, value BLOB, PRIMARY KEY (section, key))`,
	// A book without a head is retired: it stays only to name the store of its records.
	`CREATE TABLE books (id INTEGER PRIMARY KEY, source TEXT, kind TEXT, store TEXT, wording TEXT, unwatched INTEGER, head BLOB)`,
	`CREATE TABLE parts (book INTEGER, id INTEGER, checksum INTEGER, data BLOB, PRIMARY KEY (book, id))`,
	`CREATE TRIGGER part_added AFTER INSERT ON parts BEGIN UPDATE meta SET part_bytes = part_bytes + length(new.data); END`,
	`CREATE TRIGGER part_deleted AFTER DELETE ON parts BEGIN UPDATE meta SET part_bytes = part_bytes - length(old.data); END`,
	// spans bounds the ids of each book's pending records, which no index covers.
	`CREATE TABLE spans (book INTEGER PRIMARY KEY, first INTEGER, last INTEGER)`,
	// names numbers families and endings.
	`CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT UNIQUE)`,
	// uses counts the records that have these traits, which go with the last of them. An id is never used again.
	`CREATE TABLE traits (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB UNIQUE, uses INTEGER, ` + traitColumns + `)`,
	// delay is the time from the stamp to the failure, which is 0 for most letters and then takes no space.
	`CREATE TABLE records (id INTEGER PRIMARY KEY, book INTEGER, family INTEGER, traits INTEGER, ending INTEGER, ended INTEGER,
		stamp INTEGER, delay INTEGER, partition INTEGER, offset INTEGER, key_hash INTEGER, key TEXT, place TEXT, event_id, trace_id, decision INTEGER)`,
	`CREATE TRIGGER record_deleted AFTER DELETE ON records BEGIN
		UPDATE traits SET uses = uses - 1 WHERE id = old.traits; DELETE FROM traits WHERE id = old.traits AND uses = 0; END`,
	`CREATE INDEX by_key ON records (id >> ` + blockBits + `, key_hash >> 32) WHERE key_hash <> 0`,
	`CREATE INDEX ended_by_position ON records (book, partition, offset) WHERE ` + isEnded,
	`CREATE INDEX ended_by_time ON records (family, ended) WHERE ` + isEnded,
	// decisions is only added to, and never purged. settled_stores finds the entries about the letters of a store.
	`CREATE TABLE decisions (number INTEGER PRIMARY KEY, id TEXT, previous TEXT, hash TEXT, body TEXT, letters BLOB)`,
	`CREATE INDEX decisions_by_id ON decisions (id)`,
	`CREATE TABLE settled_stores (store TEXT, number INTEGER, PRIMARY KEY (store, number)) WITHOUT ROWID`,
	// timeline has the incidents, replays, silences and periods of watching that have ended, as JSON.
	`CREATE TABLE timeline (id INTEGER PRIMARY KEY, family INTEGER, kind TEXT, ended INTEGER, entry TEXT)`,
	`CREATE INDEX timeline_by_end ON timeline (family, ended, kind)`,
	// gaps says until when letters may be missing from the history, and why. The empty family stands for all.
	`CREATE TABLE gaps (family TEXT, reason TEXT, until INTEGER, PRIMARY KEY (family, reason)) WITHOUT ROWID`,
}

const traitColumns = "family, dlq, type, version, producer, release, consumer, origin, reason, cause, class, frame, text"

// millis is 0 for no time.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func timeOf(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// inList is the SQL for a parameter that listOf makes.
const inList = "IN (SELECT value FROM json_each(?))"

func listOf[T ~int64 | ~string](values []T) string {
	list, _ := json.Marshal(values)
	return string(list)
}

// packID halves the usual ids, which are a UUID or 32 hexadecimal digits. It returns a blob for those, in which a 17th
// byte marks a UUID, text for any other id, and NULL for none.
func packID(id string) any {
	digits, mark := id, []byte(nil)
	if len(id) == 36 && id[8] == '-' && id[13] == '-' && id[18] == '-' && id[23] == '-' {
		digits, mark = id[:8]+id[9:13]+id[14:18]+id[19:23]+id[24:], []byte{'-'}
	}
	if len(digits) == 32 && strings.ToLower(digits) == digits {
		if packed, err := hex.AppendDecode(make([]byte, 0, 17), []byte(digits)); err == nil {
			return append(packed, mark...)
		}
	}
	return nullIfEmpty(id)
}

func unpackID(stored any) string {
	packed, isPacked := stored.([]byte)
	if !isPacked {
		text, _ := stored.(string)
		return text
	}
	digits := hex.EncodeToString(packed)
	if len(packed) == 17 {
		return digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:32]
	}
	return digits
}

func nullIfEmpty(text string) any {
	if text == "" {
		return nil
	}
	return text
}
