package recovery

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"dlqwatch/collectors"
	"dlqwatch/internal/ledger"
)

const (
	// batchKeys is how many keys one call of `done_when` is given.
	batchKeys = 1000
	// lettersPerPoll is about how many letters one poll asks about. With more pending, each poll goes on where the last one stopped.
	lettersPerPoll = 20_000
)

// failedKey is the pending letters of one business key.
type failedKey struct {
	key     collectors.Fingerprint
	letters []ledger.RecordID
	latest  millis
}

// latestFailure is a time by which the letter had certainly failed.
func (l *letter) latestFailure() millis {
	if l.has(undated) {
		return max(l.failed, l.seen)
	}
	return l.failed
}

// KeyBatches implements collectors.Recovery.
func (t *Tracker) KeyBatches(name collectors.Family) iter.Seq2[collectors.KeyBatch, error] {
	return func(yield func(collectors.KeyBatch, error) bool) {
		f, keys, after := t.nextKeys(name)
		for some := range slices.Chunk(keys, batchKeys) {
			t.setNextKey(f, some[len(some)-1].key+1)
			if !yield(t.batchOf(f, some)) {
				return
			}
		}
		if f != nil {
			t.setNextKey(f, after)
		}
	}
}

// nextKeys returns the keys that are next, in the order of their fingerprints, and the fingerprint that follows them.
// The family is nil if it is not to be asked about yet: a key's latest failure is known once the letters have been read.
func (t *Tracker) nextKeys(name collectors.Family) (f *family, keys []*failedKey, after collectors.Fingerprint) {
	unlock := t.lock()
	if f = t.families[name]; f == nil || f.letters.count == 0 || !f.lettersTried() {
		unlock()
		return nil, nil, 0
	}
	// One poll takes a range of fingerprints, which may wrap around.
	first, width := f.nextKey, collectors.Fingerprint(math.MaxUint64/uint64(1+f.letters.count/lettersPerPoll))
	letters := f.letters.saved()
	unlock() // The engine needs the lock at each step, and must not wait while a million letters are decoded.

	found := map[collectors.Fingerprint]*failedKey{}
	for l := range letters {
		if l.key == 0 || l.key-first > width || l.ending != "" {
			continue
		}
		if found[l.key] == nil {
			found[l.key] = &failedKey{key: l.key}
		}
		k := found[l.key]
		k.letters, k.latest = append(k.letters, l.id), max(k.latest, l.latestFailure())
	}
	return f, slices.SortedFunc(maps.Values(found), func(a, b *failedKey) int { return cmp.Compare(a.key-first, b.key-first) }), first + width + 1
}

func (t *Tracker) setNextKey(f *family, key collectors.Fingerprint) {
	defer t.lock()()
	f.nextKey = key
}

// batchOf reads the texts of keys from their records. It leaves out a key that was cut short or cleaned to be recorded,
// since that text may be another key.
func (t *Tracker) batchOf(f *family, keys []*failedKey) (collectors.KeyBatch, error) {
	byRecord := make(map[ledger.RecordID]*failedKey, len(keys))
	for _, k := range keys {
		byRecord[k.letters[0]] = k
	}
	records, err := t.storage.Records(slices.Sorted(maps.Keys(byRecord)))
	batch, byText := collectors.KeyBatch{Keys: []string{}, Failed: []time.Time{}}, map[string]*failedKey{}
	for i := range records {
		if k, text := byRecord[records[i].ID], records[i].Key; collectors.FingerprintOf([]byte(text)) == k.key {
			// A database knows times to the microsecond, and a change that was made together with the failure is not after it.
			batch.Keys, batch.Failed = append(batch.Keys, text), append(batch.Failed, k.latest.time().Add(time.Millisecond-time.Microsecond))
			byText[text] = k
		}
	}
	batch.InOrder = func(texts []string) {
		defer t.lock()()
		for _, text := range texts {
			if k := byText[text]; k != nil {
				f.noteInOrder(k)
			}
		}
	}
	return batch, err
}

// noteInOrder leaves out a row that has failed again while the query ran.
func (f *family) noteInOrder(k *failedKey) {
	for _, id := range k.letters {
		if l := f.letters.get(id); l != nil && l.ending == "" && l.latestFailure() <= k.latest {
			l.ending = collectors.DoneWhen
		}
	}
}
