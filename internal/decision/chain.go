package decision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
)

// Number is an entry's place in one log. Numbers rise, and may skip.
type Number int64

// Hash is a SHA-256 in hexadecimal. The entry before the first has the empty one.
type Hash string

// Logged is an entry as a log holds it. Its Hash covers its content and the hash of the entry before,
// so no entry can be changed or removed without changing the hash of the newest.
type Logged struct {
	Number         Number
	ID             ID
	Previous, Hash Hash
	// Body is the entry as JSON, and Letters is the letters of its settlement as JSON.
	Body, Letters []byte
}

// Encode returns an entry that has yet to be given its place, by Follow.
func Encode(e Entry) Logged {
	var letters []Letters
	if e.Settlement != nil {
		letters = e.Settlement.Letters
	}
	e.Time = e.Time.UTC()
	l := Logged{ID: e.ID}
	l.Body, _ = json.Marshal(e) // An entry is plain data, and so are its letters.
	l.Letters, _ = json.Marshal(letters)
	return l
}

// Follow puts the entry after the one with a hash.
func (l *Logged) Follow(previous Hash) {
	l.Previous = previous
	l.Hash = l.sum()
}

func (l *Logged) sum() Hash {
	sum := sha256.New()
	fmt.Fprintf(sum, "%s\n%s\n%s\n", l.Previous, l.ID, l.Body)
	sum.Write(l.Letters)
	return Hash(hex.EncodeToString(sum.Sum(nil)))
}

// Intact reports whether the entry is as it was when it was logged.
func (l *Logged) Intact() bool { return l.Hash == l.sum() }

// ErrChanged is the error for an entry that is not intact.
var ErrChanged = errors.New("its content does not match its hash")

// Entry returns the whole entry, if it is intact.
func (l *Logged) Entry() (Entry, error) {
	if !l.Intact() {
		return Entry{}, ErrChanged
	}
	e, err := l.Summary()
	if err == nil && e.Settlement != nil {
		err = json.Unmarshal(l.Letters, &e.Settlement.Letters)
	}
	return e, err
}

// Summary returns the entry without its letters. It needs only Body, and checks no hash.
func (l *Logged) Summary() (e Entry, err error) {
	err = json.Unmarshal(l.Body, &e)
	return e, err
}

// Size stands for an entry of a log where its content is not needed.
type Size struct {
	Number Number
	ID     ID
	Bytes  int
}
