package decision

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	entriesPerRead = 100
	// maxFaults bounds the faults that a Verification lists.
	maxFaults = 100
)

// Log is a chain of entries that can be verified: that of a ledger, or that of a journal.
type Log interface {
	// Head returns, from one read, the number of the last entry and the newest hash as it is kept apart from the entries.
	// They are 0 and empty where there is none.
	Head(context.Context) (Number, Hash, error)
	// After returns the first entries after a number, whole and in order, so many at most.
	After(ctx context.Context, after Number, most int) ([]Logged, error)
}

// Verification is what was found in one log. Its JSON form is public.
type Verification struct {
	// Log says which log it is.
	Log     string `json:"log"`
	Entries int64  `json:"entries"`
	// Newest is the hash of the last entry, and Time is when that was made. They are empty for a log without entries.
	Newest Hash      `json:"newest_hash"`
	Time   time.Time `json:"newest_time,omitzero"`
	// Faults is empty if the log is intact.
	Faults []string `json:"faults"`
	// Found has those of the kept hashes that are the hash of an intact entry.
	Found []Hash `json:"found_hashes,omitempty"`
	// Error says why the log could not be read to its end. The rest is then about the entries that were read.
	Error string `json:"error,omitempty"`
}

// Verify reads a log as it was at the call, in bounded memory. Someone who works out every later hash anew
// leaves no fault, and is found only by a hash that was kept from before.
func Verify(ctx context.Context, name string, log Log, kept []Hash) Verification {
	v := Verification{Log: name, Faults: []string{}}
	last, newest, err := log.Head(ctx)
	for after := Number(0); err == nil && after < last; {
		var entries []Logged
		entries, err = log.After(ctx, after, entriesPerRead)
		after = last
		for i := 0; i < len(entries) && entries[i].Number <= last; i++ {
			v.check(&entries[i], kept)
			after = entries[i].Number
		}
	}
	switch {
	case err != nil:
		v.Error = err.Error()
	case newest != "" && newest != v.Newest:
		v.fault("the newest entries were removed or replaced: the log should end with the hash %s", newest)
	}
	return v
}

// check takes the entry that follows those which have been checked.
func (v *Verification) check(l *Logged, kept []Hash) {
	v.Entries++
	entry, _ := l.Summary() // A body that cannot be read is not intact either.
	name := fmt.Sprintf("entry %d (%s)", v.Entries, l.ID)
	switch {
	case !l.Intact():
		v.fault("%s was changed: %v", name, ErrChanged)
	case l.Previous != v.Newest:
		v.fault("the entry before %s, of %s, was removed or replaced", name, entry.Time.Format(time.RFC3339))
	}
	if slices.Contains(kept, l.Hash) && l.Intact() {
		v.Found = append(v.Found, l.Hash)
	}
	v.Newest, v.Time = l.Hash, entry.Time
}

func (v *Verification) fault(format string, args ...any) {
	switch {
	case len(v.Faults) < maxFaults:
		v.Faults = append(v.Faults, fmt.Sprintf(format, args...))
	case len(v.Faults) == maxFaults:
		v.Faults = append(v.Faults, "there are further faults")
	}
}

// ParseHashes reads hashes as people paste them, in any case and with space around them.
func ParseHashes(texts []string) (hashes []Hash, err error) {
	for _, text := range texts {
		sum, err := hex.DecodeString(strings.TrimSpace(text))
		if err != nil || len(sum) != sha256.Size {
			return nil, errors.New("a hash is the 64 hexadecimal digits that `report --verify` prints")
		}
		hashes = append(hashes, Hash(hex.EncodeToString(sum)))
	}
	return hashes, nil
}
